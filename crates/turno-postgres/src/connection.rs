//! One connection. It has no task: whoever uses it drives it, so dropping it closes its socket at once.

use std::future::poll_fn;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::time::timeout;
use tokio_postgres::config::SslMode;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{AsyncMessage, Client, Config, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::fault::Fault;
use crate::location::Location;

pub(crate) struct Connection {
    // Dropped first, which lets the wire say goodbye.
    client: Client,
    wire: Wire,
}

struct Wire(
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>,
);

impl Connection {
    pub(crate) async fn open(host: &Config, location: &Location) -> Result<Self, Fault> {
        let connect = async |host: &Config| {
            let (client, wire) = host.connect(location.tls.connector.clone()).await?;
            Ok::<_, Fault>(Self { client, wire: Wire(wire) })
        };
        within(location.connect_timeout, async {
            match connect(host).await {
                Err(fault)
                    if host.get_ssl_mode() == SslMode::Prefer && fault.may_be_due_to_tls() =>
                {
                    connect(host.clone().ssl_mode(SslMode::Disable)).await.or(Err(fault))
                }
                result => result,
            }
        })
        .await
    }

    /// Runs `work` to its end, and passes it any notifications that come meanwhile.
    pub(crate) async fn run<'a, T, F>(
        &'a mut self,
        work: impl FnOnce(&'a Client) -> F,
        mut on_notification: impl FnMut(&str),
    ) -> Result<T, Fault>
    where
        F: Future<Output = Result<T, tokio_postgres::Error>>,
    {
        let mut work = std::pin::pin!(work(&self.client));
        let ending = tokio::select! {
            biased;
            result = &mut work => return Ok(result?),
            ending = poll_fn(|context| self.wire.poll_end(context, &mut on_notification)) => ending,
        };
        // A server that hangs up has often just said why.
        match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Ok(result?),
            Poll::Pending => Err(ending),
        }
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        self.wire.has_ended()
    }
}

impl Wire {
    fn poll_end(
        &mut self,
        context: &mut Context<'_>,
        mut on_notification: impl FnMut(&str),
    ) -> Poll<Fault> {
        loop {
            match std::task::ready!(self.0.poll_message(context)) {
                Some(Ok(AsyncMessage::Notification(notification))) => {
                    on_notification(notification.payload())
                }
                Some(Ok(_)) => {}
                Some(Err(error)) => return Poll::Ready(error.into()),
                None => return Poll::Ready(Fault::Closed),
            }
        }
    }

    fn has_ended(&mut self) -> bool {
        self.poll_end(&mut Context::from_waker(Waker::noop()), |_| {}).is_ready()
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        // One last poll sends the goodbye, without which servers log a lost client.
        self.has_ended();
    }
}

pub(crate) async fn within<T>(
    patience: Duration,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    timeout(patience, work).await.unwrap_or(Err(Fault::Unanswered(patience)))
}
