use std::collections::HashMap;
use std::time::Instant;

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::json;
use turno::{Attempt, JobDetails, JobState, Outcome};

use crate::process::{Background, await_deaths, eventually};
use crate::project::Project;

/// Notes each run. The first to take its worker's `trap` file stays, with a child, until it is killed.
const SCRIPT: &str = r#"
echo $TURNO_JOB_ID >> runs
if [ -e trap-$WORKER ] && mv trap-$WORKER taken-$WORKER; then
    sleep 900 & echo $$ $! > pids-$WORKER; wait
fi
exec cat"#;

/// The size of a line in `runs`, with which to follow progress without reading the file.
const RUN_BYTES: u64 = 37;

#[test]
fn ten_thousand_jobs_survive_the_killing_of_two_workers_in_three() {
    let project = Project::with_script(SCRIPT, "");
    let source = [include_str!("../../src/input/time.rs"), include_str!("project.rs")].concat();
    let lines = source
        .lines()
        .cycle()
        .enumerate()
        .map(|(n, text)| json!({"n": n, "text": text}).to_string());
    let payloads: Vec<_> = lines.take(10_000).collect();
    let ids = enqueue(&project, &payloads);

    let mut workers = ["a", "b", "c"].map(|name| start_worker(&project, name));
    let mut kills = vec![];
    let ways =
        [("a", 2_000, Background::signal as fn(&_, _)), ("b", 5_000, Background::signal_group)];
    for (worker, (name, runs, kill)) in workers.iter().zip(ways) {
        await_runs(&project, runs);
        project.write(&format!("trap-{name}"), "");
        let pids = project.await_pids(&format!("pids-{name}"));
        let (killed_at, stopwatch) = (Timestamp::now(), Instant::now());
        kill(worker, Signal::KILL);
        await_deaths(&pids);
        println!("worker {name}: its commands were gone within {:.0?}", stopwatch.elapsed());
        kills.push((worker.id(), killed_at));
    }
    assert_eq!(workers[2].await_exit(), Some(0));

    let jobs = check_runs(&project, &ids, &kills.iter().map(|&(pid, _)| pid).collect::<Vec<_>>());
    for (job, payload) in jobs.iter().zip(&payloads) {
        assert_eq!(job.job.output.as_ref().unwrap().as_str(), payload);
    }
    for (pid, killed_at) in kills {
        let runs = jobs.iter().flat_map(|job| job.history.windows(2));
        let delays: Vec<_> = runs
            .filter(|runs| ran_in(&runs[0], pid))
            .map(|runs| runs[1].started_at.duration_since(killed_at))
            .collect();
        println!("{} lost jobs ran again within {:#}", delays.len(), delays.iter().max().unwrap());
    }
}

#[test]
fn a_thousand_jobs_survive_twenty_random_kills() {
    let project = Project::with_script("echo $TURNO_JOB_ID >> runs; sleep 0.05", "");
    let ids = enqueue(&project, &vec!["{}".to_owned(); 1_000]);

    let mut random = fastrand::Rng::with_seed(2027);
    let mut moments: Vec<_> = (0..20).map(|_| random.u64(1..900)).collect();
    moments.sort_unstable();
    let (mut workers, mut killed) = ([(); 3].map(|()| start_worker(&project, "any")), vec![]);
    for runs in moments {
        await_runs(&project, runs);
        let victim = &mut workers[random.usize(..3)];
        victim.signal(Signal::KILL);
        killed.push(victim.id());
        *victim = start_worker(&project, "any");
    }
    workers.iter_mut().for_each(|worker| assert_eq!(worker.await_exit(), Some(0)));
    check_runs(&project, &ids, &killed);
}

fn enqueue(project: &Project, payloads: &[String]) -> Vec<String> {
    project.write("jobs.jsonl", payloads.join("\n"));
    let ids = project.run(&["enqueue", "job", "--file", "jobs.jsonl"]).lines();
    assert_eq!(ids.len(), payloads.len());
    ids
}

fn start_worker(project: &Project, name: &str) -> Background {
    Background::start(
        project.command(&["work", "--until-empty", "--concurrency", "4"]).env("WORKER", name),
    )
}

fn await_runs(project: &Project, runs: u64) {
    eventually("more runs", || {
        project.path("runs").metadata().is_ok_and(|file| file.len() >= runs * RUN_BYTES)
    });
}

fn ran_in(run: &Attempt, worker: u32) -> bool {
    run.server.as_str().contains(&format!(":{worker}:"))
}

/// Every job succeeded at its first attempt, and each repeat is in its history as a run lost with a killed worker.
#[tokio::main(flavor = "current_thread")]
async fn check_runs(project: &Project, ids: &[String], killed: &[u32]) -> Vec<JobDetails> {
    let mut runs = HashMap::<_, usize>::new();
    for line in project.lines("runs") {
        *runs.entry(line).or_default() += 1;
    }
    assert!(runs.values().any(|&times| times > 1), "no kill met a running job");

    let client =
        turno::connect(&format!("sqlite://{}", project.path("turno.db").display())).await.unwrap();
    let mut jobs = vec![];
    for id in ids {
        let details = client.details(id.parse().unwrap()).await.unwrap();
        assert_eq!((details.job.state, details.job.attempts), (JobState::Succeeded, 1));
        let (_, earlier) = details.history.split_last().unwrap();
        for run in earlier {
            assert!(
                run.outcome == Outcome::Lost && killed.iter().any(|&pid| ran_in(run, pid)),
                "{run:?}"
            );
        }
        assert!(runs[id] <= details.history.len(), "{} runs of {details:?}", runs[id]);
        jobs.push(details);
    }
    jobs
}
