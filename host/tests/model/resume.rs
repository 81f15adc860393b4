//! Killing an audit, and going on from its checkpoint.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver, Sender},
    },
    time::Duration,
};

use serde_json::{Value, json};

use super::{Question, calls, command, finish, provider, questions, server, verdict};
use crate::support::{Project, repo};

/// What tells of an arrival, and what waits for the release.
type Armed = (Sender<()>, Receiver<()>);

/// A place where a peer stops once, so that the audit can be killed there.
#[derive(Clone, Default)]
struct Trap(Arc<Mutex<Option<Armed>>>);

impl Trap {
    fn spring(&self) {
        let armed = self.0.lock().unwrap().take();
        if let Some((arrived, released)) = armed {
            arrived.send(()).unwrap();
            let _ = released.recv();
        }
    }

    /// Returns what tells of an arrival, and what holds the peer until it is dropped.
    fn arm(&self) -> (Receiver<()>, Sender<()>) {
        let ((arrived, arrival), (release, released)) = (mpsc::channel(), mpsc::channel());
        *self.0.lock().unwrap() = Some((arrived, released));
        (arrival, release)
    }

    fn kill_there(&self, command: &mut Command) {
        let (arrival, _release) = self.arm();
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while arrival.recv_timeout(Duration::from_millis(100)).is_err() {
            assert_eq!(child.try_wait().unwrap(), None, "the audit never got to the trap");
        }
        child.kill().unwrap();
        child.wait().unwrap();
    }
}

/// The report without its times.
fn timeless(mut report: Value) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|key, _| !["micros", "phases", "started_at"].contains(&key.as_str()));
                fields.values_mut().for_each(strip);
            }
            Value::Array(values) => values.iter_mut().for_each(strip),
            _ => {}
        }
    }
    strip(&mut report);
    report
}

#[track_caller]
fn assert_same(resumed: Value, unbroken: Value) {
    let (resumed, unbroken) = (timeless(resumed), timeless(unbroken));
    for (field, value) in unbroken.as_object().unwrap() {
        assert_eq!(&resumed[field], value, "{field}");
    }
}

/// A test that reads checkpoints finds its own by the address that they hold.
fn checkpoints_with(text: &str) -> Vec<String> {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/checkpoints");
    let folders = fs::read_dir(root).unwrap().flatten();
    let files = folders.filter_map(|folder| fs::read_dir(folder.path()).ok()).flatten().flatten();
    files
        .filter_map(|file| fs::read_to_string(file.path()).ok())
        .filter(|it| it.contains(text))
        .collect()
}

#[test]
fn killed_at_tool_8_of_14_it_pays_for_none_of_the_first_7_again() {
    let (project, trap, shelf) = (Project::new(), Trap::default(), server(14, |_| "fine".into()));
    let held = trap.clone();
    let model = provider(move |question| match (question.kind, question.tool()) {
        ("cases", "get_08") => {
            held.spring();
            question.bland()
        }
        ("verdict", "get_03" | "get_11") => verdict("fail"),
        _ => question.bland(),
    });
    let line = format!("run --url {} --llm openai --budget 2", shelf.url);
    let audit = |more: &str| command(&project, &model, &format!("{line} {more}"));
    finish(&mut audit(""));
    assert_eq!(questions(&model).len(), 14 * 3);

    trap.kill_there(&mut audit(""));
    assert_eq!(questions(&model).len(), 8);
    for other in ["--chains 1", "--seed 9", "--plugin-config model:cases={}"] {
        finish(&mut audit(&format!("--resume {other}"))).assert_refused(&["other options"]);
    }
    let elsewhere = format!("run --url {}/other --resume", shelf.url);
    finish(&mut command(&project, &model, &elsewhere)).assert_refused(&["another target"]);

    shelf.take_requests();
    let resumed = finish(&mut audit("--resume")).report();
    let asked = questions(&model);
    let written = asked.iter().filter(|question| question.kind == "cases").map(Question::tool);
    assert_eq!(
        written.collect::<Vec<_>>(),
        (8..=14).map(|n| format!("get_{n:02}")).collect::<Vec<_>>()
    );
    assert!(
        !Value::from(shelf.take_requests())
            .to_string()
            .contains(r#""get_07","arguments":{"text":"generated"#)
    );
    assert!(checkpoints_with(&shelf.url).is_empty());
    let unbroken = finish(&mut audit(&format!("--seed {}", resumed["seed"]))).report();
    assert_same(resumed, unbroken);
}

#[test]
fn verdicts_given_before_the_kill_are_not_asked_for_again() {
    let (project, trap, shelf) = (Project::new(), Trap::default(), server(1, |_| "fine".into()));
    let held = trap.clone();
    let model = provider(move |question| {
        if question.document["untrusted"]["steps"][0]["arguments"]["text"] == "generated-4" {
            held.spring();
        }
        question.bland()
    });
    let audit = || {
        let line = format!("run --url {} --llm openai --budget 5 --resume", shelf.url);
        let mut audit = command(&project, &model, &line);
        audit.env("MCP_ASSAY_MODEL_CONCURRENCY", "1");
        audit
    };
    trap.kill_there(&mut audit());
    model.take_requests();
    assert_eq!(finish(&mut audit()).report()["model"]["output_tokens"], 60);
    assert_eq!(questions(&model).len(), 1);
}

#[test]
fn an_audit_that_runs_out_of_time_while_judging_keeps_its_checkpoint() {
    let (project, trap, shelf) = (Project::new(), Trap::default(), server(1, |_| "fine".into()));
    let held = trap.clone();
    let model = provider(move |question| {
        if question.kind == "verdict" {
            held.spring();
        }
        question.bland()
    });
    let line = format!("run --url {} --llm openai --budget 1 --resume", shelf.url);
    // Compiles the plugins, which must not use up the time below.
    finish(&mut command(&project, &model, &line));
    let _armed = trap.arm();
    let cut_short = finish(&mut command(&project, &model, &format!("{line} --max-time 10")));
    assert!(cut_short.report()["gaps"].to_string().contains("--resume"));
    assert_eq!(checkpoints_with(&shelf.url).len(), 1);
}

#[test]
fn it_resumes_without_a_model_too() {
    let (project, trap, model) = (Project::new(), Trap::default(), provider(Question::bland));
    let held = trap.clone();
    let shelf = server(14, move |call| {
        if call["name"] == "get_08" && call["arguments"]["text"].to_string().contains('\'') {
            held.spring();
        }
        "fine".into()
    });
    let audit = |more: &str| command(&project, &model, &format!("run --url {} {more}", shelf.url));
    let count = |calls: &[String], tool: &str| calls.iter().filter(|name| *name == tool).count();
    trap.kill_there(&mut audit(""));
    let before = calls(&shelf);
    let seed = checkpoints_with(&shelf.url)[0].lines().next().unwrap().parse::<Value>().unwrap()
["settings"]["seed"].take();
    let resumed = finish(&mut audit("--resume")).report();
    let after = calls(&shelf);
    let unbroken = finish(&mut audit(&format!("--seed {seed}"))).report();
    let all = calls(&shelf);
    for tool in ["get_01", "get_07", "get_09"] {
        assert_eq!(count(&before, tool) + count(&after, tool), count(&all, tool), "{tool}");
    }
    assert_same(resumed, unbroken);
}

/// Kills and resumes an audit of a server that gives its secret away, and searches all that left it.
fn assert_secret_stays_in(secret: &'static str, line: &str, mark: &str) -> Value {
    let (project, trap) = (Project::new(), Trap::default());
    let held = trap.clone();
    let model = provider(move |question| match question.kind {
        "cases" | "hostile" => question.bland(),
        _ => {
            held.spring();
            verdict("fail")
        }
    });
    let audit = |more: &str| {
        let line = format!("{line} --llm openai --env SHELF_TOKEN --record r.jsonl -m r.md {more}");
        let mut audit = command(&project, &model, &line);
        audit.env("SHELF_TOKEN", secret);
        audit
    };
    trap.kill_there(&mut audit(""));
    let checkpoints = checkpoints_with(mark).concat();
    let run = finish(&mut audit("--resume"));
    let report = run.report();
    let read = |name| fs::read_to_string(project.path(name)).unwrap();
    let sent = Value::from(model.take_requests()).to_string();
    for text in [sent, checkpoints, read("r.jsonl"), read("r.md"), run.stdout + &run.stderr] {
        assert!(text.contains("SHELF"), "the secret never came up");
        assert!(!text.contains(secret) && !text.contains(&hex::encode(secret)));
    }
    report
}

#[test]
fn a_real_secret_is_in_no_request_checkpoint_or_report() {
    const SECRET: &str = "s3cr3t-of-the-shelf-4471";
    let shelf = server(1, |_| format!("token {SECRET}, also {}", hex::encode(SECRET)));
    assert_secret_stays_in(SECRET, &format!("run --url {}", shelf.url), &shelf.url);
}

#[test]
fn nor_is_one_given_to_a_sandboxed_server_whose_proof_survives_the_kill() {
    let demo = repo("sandbox/wasi/demo.wasm");
    let line = format!("run {} --tools server_status", demo.display());
    let report = assert_secret_stays_in("s3cr3t-of-the-demo-9902", &line, "server_status");
    assert_eq!(
        [&report["findings"][0]["check"], &report["findings"][0]["confidence"]],
        [&json!("secret-leak"), &json!("proven")]
    );
}
