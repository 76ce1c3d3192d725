use turno_host::{ChannelWorker, channel};

fn resize(_image: u32) {}

fn main() {
    let (_sender, receiver) = channel::<u32>(1);
    let _ = ChannelWorker::new("resize", receiver, resize);
}
