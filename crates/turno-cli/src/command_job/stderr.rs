use tokio::io::AsyncRead;
use turno::Context;

use super::pipe;

/// A longer line is logged in pieces, so that an endless one takes no memory.
const MAX_LINE_BYTES: usize = 64 * 1024;

/// How much of the end goes into the error of a command that fails.
const TAIL_BYTES: usize = 2 * 1024;

/// A command's standard error, on its way to the job's log.
pub(super) struct Stderr<'a> {
    context: &'a Context,
    line: Vec<u8>,
    tail: String,
}

impl<'a> Stderr<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
        Self { context, line: vec![], tail: String::new() }
    }

    /// Logs each line as it comes, to the end.
    pub(super) async fn read(&mut self, pipe: impl AsyncRead + Unpin) {
        pipe::read(pipe, |chunk| {
            chunk.split_inclusive(|&byte| byte == b'\n').for_each(|piece| self.append(piece));
        })
        .await;
    }

    fn append(&mut self, piece: &[u8]) {
        self.line.extend(piece);
        if piece.ends_with(b"\n") || self.line.len() >= MAX_LINE_BYTES {
            // A character that was cut in two waits for its other part.
            let cut = self.line.utf8_chunks().last().map_or(0, |last| last.invalid().len());
            self.log(self.line.len() - cut);
        }
    }

    /// Logs what is left, and returns the last lines.
    pub(super) fn finish(mut self) -> String {
        self.log(self.line.len());
        let tail = self.tail.trim();
        match tail.ceil_char_boundary(tail.len().saturating_sub(TAIL_BYTES)) {
            0 => tail.to_owned(),
            start => format!("…{}", &tail[start..]),
        }
    }

    fn log(&mut self, bytes: usize) {
        if bytes == 0 {
            return;
        }
        let text = String::from_utf8_lossy(&self.line[..bytes]);
        let line = text.trim_end_matches(['\r', '\n']);
        self.context.log(line);
        self.tail.extend([line, "\n"]);
        if self.tail.len() > 4 * TAIL_BYTES {
            self.tail.drain(..self.tail.floor_char_boundary(self.tail.len() - 2 * TAIL_BYTES));
        }
        self.line.drain(..bytes);
    }
}
