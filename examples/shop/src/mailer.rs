//! Sends email, to files or over SMTP.

use std::path::PathBuf;

use anyhow::Context;
use lettre::message::{Mailbox, SinglePart};
use lettre::{
    Address, AsyncFileTransport, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
};

use crate::settings::MailSettings;

/// Sends the shop's email. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Mailer {
    transport: Transport,
    from: Address,
    pub(crate) staff: Address,
}

#[derive(Clone)]
enum Transport {
    Files(PathBuf),
    Smtp(AsyncSmtpTransport<Tokio1Executor>),
}

pub(crate) struct Email {
    pub(crate) to: Address,
    pub(crate) subject: String,
    pub(crate) body: String,
}

impl Mailer {
    pub(crate) fn new(settings: &MailSettings) -> anyhow::Result<Self> {
        let transport = match &settings.smtp {
            Some(url) => Transport::Smtp(
                AsyncSmtpTransport::<Tokio1Executor>::from_url(url)
                    .context("`mail.smtp` is not a URL such as smtps://user:password@host")?
                    .build(),
            ),
            None => Transport::Files(settings.folder.clone()),
        };
        Ok(Self {
            transport,
            from: settings.from.parse().context("`mail.from` is not an email address")?,
            staff: settings.staff.parse().context("`mail.staff` is not an email address")?,
        })
    }

    /// Sends `email` under a Message-ID that is made from the job's idempotency key.
    ///
    /// A process can die after sending and before recording that it did, and then the job runs again. The repeat has
    /// the same Message-ID, by which a mailbox can tell that it is the same message.
    pub(crate) async fn send(&self, email: Email, idempotency_key: &str) -> anyhow::Result<()> {
        let message = Message::builder()
            .message_id(Some(format!("<{idempotency_key}@{}>", self.from.domain())))
            .from(Mailbox::from(self.from.clone()))
            .to(Mailbox::from(email.to))
            .subject(email.subject)
            .singlepart(SinglePart::plain(email.body))?;
        match &self.transport {
            Transport::Files(folder) => {
                let failed = || format!("cannot write an email to {}", folder.display());
                tokio::fs::create_dir_all(folder).await.with_context(failed)?;
                let files = AsyncFileTransport::<Tokio1Executor>::new(folder);
                files.send(message).await.with_context(failed)?;
            }
            Transport::Smtp(server) => {
                server.send(message).await.context("cannot send an email over SMTP")?;
            }
        }
        Ok(())
    }
}
