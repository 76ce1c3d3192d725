use crate::project::{Project, Run};

#[test]
fn init_writes_a_job_that_works_and_never_overwrites() {
    let project = Project::empty();
    project.run(&["init"]).succeeded();
    let id = project.enqueue(&["greet", "[1]"]);
    assert_eq!(project.drain(), "Nothing remains.\n");
    assert_eq!(project.show(&id)["output"], "Hello, [1]");

    project.write("turno.toml", "mine");
    project.run(&["init"]).refused(1, &["turno.toml already exists"]);
    assert_eq!(std::fs::read(project.path("turno.toml")).unwrap(), b"mine");
}

#[test]
fn every_setting_that_init_comments_out_is_valid() {
    let project = Project::empty();
    project.run(&["init"]).succeeded();
    let mut lines = project.lines("turno.toml");
    let settings = lines
        .iter_mut()
        .filter(|line| line.starts_with("# [") || line.starts_with("# ") && line.contains(" = "));
    assert_eq!(settings.map(|line| line.remove(0)).count(), 23);
    // Any free port will do.
    project.write("turno.toml", lines.join("\n").replace(":9090", ":0").replace(":9091", ":0"));
    project.drain();
}

#[test]
fn the_option_outranks_the_variable_which_outranks_the_file() {
    let project = Project::empty();
    let store = |variable: Option<&str>, arguments: &[&str]| {
        let mut command = project.command(&["migrate"]);
        command.args(arguments).envs(variable.map(|url| ("TURNO_STORE", url)));
        Run::from(command.output().unwrap()).succeeded()
    };
    assert!(store(None, &[]).ends_with("/turno.db is up to date.\n"));
    project.write("turno.toml", "store = 'sqlite://file.db'");
    assert!(store(None, &[]).contains("/file.db"));
    assert!(store(Some("sqlite://variable.db"), &[]).contains("/variable.db"));
    assert!(
        store(Some("sqlite://variable.db"), &["--store", "sqlite://option.db"])
            .contains("/option.db")
    );
}

#[test]
fn paths_in_the_file_start_from_its_folder_and_others_from_the_working_directory() {
    let project = Project::empty();
    let config = "50% off?/turno.toml";
    project.write(config, "store = 'sqlite://jobs.db'\n[jobs.job]\ncommand = ['./cat', 'note']");
    project.write("50% off?/note", "found");
    std::os::unix::fs::symlink("/bin/cat", project.path("50% off?/cat")).unwrap();

    let id = project.enqueue(&["job", "--config", config]);
    project.run(&["work", "--until-empty", "--config", config]).succeeded();
    assert_eq!(project.json(&["show", &id, "--config", config])[0]["output"], "found");
    assert!(project.path("50% off?/jobs.db").exists());

    project.run(&["migrate", "--config", config, "--store", "sqlite://here.db"]).succeeded();
    assert!(project.path("here.db").exists());
}

#[test]
fn reads_a_file_as_windows_saves_it() {
    let text = "\u{FEFF}[jobs.job]\r\nqueue = 'é'\r\n";
    for contents in
        [text.into(), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()]
    {
        let project = Project::empty();
        project.write("turno.toml", contents);
        assert_eq!(project.show(&project.enqueue(&["job"]))["queue"], "é");
    }
}

#[test]
fn a_mistake_is_named_with_its_line_and_remedy() {
    for (config, line, remedy) in [
        ("[jobs.a]\n\natempts = 3", 3, "unknown key `atempts`; did you mean `attempts`?"),
        ("[jobs.a]\nTIMEOUT = '1s'", 2, "did you mean `timeout`?"),
        ("[job.a]", 1, "did you mean `jobs`?"),
        ("[worker]\nretention = { suceeded = '1h' }", 2, "did you mean `succeeded`?"),
        ("[worker]\nzzz = 1", 2, "expected one of `concurrency`"),
        ("[jobs.a]\ncommand = 'ls -l'", 2, "a command is a list"),
        ("[jobs.a]\ncommand = []", 2, "a program and its arguments"),
        ("[jobs.a]\ntimeout = 30", 2, "with its unit"),
        ("[jobs.a]\ntimeout = '0s'", 2, "leave it out"),
        ("[jobs.a]\nbackoff = 'soon'", 2, "`soon` is not a length of time"),
        ("[jobs.a]\nattempts = 0", 2, "a whole number from 1"),
        ("[jobs.a]\npriority = '5'", 2, "without quotes"),
        ("[jobs.a]\nqueue = “mail”", 2, "not a plain quotation mark"),
        ("[jobs.a]\nqueue =\u{A0}'mail'", 2, "U+00A0 is not a plain space"),
        ("[worker]\nqueues = { a = 0 }", 2, "weights from 1"),
        ("[jobs.a]\n[jobs.a]", 2, "duplicate"),
    ] {
        let project = Project::with_config(config);
        project.run(&["enqueue", "a"]).refused(1, &[&format!("turno.toml, line {line},"), remedy]);
        assert_eq!(project.files(), ["turno.toml"]);
    }
}

#[test]
fn a_file_that_was_named_must_exist() {
    Project::empty().run(&["stats", "--config", "x.toml"]).refused(1, &["cannot read x.toml"]);
}

#[test]
fn a_password_is_never_printed() {
    let url = "unknown://user:hunter2@localhost/app";
    let (valid, invalid) =
        (Project::with_script("true", ""), Project::with_config(&format!("store = '{url}")));
    for arguments in [
        &["--help"][..],
        &["work", "--help"],
        &["work"],
        &["migrate"],
        &["bench", "drain"],
        &["jobs", "-x"],
    ] {
        for project in [&valid, &invalid] {
            let run =
                Run::from(project.command(arguments).env("TURNO_STORE", url).output().unwrap());
            let printed = run.stdout + &run.stderr;
            assert!(!printed.is_empty() && !printed.contains("hunter2"), "{printed}");
        }
    }
}
