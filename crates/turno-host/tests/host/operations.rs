use std::fs;
use std::net::TcpStream;
use std::os::unix::net::UnixDatagram;
use std::process::Command;

use turno_host::systemd::Unit;

use crate::program::{PATIENCE, Program, eventually, example, fault};

fn serving() -> Program {
    let mut host = Program::spawn(example("operations").arg("--host.health_http=127.0.0.1:0"));
    host.line("greeting");
    host
}

#[test]
fn the_examples_run_to_their_end() {
    for (name, last_line) in [
        ("life_cycle", "cache saved\n"),
        ("channel", "order 5 archived\n"),
        (
            "embedded",
            "after 2 runs\nthe program goes on: `licence` failed: the licence has expired\n",
        ),
    ] {
        let output = example(name).output().unwrap();
        assert!(
            output.status.success() && output.stdout.ends_with(last_line.as_bytes()),
            "{output:?}"
        );
    }
}

#[test]
fn a_program_probes_its_own_heartbeat_which_is_removed_on_stop() {
    let folder = tempfile::tempdir().unwrap();
    let setting = format!("--host.heartbeat_file={}/beat", folder.path().display());
    let is_ready =
        || example("operations").args(["health", &setting]).output().unwrap().status.success();
    let mut host =
        Program::spawn(example("operations").args([&setting, "--host.health_tcp=127.0.0.1:0"]));
    eventually(is_ready);
    TcpStream::connect(host.address("health_tcp")).unwrap();

    host.signal("TERM");
    assert_eq!(host.exit_code(), Some(0));
    assert!(!is_ready());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn the_http_port_refuses_bad_requests_and_outlasts_idle_connections() {
    let mut host = serving();
    let address = host.address("health_http");
    let _idle: Vec<_> = (0..100).map(|_| TcpStream::connect(&address).unwrap()).collect();
    for (request, status) in [
        ("GET /readyz?verbose HTTP/1.1\r\n\r\n", 200),
        ("GET /other HTTP/1.1\r\n\r\n", 404),
        ("POST /healthz HTTP/1.1\r\n\r\n", 405),
        ("\0\r\n\r\n", 400),
        (&format!("GET /{} HTTP/1.1\r\n\r\n", "a".repeat(9000)), 431),
    ] {
        assert!(host.exchange(request).starts_with(&format!("HTTP/1.1 {status}")), "{status}");
    }
    assert!(host.exchange("HEAD /healthz HTTP/1.1\r\n\r\n").ends_with("\r\n\r\n"));
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_our_metrics_and_the_users_beside_them() {
    let mut host = serving();
    eventually(|| {
        host.get("/metrics").contains("turno_run_duration_seconds_bucket{kind=\"greet\"")
    });
    let response = host.get("/metrics");
    assert!(response.contains("\ngreetings_total "));
    let scrape = tempfile::NamedTempFile::new().unwrap();
    fs::write(&scrape, response.split_once("\r\n\r\n").unwrap().1).unwrap();
    let output = Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(scrape.reopen().unwrap())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// Starts a host under a notify socket, and returns the means to wait for a message that contains some text.
fn notifying(command: &mut Command) -> (Program, impl Fn(&str) -> String + use<>) {
    let folder = tempfile::tempdir().unwrap();
    let socket = UnixDatagram::bind(folder.path().join("notify")).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let host = Program::spawn(
        command.env("NOTIFY_SOCKET", folder.path().join("notify")).env("WATCHDOG_USEC", "300000"),
    );
    (host, move |text: &str| {
        loop {
            let (_kept, mut buffer) = (&folder, [0; 4096]);
            let length = socket.recv(&mut buffer).unwrap();
            let message = String::from_utf8_lossy(&buffer[..length]).into_owned();
            if message.contains(text) {
                break message;
            }
        }
    })
}

#[test]
fn systemd_hears_of_readiness_liveness_and_the_drain() {
    let (host, message) = notifying(&mut fault("slow stop"));
    assert!(message("READY=1").contains("STATUS=running"));
    message("WATCHDOG=1");
    host.signal("TERM");
    assert!(message("STOPPING=1").contains("EXTEND_TIMEOUT_USEC=30000000\n"));
}

#[test]
#[cfg(target_os = "linux")]
fn the_notify_socket_can_be_in_the_abstract_namespace() {
    use std::os::linux::net::SocketAddrExt;
    let name = format!("turno-test-{:x}", fastrand::u64(..));
    let address = std::os::unix::net::SocketAddr::from_abstract_name(&name).unwrap();
    let socket = UnixDatagram::bind_addr(&address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let _host = Program::spawn(example("operations").env("NOTIFY_SOCKET", format!("@{name}")));
    let mut message = [0; 4096];
    let length = socket.recv(&mut message).unwrap();
    assert!(String::from_utf8_lossy(&message[..length]).contains("STATUS="));
}

#[test]
fn the_watchdog_is_not_fed_while_the_runtime_is_stuck() {
    let (_host, message) = notifying(fault("blocks the runtime").arg("--stall_timeout=100ms"));
    assert!(!message("not live: runtime").contains("WATCHDOG"));
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_units() {
    let awkward = Unit::new("shop", ["/bin/echo", "100% \"$HOME\"\nUser=root", ";"])
        .user("daemon")
        .working_directory("/srv/my 100% shop")
        .writable("/var/my 100% data")
        .environment_file("/etc/my 100% shop.env");
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("shop.service");
    for unit in [
        example("operations").arg("unit").output().unwrap().stdout,
        awkward.render().unwrap().into(),
    ] {
        assert!(!unit.is_empty());
        fs::write(&file, unit).unwrap();
        let output = Command::new("systemd-analyze")
            .args(["verify", "--recursive-errors=no"])
            .arg(&file)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

#[test]
fn text_in_a_unit_stays_text() {
    let unit = Unit::new("shop", ["/bin/shop", "100% \"$HOME\"\nUser=root"]).render().unwrap();
    assert!(unit.contains(r#"ExecStart="/bin/shop" "100%% \"$$HOME\"\x0aUser=root""#), "{unit}");
    assert!(Unit::new("shop\nUser=root", ["/bin/shop"]).render().is_err());
    assert!(Unit::new("shop", ["shop"]).render().is_err());
    assert!(Unit::new("shop", ["/bin/shop"]).working_directory("/srv/../shop").render().is_err());
}
