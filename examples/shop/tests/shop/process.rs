//! One long-lived process of the shop. Dropping it kills it.

use std::net::SocketAddr;
use std::process::Stdio;

use reqwest::StatusCode;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use turno_testbed::soon;

pub(crate) struct Process {
    child: Child,
    log: mpsc::UnboundedReceiver<Value>,
    http: reqwest::Client,
    pub(crate) pid: u32,
    pub(crate) api: Option<SocketAddr>,
    pub(crate) health: Option<SocketAddr>,
}

pub(crate) fn order(id: &str, quantity: i64, product: &str) -> Value {
    json!({ "id": id, "customer": format!("{id}@example.com"), "product": product, "quantity": quantity })
}

pub(crate) fn http_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

impl Process {
    /// Starts `command` on ports that the system chooses, and waits until it is ready.
    pub(crate) async fn start(command: &mut Command) -> Self {
        command.args([
            "--listen=127.0.0.1:0",
            "--host.health_http=127.0.0.1:0",
            "--host.log.format=json",
        ]);
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let (events, log) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                eprintln!("{line}");
                drop(events.send(serde_json::from_str(&line).unwrap_or_default()));
            }
        });

        let pid = child.id().unwrap();
        let mut process = Self { child, log, http: http_client(), pid, api: None, health: None };
        process.logs("started").await;
        process
    }

    /// Waits for this message in the log, and notes the addresses that come before it.
    pub(crate) async fn logs(&mut self, message: &str) {
        loop {
            let Some(event) = soon(self.log.recv()).await else {
                panic!("it ended before {message:?}")
            };
            let address = event["address"].as_str().map(|address| address.parse().unwrap());
            match event["message"].as_str() {
                Some("taking orders") => self.api = address,
                Some("listening") => self.health = address,
                Some(logged) if logged == message => return,
                _ => {}
            }
        }
    }

    pub(crate) async fn post(&self, order: &Value) -> (StatusCode, String) {
        let request = self.http.post(format!("http://{}/orders", self.api.unwrap())).json(order);
        let response = soon(request.send()).await.unwrap();
        (response.status(), response.text().await.unwrap())
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        let request = self.http.get(format!("http://{}{path}", self.api.unwrap()));
        soon(request.send()).await.unwrap().json().await.unwrap()
    }

    pub(crate) async fn stock_of(&self, product: &str) -> i64 {
        let products = self.get("/products").await;
        let listed = products.as_array().unwrap().iter().find(|listed| listed["name"] == product);
        listed.unwrap()["stock"].as_i64().unwrap()
    }

    pub(crate) async fn probe(&self, path: &str) -> StatusCode {
        let request = self.http.get(format!("http://{}{path}", self.health.unwrap()));
        soon(request.send()).await.unwrap().status()
    }

    pub(crate) fn terminate(&self) {
        kill_process(Pid::from_raw(self.pid.try_into().unwrap()).unwrap(), Signal::TERM).unwrap();
    }

    pub(crate) async fn ends_well(mut self) {
        let status = soon(self.child.wait()).await.unwrap();
        assert!(status.success(), "{status}");
    }

    /// Sends SIGTERM, and expects a clean exit.
    pub(crate) async fn stop(self) {
        self.terminate();
        self.ends_well().await;
    }

    /// Sends SIGKILL.
    pub(crate) async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }
}
