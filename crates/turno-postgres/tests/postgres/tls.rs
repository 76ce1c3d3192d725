//! TLS and passwords, on a server of the test's own.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;
use turno_core::Error;
use turno_postgres::PostgresStore;
use turno_testbed::Cluster;

use crate::database::Database;
use crate::sample::in_full;

type Authority = CertifiedIssuer<'static, KeyPair>;

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

fn authority(name: &str) -> Authority {
    let mut params = named(name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate and its key.
fn issue(authority: &Authority, name: &str) -> (String, String) {
    let key = KeyPair::generate().unwrap();
    (named(name).signed_by(&key, authority).unwrap().pem(), key.serialize_pem())
}

/// Gives the server a certificate for 127.0.0.1, and a role for each way to get in.
async fn secure(cluster: &Cluster, authority: &Authority) {
    let operator = Database::on(cluster.url.clone()).application().await;
    let data: String = operator.query_one("SHOW data_directory", &[]).await.unwrap().get(0);
    let (certificate, key) = issue(authority, "127.0.0.1");
    let rules = "host all postgres 127.0.0.1/32 trust
                 hostssl all encrypted 127.0.0.1/32 trust
                 hostnossl all plain 127.0.0.1/32 trust
                 hostssl all certified 127.0.0.1/32 cert
                 hostssl all secretive 127.0.0.1/32 scram-sha-256";
    for (name, text) in [
        ("server.crt", &*certificate),
        ("server.key", &key),
        ("ca.crt", &authority.pem()),
        ("pg_hba.conf", rules),
    ] {
        let path = Path::new(&data).join(name);
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
        chown(&path, Some(fs::metadata(&data).unwrap().uid()), None).unwrap();
    }
    let roles = "SET password_encryption = 'scram-sha-256';
                 CREATE USER encrypted SUPERUSER; CREATE USER plain SUPERUSER; CREATE USER certified SUPERUSER;
                 CREATE USER secretive SUPERUSER PASSWORD 'p@ss/ ''wörd\\'";
    for sql in [roles, "ALTER SYSTEM SET ssl = on", "ALTER SYSTEM SET ssl_ca_file = 'ca.crt'"] {
        operator.batch_execute(sql).await.unwrap();
    }
    cluster.crash();
    cluster.start();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_mode_checks_what_libpq_would() {
    let (cluster, folder, ours) = (Cluster::create(), TempDir::new().unwrap(), authority("ours"));
    let (certificate, key) = issue(&ours, "certified");
    for (name, text) in [
        ("ours", ours.pem()),
        ("other", authority("other").pem()),
        ("cert", certificate),
        ("key", key),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let check = async |options: &str, refusal: Option<&str>| {
        let url = format!(
            "{}?{}",
            cluster.url,
            options.replace('~', &folder.path().display().to_string())
        );
        match (PostgresStore::open(&url).await, refusal) {
            (Ok(_), None) => {}
            (Err(Error::Store(error)), Some(refusal)) => {
                assert!(
                    in_full(&error).contains(refusal) && !error.is_transient(),
                    "{options}: {error:?}"
                );
            }
            (result, _) => panic!("{options}: {result:?}"),
        }
    };

    check("sslmode=prefer", None).await;
    check("sslmode=require", Some("does not support TLS")).await;
    check("sslmode=require&host=~&hostaddr=127.0.0.1", Some("does not support TLS")).await;
    secure(&cluster, &ours).await;
    for (options, refusal) in [
        ("user=encrypted", None),
        ("user=encrypted&sslmode=disable", Some("no pg_hba.conf entry")),
        ("user=plain&sslmode=prefer", None),
        ("user=plain&sslmode=require", Some("no pg_hba.conf entry")),
        ("user=encrypted&sslmode=require", None),
        ("sslmode=require&sslrootcert=~/other", Some("UnknownIssuer")),
        ("sslmode=verify-ca&sslrootcert=~/other", Some("UnknownIssuer")),
        ("sslmode=verify-ca&sslrootcert=~/ours&host=db.test&hostaddr=127.0.0.1", None),
        (
            "sslmode=verify-full&sslrootcert=~/ours&host=db.test&hostaddr=127.0.0.1",
            Some("not valid for name"),
        ),
        ("sslmode=verify-full&sslrootcert=~/ours", None),
        ("sslrootcert=system", Some("UnknownIssuer")),
        ("user=certified&sslmode=require", Some("requires a valid client certificate")),
        ("user=certified&sslmode=require&sslcert=~/cert&sslkey=~/key", None),
        ("user=secretive&password=p%40ss%2F%20'w%C3%B6rd%5C&channel_binding=require", None),
        ("user=secretive&password=wrong", Some("password authentication failed")),
    ] {
        check(options, refusal).await;
    }
}
