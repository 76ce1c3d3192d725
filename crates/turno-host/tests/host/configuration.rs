use std::fs;

use turno_host::config::{Layers, Settings};

use crate::program::{Program, example};

#[test]
fn each_layer_overrides_those_before_it() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("greeter.toml"), "\u{feff}greeting = 'file'\r\n\r\n").unwrap();
    fs::write(folder.path().join("greeter.staging.toml"), "greeting = 'staging'").unwrap();
    let mut command = example("operations");
    let greeting = |command: &mut _| Program::spawn(command).line("greeting: ");

    assert_eq!(greeting(command.current_dir(&folder).env("GREETER_PORT", "80")), "greeting: file");
    assert_eq!(greeting(command.env("GREETER_ENVIRONMENT", "Staging")), "greeting: staging");
    assert_eq!(greeting(command.env("GREETER__GREETING", "007")), "greeting: 007");
    assert_eq!(greeting(command.arg("--greeting=a=b")), "greeting: a=b");
}

#[test]
fn a_mistake_fails_at_start_up_and_is_named() {
    for (argument, named) in [
        ("--greting=x", "`greting`"),
        ("--host.shutdown_timeot=1s", "shutdown_timeot"),
        ("--host.shutdown_timeout=soon", "host.shutdown_timeout"),
        ("--host.log.filter=inof", "`log.filter` is \"inof\""),
        ("--host.heartbeat_file=/proc/none/beat", "`heartbeat_file` \"/proc/none/beat\""),
        ("--host.log.format=xml", "use \"text\", \"json\""),
        ("--greeting[99999999999]=x", "give lists in a file"),
        ("oops", "argument 1"),
    ] {
        let mut host = Program::spawn(example("operations").arg(argument));
        assert_eq!(host.exit_code(), Some(1));
        host.line(named);
    }
}

#[test]
fn a_syntax_error_gives_its_line_but_does_not_quote_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "\npassword = \"hunter2").unwrap();
    let error = Layers::new("test").file(file.path()).load::<Settings>().unwrap_err().to_string();
    assert!(error.contains("line 2") && !error.contains("hunter2"), "{error}");
}

#[test]
fn logs_can_be_json() {
    let mut host = Program::spawn(example("operations").env("GREETER__HOST__LOG__FORMAT", "JSON"));
    let line: serde_json::Value = serde_json::from_str(&host.line("started")).unwrap();
    assert_eq!((&line["message"], &line["host"]), (&"started".into(), &"greeter".into()));
}

#[test]
fn a_stray_comma_in_the_log_filter_silences_nothing() {
    Program::spawn(
        example("operations").arg("--host.log.filter=info,").arg("--host.time_limit=5s"),
    )
    .line("INFO");
}
