//! The settings and their layers.

use turno_testbed::TestStore;

use crate::process::{Process, order};
use crate::site::{Site, outcome};

#[tokio::test]
async fn arguments_outrank_the_environment_which_outranks_the_file() {
    let store = TestStore::sqlite();
    let site = Site::on(&store).await;
    let file = "database = 'sqlite://file.db'\n[mail]\nfrom = 'file@shop.example'\nstaff = 'file@shop.example'";
    std::fs::write(site.folder.join("shop.toml"), file).unwrap();
    let mut command = site.command("serve");
    command
        .env("SHOP__MAIL__STAFF", "variable@shop.example")
        .arg("--mail.staff=argument@shop.example");

    let shop = Process::start(&mut command).await;
    shop.post(&order("a", 1, "grinder")).await;
    site.settled().await;

    let emails = site.emails().concat();
    assert!(emails.contains("From: file@") && emails.contains("To: argument@"), "{emails}");
    assert!(!site.folder.join("file.db").exists());
}

#[tokio::test]
async fn by_default_the_database_is_a_file_in_the_working_folder() {
    let store = TestStore::sqlite();
    let site = Site::on(&store).await;
    Process::start(site.program().arg("serve")).await.stop().await;
    assert!(site.folder.join("shop.db").exists());
}

#[tokio::test]
async fn a_mistake_stops_the_start_and_is_named() {
    let store = TestStore::sqlite();
    let site = Site::on(&store).await;
    for (argument, named) in [
        ("--concurency=4", "`concurency`"),
        ("--concurrency=0", "concurrency"),
        ("--lease=soon", "lease"),
        ("--mail.from=nobody", "`mail.from`"),
        ("--mail.smtp=imap://user:secret@127.0.0.1", "`mail.smtp`"),
        ("--database=mysql://user:secret@127.0.0.1/shop", "`mysql:`"),
        ("--database=sqlite::memory:", "name a file"),
    ] {
        let refusal = outcome(site.command("worker").arg(argument)).await.unwrap_err();
        assert!(refusal.contains(named) && !refusal.contains("secret"), "{argument}: {refusal}");
    }
    assert!(outcome(&mut site.command("sell")).await.unwrap_err().starts_with("usage:"));
}
