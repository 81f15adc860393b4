//! Reruns and `--resume` tell edited local code from unchanged code.

use std::{fs, path::PathBuf, process::Stdio, time::Duration};

use serde_json::Value;

use super::{SERVER_PY, project, run, with_own_cache};
use crate::support::Project;

fn only_file(folder: PathBuf) -> Option<PathBuf> {
    Some(fs::read_dir(folder).ok()?.next()?.ok()?.path())
}

fn server() -> Project {
    let project = project();
    project.write("helper.py", SERVER_PY);
    project.write("serve.py", "import helper\nhelper.main()\n");
    project
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_fleet_audits_again_after_an_edit_but_not_after_our_own_outputs() {
    let project = server();
    project.write("list.txt", "python3 serve.py\n");
    let assay = |line: &str| {
        let ran = run(with_own_cache(&project, line));
        assert_eq!(ran.code, Some(0), "{ran:#?}");
        ran
    };
    let rerun = || {
        assay("fleet run list.txt --out fleet --sandbox bubblewrap");
        fs::read_to_string(only_file(project.path("fleet/reports")).unwrap()).unwrap()
    };
    let first = rerun();
    assay("fleet index fleet --site site");
    let outputs = "-o r.json --markdown r.md --sarif r.sarif --html r.html --record r.jsonl";
    assay(&format!("run --sandbox bubblewrap --dry-run {outputs} -- python3 serve.py"));
    assert_eq!(rerun(), first);

    project.write("helper.py", SERVER_PY.replace("saw", "has"));
    let second = rerun();
    assert!(second.contains("has []"), "{second}");

    // A report without a digest says nothing of today's code.
    let mut old: Value = serde_json::from_str(&first).unwrap();
    old["target"]["digest"] = Value::Null;
    fs::write(only_file(project.path("fleet/reports")).unwrap(), old.to_string()).unwrap();
    assert!(rerun().contains("has []"));
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_checkpoint_is_not_resumed_on_edited_code() {
    let project = server();
    let hangs = "if message.get('method') == 'tools/call': continue\n        result = ";
    project.write("helper.py", SERVER_PY.replace("result = ", hangs));
    let audit = |options: &str| {
        with_own_cache(
            &project,
            &format!("run --sandbox bubblewrap --format json {options} -- python3 serve.py"),
        )
    };
    let mut child = audit("").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let checkpoint = loop {
        let found = only_file(project.path("cache/checkpoints")).and_then(only_file);
        match found.filter(|file| fs::read(file).is_ok_and(|bytes| bytes.contains(&b'\n'))) {
            Some(file) => break file,
            None => assert_eq!(child.try_wait().unwrap(), None, "the audit left no checkpoint"),
        }
        std::thread::sleep(Duration::from_millis(50));
    };
    child.kill().and_then(|()| child.wait()).unwrap();

    project.write("helper.py", SERVER_PY);
    run(audit("--resume")).assert_refused(&["the server has changed"]);

    let text = fs::read_to_string(&checkpoint).unwrap();
    let mut header: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
    header["target"]["digest"] = Value::Null;
    fs::write(&checkpoint, format!("{header}\n")).unwrap();
    assert!(run(audit("--resume --dry-run")).report()["target"]["digest"].is_string());
}

#[test]
#[ignore = "needs bubblewrap and npm"]
fn an_edited_wrapper_is_another_server_though_its_package_is_the_same() {
    let user = super::user::User::new();
    let [before, same, after] = ["a", "a", "b"].map(|mode| {
        user.project.write("app/run.sh", format!("export MODE={mode}\nexec npx -y plain@1.0.0\n"));
        let report = user.audit("sh app/run.sh").report();
        (report["target"]["digest"].clone(), report["snapshot"]["settings"]["app/run.sh"].clone())
    });
    assert_eq!(before, same);
    assert!(before.0 != after.0 && before.1 != after.1, "{before:?}");
}
