//! A real SMTP server that keeps what it receives.

use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use turno_testbed::{eventually, soon};

use crate::process::http_client;

pub(crate) struct Mailpit {
    _process: Child,
    http: reqwest::Client,
    api: SocketAddr,
    pub(crate) smtp: SocketAddr,
}

#[derive(Deserialize)]
struct Page {
    total: usize,
    messages: Vec<Message>,
}

#[derive(Deserialize)]
pub(crate) struct Message {
    #[serde(rename = "MessageID")]
    pub(crate) id: String,
    #[serde(rename = "Subject")]
    pub(crate) subject: String,
}

impl Mailpit {
    pub(crate) async fn start(folder: &Path) -> Self {
        let Some(program) = std::env::var_os("TURNO_TEST_MAILPIT") else {
            panic!("TURNO_TEST_MAILPIT is not set; run scripts/test")
        };
        let free = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [api, smtp] = free.map(|listener| listener.local_addr().unwrap());
        let mut process = Command::new(program)
            .args(["--disable-version-check", "--smtp-disable-rdns", "--quiet", "--max=0"])
            .args([format!("--listen={api}"), format!("--smtp={smtp}")])
            .arg("--database")
            .arg(folder.join("mailpit.db"))
            .env_clear()
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        eventually(async || {
            assert_eq!(process.try_wait().unwrap(), None, "mailpit has ended");
            TcpStream::connect(api).await.is_ok() && TcpStream::connect(smtp).await.is_ok()
        })
        .await;
        Self { _process: process, http: http_client(), api, smtp }
    }

    /// Waits until at least `count` messages have come.
    pub(crate) async fn receives(&self, count: usize) {
        while self.page(1).await.total < count {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    pub(crate) async fn messages(&self) -> Vec<Message> {
        let page = self.page(100_000).await;
        assert_eq!(page.messages.len(), page.total);
        page.messages
    }

    async fn page(&self, limit: usize) -> Page {
        let request = self.http.get(format!("http://{}/api/v1/messages?limit={limit}", self.api));
        soon(request.send()).await.unwrap().json().await.unwrap()
    }
}
