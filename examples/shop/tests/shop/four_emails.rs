//! Four replicas are each told of the same orders, and each customer still gets one email.

use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;
use std::time::Duration;

use futures_util::future::join_all;
use reqwest::StatusCode;
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::timeout;
use turno::{JobState, Outcome};
use turno_testbed::TestStore;

use crate::mailpit::Mailpit;
use crate::process::{Process, order};
use crate::site::Site;

const REPLICAS: usize = 4;
const ORDERS: usize = 2_000;
const KILLS_PER_REPLICA: usize = 5;
const REQUESTS_AT_ONCE: usize = 8;

/// Only a failing test waits for all of it.
const PATIENCE: Duration = Duration::from_mins(10);

macro_rules! on {
    ($store:ident, $needs:literal) => {
        mod $store {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = $needs]
            async fn each_order_gets_exactly_one_email() {
                super::without_kills(&super::TestStore::$store()).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = $needs]
            async fn under_kills_no_email_is_lost_and_stock_is_exact() {
                super::under_kills(&super::TestStore::$store()).await;
            }
        }
    };
}

on!(sqlite, "needs mailpit");
on!(postgres, "needs PostgreSQL and mailpit");

async fn without_kills(store: &TestStore) {
    let fleet = Fleet::on(store, "12s").await;
    fleet.run(vec![vec![]; REPLICAS]).await;

    let emails = fleet.message_ids_by_order().await;
    assert_eq!(emails.values().map(Vec::len).sum::<usize>(), ORDERS);
}

async fn under_kills(store: &TestStore) {
    let fleet = Fleet::on(store, "5s").await;
    let mut random = fastrand::Rng::with_seed(4);
    let mut plan = vec![vec![]; REPLICAS];
    for kills in &mut plan {
        kills.extend((0..KILLS_PER_REPLICA).map(|_| random.usize(1..ORDERS * 9 / 10)));
        kills.sort_unstable();
    }
    let killed = fleet.run(plan).await;

    let emails = fleet.message_ids_by_order().await;
    let (jobs, mut cut_short, mut repeats) = (fleet.site.jobs().await, 0, 0);
    for job in fleet.site.jobs_of("send_confirmation").await {
        let history = jobs.details(job.id).await.unwrap().history;
        let at_a_kill = history.iter().filter(|run| {
            let pid = run.server.as_str().rsplit(':').nth(1).unwrap().parse().unwrap();
            run.outcome == Outcome::Lost && killed.contains(&pid)
        });
        let (at_a_kill, copies) = (at_a_kill.count(), &emails[job.key.unwrap().value()]);
        assert!(copies.len() <= 1 + at_a_kill, "{copies:?} after {history:?}");
        assert!(copies.iter().all(|id| *id == copies[0]), "{copies:?}");
        (cut_short, repeats) = (cut_short + at_a_kill, repeats + copies.len() - 1);
    }
    assert!(cut_short > 0, "no kill met an email on its way, so nothing was tested");
    println!("{} kills cut {cut_short} emails short, and {repeats} were sent again", killed.len());
}

struct Fleet {
    site: Site,
    mailpit: Mailpit,
    lease: &'static str,
    _turn: MutexGuard<'static, ()>,
}

impl Fleet {
    async fn on(store: &TestStore, lease: &'static str) -> Self {
        // One fleet is enough to keep a small machine busy.
        static TURN: Mutex<()> = Mutex::const_new(());
        let _turn = TURN.lock().await;
        Self {
            site: Site::on(store).await,
            mailpit: Mailpit::start(store.folder()).await,
            lease,
            _turn,
        }
    }

    /// Runs one replica for each list of kills until all the work is done, and returns the killed processes' ids.
    async fn run(&self, plan: Vec<Vec<usize>>) -> BTreeSet<u32> {
        let lives = timeout(PATIENCE, join_all(plan.iter().map(|kills| self.replica(kills))));
        let (survivors, killed): (Vec<_>, Vec<_>) = lives.await.unwrap().into_iter().unzip();
        self.site.settled().await;

        let sold: i64 = (0..ORDERS).map(quantity).sum();
        assert_eq!(survivors[0].stock_of("coffee").await, 10_000 - sold);
        join_all(survivors.into_iter().map(Process::stop)).await;
        for kind in ["send_confirmation", "reserve_stock", "notify_seller", "issue_invoice"] {
            let jobs = self.site.jobs_of(kind).await;
            assert_eq!(jobs.len(), ORDERS, "{kind}");
            assert!(jobs.iter().all(|job| job.state == JobState::Succeeded), "{kind}");
        }
        assert_eq!(self.site.number("SELECT count(*) FROM invoices").await, ORDERS as i64);
        assert_eq!(self.site.number("SELECT count(*) FROM notices").await, ORDERS as i64);
        killed.into_iter().flatten().collect()
    }

    /// Tells one replica of every order. It is killed and restarted as the count of emails reaches each of `kills`.
    async fn replica(&self, kills: &[usize]) -> (Process, Vec<u32>) {
        let (mut told, mut killed) = (0, vec![]);
        for &emails in kills {
            let process = self.start().await;
            tokio::select! {
                () = async { tell(&process, &mut told).await; pending().await } => {}
                () = self.mailpit.receives(emails) => {}
            }
            killed.push(process.pid);
            process.kill().await;
        }
        let process = self.start().await;
        tell(&process, &mut told).await;
        (process, killed)
    }

    async fn start(&self) -> Process {
        let smtp = format!("--mail.smtp=smtp://{}", self.mailpit.smtp);
        Process::start(self.site.command("serve").args([smtp, format!("--lease={}", self.lease)]))
            .await
    }

    /// Also checks that every order has an email, and that no two orders share a Message-ID.
    async fn message_ids_by_order(&self) -> BTreeMap<String, Vec<String>> {
        let mut emails = BTreeMap::<_, Vec<_>>::new();
        for message in self.mailpit.messages().await {
            let order = message.subject.strip_prefix("Your order ").unwrap().to_owned();
            emails.entry(order).or_default().push(message.id);
        }
        assert!(emails.keys().cloned().eq((0..ORDERS).map(order_id)), "{} have one", emails.len());
        assert_eq!(emails.values().flatten().collect::<BTreeSet<_>>().len(), ORDERS);
        emails
    }
}

/// Posts the orders from `told` on, and moves it past those that were answered.
async fn tell(process: &Process, told: &mut usize) {
    while *told < ORDERS {
        let batch = *told..ORDERS.min(*told + REQUESTS_AT_ONCE);
        let post = async |n| process.post(&order(&order_id(n), quantity(n), "coffee")).await;
        for (status, body) in join_all(batch.clone().map(post)).await {
            assert!(matches!(status, StatusCode::CREATED | StatusCode::OK), "{status}: {body}");
        }
        *told = batch.end;
    }
}

fn order_id(number: usize) -> String {
    format!("order-{number:04}")
}

fn quantity(number: usize) -> i64 {
    1 + number as i64 % 3
}
