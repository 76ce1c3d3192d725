//! Follows every dead job. It is a job itself, so the alert outlasts a crash or a mail outage.

use serde::{Deserialize, Serialize};
use turno::{Context, DeadJob, Failure, Job, State};

use crate::mailer::Email;
use crate::shop::Shop;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "alert_staff", queue = "mail", timeout = "1m")]
pub(super) struct AlertStaff {
    pub(super) dead: DeadJob,
}

pub(super) async fn run(
    AlertStaff { dead }: AlertStaff,
    State(shop): State<Shop>,
    ctx: Context,
) -> Result<(), Failure> {
    let email = Email {
        to: shop.mailer.staff.clone(),
        subject: format!("A {} job needs you", dead.kind),
        body: format!(
            "It failed: {}\n\nWhen that is mended, run:\nturno retry {} --store SHOP_DATABASE_URL",
            dead.error, dead.id
        ),
    };
    Ok(shop.mailer.send(email, ctx.idempotency_key()).await?)
}
