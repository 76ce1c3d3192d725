use std::time::Duration;

use serde::{Deserialize, Serialize};
use turno::{Backoff, Job, Key, Policy};

use crate::rig::HOUR;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "bare")]
enum Bare {
    Only,
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "full", aliases = ["a", "b"], queue = "mail", priority = -4, output = Vec<u8>)]
#[job(attempts = 8, backoff = "1.5s", max_backoff = "1h", timeout = "2h 30m", once = (shop, order), window = "30d")]
struct Full {
    shop: String,
    order: u32,
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "sync", unique = account)]
struct Sync {
    account: Option<String>,
}

#[test]
fn only_the_kind_is_needed() {
    assert_eq!(
        (Bare::KIND, Bare::QUEUE, Bare::PRIORITY, Bare::POLICY),
        ("bare", "default", 0, Policy::new())
    );
    assert_eq!((Bare::ALIASES.len(), Bare::Only.key().unwrap()), (0, None));
}

#[test]
fn every_option_reaches_the_trait() {
    assert_eq!(
        (Full::KIND, Full::ALIASES, Full::QUEUE, Full::PRIORITY),
        ("full", &["a", "b"][..], "mail", -4)
    );
    let backoff = Backoff::exponential(Duration::from_millis(1_500)).up_to(HOUR);
    assert_eq!(
        Full::POLICY,
        Policy::new().attempts(8).backoff(backoff).timeout(Duration::from_mins(150))
    );

    let key = Full { shop: "north".into(), order: 7 }.key().unwrap();
    assert_eq!(key, Key::once(r#"["north",7]"#).unwrap().map(|key| key.window(HOUR * 24 * 30)));
}

#[test]
fn a_field_that_is_none_gives_no_key() {
    assert_eq!(Sync { account: Some("a".into()) }.key().unwrap(), Key::unique("a").unwrap());
    assert_eq!(Sync { account: None }.key().unwrap(), None);
}
