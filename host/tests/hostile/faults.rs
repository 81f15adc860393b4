use std::{fs, path::Path, process::Stdio};

use super::wrapped;
use crate::support::{Project, Run, repo, serious_findings};

const DEMO: [&str; 5] = ["demo", "--tools", "read_note", "--format", "json"];
const FOUND: [&str; 1] = ["path-traversal read_note proven"];

fn files_in(folder: &Path) -> Vec<std::path::PathBuf> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

#[test]
fn two_audits_share_an_empty_cache_and_a_third_survives_its_corruption() {
    let project = Project::new();
    let cache = project.path("cache");
    let start = || {
        project
            .command(DEMO)
            .env("MCP_ASSAY_CACHE_DIR", &cache)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let findings = |child: std::process::Child| {
        serious_findings(&Run::from(child.wait_with_output().unwrap()).report())
    };
    for child in [start(), start()] {
        assert_eq!(findings(child), FOUND);
    }

    let mut entries = files_in(&cache);
    entries.retain(|path| path.metadata().unwrap().len() > 0);
    assert!(entries.len() > 1);
    for (number, path) in entries.iter().enumerate() {
        let mut bytes = fs::read(path).unwrap();
        let middle = bytes.len() / 2;
        if number % 2 == 0 {
            bytes.truncate(middle)
        } else {
            bytes[middle / 2..middle].fill(0xCC)
        }
        fs::write(path, bytes).unwrap();
    }
    assert_eq!(findings(start()), FOUND);
}

#[test]
fn a_closed_stdout_costs_no_report_file() {
    let project = Project::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run: Run = project
        .command(DEMO)
        .args(["-o", "report.json", "--ci"])
        .stdout(writer)
        .output()
        .unwrap()
        .into();
    assert!(run.code == Some(1) && !run.stderr.contains("panicked"), "{run:#?}");
    assert!(fs::read_to_string(project.path("report.json")).unwrap().contains("path-traversal"));
}

#[test]
fn an_unwritable_report_path_is_found_before_the_audit_starts() {
    let project = Project::new();
    project.write("file", "");
    // Had the audit started, the missing server would be the error.
    let run = project.run(["run", "-o", "file/report.json", "missing.wasm"]);
    run.assert_refused(&["file/report.json"]);
    assert!(!run.stderr.contains("missing.wasm"), "{run:#?}");
}

#[test]
fn a_report_that_meets_a_full_disk_is_an_error_and_is_kept_elsewhere() {
    let project = Project::new();
    let args = ["demo", "--tools", "read_note", "-o", "/dev/full"];
    fs::create_dir(project.path("tmp")).unwrap();
    let run: Run =
        project.command(args).env("TMPDIR", project.path("tmp")).output().unwrap().into();
    run.assert_refused(&["/dev/full", "No space left"]);
    assert!(run.stdout.contains("path-traversal"));
    let [rescued] = &files_in(&project.path("tmp"))[..] else { panic!("{run:#?}") };
    assert!(run.stderr.contains(rescued.to_str().unwrap()));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_full_disk_under_the_cache_is_survived_and_one_under_the_scratch_folder_is_named() {
    let project = Project::new();
    let small = project.path("small").display().to_string();
    fs::create_dir(&small).unwrap();
    let with_small = |variable: &str| -> Run {
        let mut command = project.command([
            "run",
            "--tools",
            "read_note",
            "--format",
            "json",
            "--mount",
            "notes::/srv/notes:rw",
        ]);
        command.arg(repo("sandbox/wasi/demo.wasm")).env(variable, &small);
        wrapped(&["bwrap", "--dev-bind", "/", "/", "--size", "4096", "--tmpfs", &small], &command)
            .output()
            .unwrap()
            .into()
    };
    project.write("notes/first.txt", "A note\n");
    assert_eq!(serious_findings(&with_small("MCP_ASSAY_CACHE_DIR").report()), FOUND);
    with_small("TMPDIR").assert_refused(&["No space left", "TMPDIR"]);
}
