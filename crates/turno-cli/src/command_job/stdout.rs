use tokio::io::AsyncRead;
use turno::Json;

use super::pipe;

/// The largest output, and CR LF.
const MAX_BYTES: usize = Json::MAX_BYTES + 2;

/// A command's standard output, on its way to being the job's output.
#[derive(Default)]
pub(super) struct Stdout {
    bytes: Vec<u8>,
    excess: u64,
}

impl Stdout {
    /// Reads to the end. The excess is only counted: stopping the command for it would leave its work half done.
    pub(super) async fn read(&mut self, pipe: impl AsyncRead + Unpin) {
        pipe::read(pipe, |chunk| {
            let (kept, excess) = chunk.split_at(chunk.len().min(MAX_BYTES - self.bytes.len()));
            self.bytes.extend(kept);
            self.excess += excess.len() as u64;
        })
        .await;
    }

    /// JSON stays as it is. Other text becomes a string, without its final line breaks.
    pub(super) fn into_output(self) -> Result<Option<Json>, String> {
        let too_large = || {
            format!(
                "its standard output ({} bytes) is over the limit of 1 MiB as JSON; \
                 write large results to a file, and messages to standard error",
                self.bytes.len() as u64 + self.excess
            )
        };
        if self.excess > 0 {
            return Err(too_large());
        }
        let text = String::from_utf8_lossy(&self.bytes).replace('\0', "\u{FFFD}");
        match text.trim_start_matches('\u{FEFF}').trim_end_matches(['\r', '\n']) {
            "" => Ok(None),
            text => {
                Json::parse(text).or_else(|_| Json::encode(text)).map(Some).map_err(|_| too_large())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn output_of(bytes: &[u8]) -> Result<Option<String>, String> {
        let mut stdout = Stdout::default();
        stdout.read(bytes).await;
        stdout.into_output().map(|output| output.map(|json| json.to_string()))
    }

    #[tokio::test]
    async fn json_stays_and_text_becomes_a_string() {
        assert_eq!(output_of(b"{\"n\": 1.10}\r\n").await.unwrap().unwrap(), r#"{"n": 1.10}"#);
        assert_eq!(output_of(b" two\nlines\n").await.unwrap().unwrap(), r#"" two\nlines""#);
        assert_eq!(output_of(b"\n").await.unwrap(), None);
    }

    #[tokio::test]
    async fn the_limit_is_on_the_stored_form() {
        let largest = format!("\"{}\"\n", "x".repeat(Json::MAX_BYTES - 2));
        assert_eq!(output_of(largest.as_bytes()).await.unwrap().unwrap().len(), Json::MAX_BYTES);
        assert!(
            output_of(&vec![b'x'; Json::MAX_BYTES]).await.unwrap_err().contains("1048576 bytes")
        );
    }
}
