use turno_host::service_fn;

async fn follow(_pool: String) {}

fn main() {
    let _ = service_fn("follow", follow);
}
