//! Reads a connection URL as libpq does. No message repeats a part of it that could belong to a password.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::time::Duration;

use jiff::SignedDuration;
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use turno_core::Error;

use crate::schema::Schema;
use crate::tls::Tls;

/// The options that the driver reads as they are.
const DRIVER_OPTIONS: &[&str] = &[
    "application_name",
    "channel_binding",
    "dbname",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "options",
    "password",
    "sslnegotiation",
    "target_session_attrs",
    "tcp_user_timeout",
    "user",
];

const OWN_OPTIONS: &[&str] = &[
    "connect_timeout",
    "connections",
    "host",
    "hostaddr",
    "old_transaction",
    "port",
    "schema",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "timeout",
];

/// Where a store is, and how to talk to it.
pub(crate) struct Location {
    /// One for each host, in order.
    pub(crate) hosts: Vec<Config>,
    pub(crate) tls: Tls,
    pub(crate) schema: Schema,
    pub(crate) connections: usize,
    pub(crate) connect_timeout: Duration,
    pub(crate) timeout: Duration,
    pub(crate) old_transaction: Duration,
    description: String,
}

impl Location {
    pub(crate) fn parse(url: &str) -> Result<Self, Error> {
        let options = Options::parse(url)?;
        let tls = Tls::new(
            options.get("sslmode"),
            options.get("sslrootcert"),
            options.get("sslcert"),
            options.get("sslkey"),
        )?;
        let schema = options.get("schema").unwrap_or("turno");
        let (mut hosts, mut addresses) = (vec![], vec![]);
        for Address { host, hostaddr, port } in options.addresses()? {
            let mut config = options.for_driver()?;
            config.host(host).port(port).ssl_mode(tls.mode_for(host));
            if let Some(hostaddr) = hostaddr {
                config.hostaddr(
                    hostaddr.parse().map_err(|_| refusal("`hostaddr` is not an IP address"))?,
                );
            }
            hosts.push(config);
            addresses.push(if host.contains(':') {
                format!("[{host}]:{port}")
            } else {
                format!("{host}:{port}")
            });
        }
        let user = options.get("user").map(|user| format!("{user}@")).unwrap_or_default();
        let database = options.get("dbname").unwrap_or_default();
        Ok(Self {
            description: format!(
                "postgres://{user}{}/{database}?schema={schema}",
                addresses.join(",")
            ),
            hosts,
            tls,
            schema: Schema::new(schema)?,
            connections: options.number("connections", 4)?.clamp(1, 1_000) as usize,
            connect_timeout: match options.number("connect_timeout", 5)? {
                ..=0 => Duration::MAX,
                seconds => Duration::from_secs(seconds.unsigned_abs()),
            },
            timeout: options.duration("timeout", Duration::from_secs(10))?,
            old_transaction: options.duration("old_transaction", Duration::from_mins(5))?,
        })
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

struct Address<'a> {
    host: &'a str,
    hostaddr: Option<&'a str>,
    port: u16,
}

/// Every part of the URL, under the name that it would have in the query, which overrides it.
struct Options(BTreeMap<&'static str, String>);

impl Options {
    fn parse(url: &str) -> Result<Self, Error> {
        let is_ours =
            |scheme: &str| ["postgres", "postgresql"].contains(&&*scheme.to_ascii_lowercase());
        let (_, rest) = url
            .split_once("://")
            .filter(|(scheme, _)| is_ours(scheme))
            .ok_or_else(|| refusal("it does not start with `postgres://`"))?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
        if database.contains('@') {
            return Err(refusal("it has `@` after `/`; in a password, write `/` as `%2F`"));
        }
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(split_port).unzip();

        let mut options = Self(BTreeMap::new());
        for (name, value) in [
            ("application_name", "turno"),
            ("target_session_attrs", "read-write"),
            ("user", user),
            ("password", password),
            ("host", &hosts.join(",")),
            ("port", &ports.join(",")),
            ("dbname", database),
        ] {
            options.0.insert(name, decode(value)?);
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let known = || DRIVER_OPTIONS.iter().chain(OWN_OPTIONS).copied();
            let Some(name) = known().find(|known| *known == name) else {
                let may_be_secret = query.contains('@') || query.contains("password=");
                let culprit =
                    if may_be_secret { "one of its options".into() } else { format!("{name:?}") };
                return Err(refusal(format!(
                    "{culprit} is not among {}; in a password, write `?` as `%3F` and `&` as `%26`",
                    known().collect::<Vec<_>>().join(", ")
                )));
            };
            options.0.insert(name, decode(value)?);
        }
        Ok(options)
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn number(&self, name: &str, default: i64) -> Result<i64, Error> {
        self.get(name).map_or(Ok(default), |value| {
            value
                .parse()
                .map_err(|_| refusal(format!("`{name}` is {value:?}; write a whole number")))
        })
    }

    fn duration(&self, name: &str, default: Duration) -> Result<Duration, Error> {
        let Some(value) = self.get(name) else { return Ok(default) };
        let parsed = value.parse::<SignedDuration>().ok().filter(SignedDuration::is_positive);
        parsed
            .map(SignedDuration::unsigned_abs)
            .ok_or_else(|| refusal(format!("`{name}` is {value:?}; write a time such as `30s`")))
    }

    fn addresses(&self) -> Result<Vec<Address<'_>>, Error> {
        let list = |name| self.get(name).map(|list| list.split(',').collect::<Vec<_>>());
        let hostaddrs = list("hostaddr");
        let hosts = list("host").or(hostaddrs.clone()).unwrap_or(vec![""]);
        let ports = list("port").unwrap_or(vec![""]);
        if ![1, hosts.len()].contains(&ports.len())
            || hostaddrs.as_ref().is_some_and(|all| all.len() != hosts.len())
        {
            return Err(refusal(
                "it needs one `port` for all hosts or one for each, and likewise one `hostaddr` for each",
            ));
        }
        let address = |index: usize| {
            let port = ports[index % ports.len()];
            let port = if port.is_empty() { Ok(5432) } else { port.parse() };
            let hostaddr = hostaddrs.as_ref().map(|all| all[index]);
            Ok(Address {
                host: match (hosts[index], hostaddr) {
                    ("", _) => "localhost",
                    // The address wins, and must not inherit a socket's exemption from TLS.
                    (host, Some(hostaddr)) if host.starts_with('/') => hostaddr,
                    (host, _) => host,
                },
                hostaddr,
                port: port.map_err(|_| refusal("a port is not a number from 0 to 65535"))?,
            })
        };
        (0..hosts.len()).map(address).collect()
    }

    fn for_driver(&self) -> Result<Config, Error> {
        let quoted = |name: &&str| {
            Some(format!("{name}='{}' ", self.get(name)?.replace('\\', r"\\").replace('\'', r"\'")))
        };
        let settings: String = DRIVER_OPTIONS.iter().filter_map(quoted).collect();
        // The driver's cause names the option, and not its value.
        settings.parse().map_err(|error: tokio_postgres::Error| {
            refusal(error.into_source().map(|cause| cause.to_string()).unwrap_or_default())
        })
    }
}

fn split_port(address: &str) -> (&str, &str) {
    match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((ipv6, rest)) => (ipv6, rest.strip_prefix(':').unwrap_or(rest)),
        None => address.split_once(':').unwrap_or((address, "")),
    }
}

fn decode(text: &str) -> Result<String, Error> {
    let decoded = percent_decode_str(text).decode_utf8().ok().filter(|text| !text.contains('\0'));
    decoded
        .map(String::from)
        .ok_or_else(|| refusal("a `%` escape gives NUL or is not UTF-8; write `%` itself as `%25`"))
}

pub(crate) fn refusal(reason: impl Display) -> Error {
    Error::invalid("store URL", reason)
}
