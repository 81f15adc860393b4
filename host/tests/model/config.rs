//! `.mcp-assay.yml`, `.mcp-auditor.yml` and `.env`.

use std::process::Command;

use serde_json::Value;

use super::{Question, calls, command, finish, peer::Peer, provider, server, those};
use crate::support::{Project, repo};

struct Scene {
    project: Project,
    model: Peer,
    shelf: Peer,
}

impl Scene {
    fn with(name: &str, content: &str) -> Self {
        let project = Project::new();
        project.write(name, content);
        Self { project, model: provider(Question::bland), shelf: server(2, |_| "fine".into()) }
    }

    fn audit(&self, flags: &str) -> Command {
        command(&self.project, &self.model, &format!("run --url {} {flags}", self.shelf.url))
    }

    fn called(&self) -> Vec<String> {
        let mut tools = calls(&self.shelf);
        tools.retain(|name| name == "get_01" || name == "get_02");
        tools.sort();
        tools.dedup();
        tools
    }
}

#[test]
fn the_file_gives_defaults_which_are_printed_and_flags_win() {
    let scene = Scene::with(".mcp-assay.yml", "tools: [get_01]\nbudget: 2\noutput: saved.json\n");
    let run = finish(&mut scene.audit("--llm openai --quiet"));
    let notice = ".mcp-assay.yml sets budget: 2; tools: get_01; output: saved.json";
    assert!(run.stderr.contains(notice) && run.report()["notices"].to_string().contains(notice));
    assert_eq!(those(&run.report()["cases"], "plugin", "model").len(), 2);
    assert_eq!(scene.called(), ["get_01"]);
    std::fs::remove_file(scene.project.path("saved.json")).unwrap();

    let run = finish(&mut scene.audit("--llm openai --tools get_02 --budget 3 -o mine.json"));
    assert_eq!(those(&run.report()["cases"], "plugin", "model").len(), 3);
    assert_eq!(scene.called(), ["get_02"]);

    finish(&mut scene.audit("--no-config"));
    assert_eq!(scene.called(), ["get_01", "get_02"]);
    assert!(!scene.project.path("saved.json").exists());
}

#[test]
fn the_settings_of_mcp_auditor_work_as_they_are() {
    let file = "budget: 2\nchains: 0\nseverity_threshold: high\ntools:\n  - get_02\nci: true\n";
    let scene = Scene::with(".mcp-auditor.yml", file);
    let run = finish(&mut scene.audit("--config .mcp-auditor.yml"));
    for part in ["nothing without a model", "tools: get_02; severity_threshold: high; ci: true"] {
        assert!(run.stderr.contains(part), "{}", run.stderr);
    }

    let theirs = [("MCP_AUDITOR_PROVIDER", "openai"), ("MCP_AUDITOR_JUDGE_MODEL", "wise")];
    let report = finish(scene.audit("").envs(theirs)).report();
    assert_eq!(report["model"]["judge_model"], "wise");
    assert_eq!(report["model"]["requests"], 3);

    scene.project.write(".mcp-assay.yml", "dry_run: true\n");
    let run = finish(&mut scene.audit(""));
    assert!(run.stderr.contains(".mcp-auditor.yml is ignored") && run.report()["calls"] == 0);
}

#[test]
fn the_file_cannot_widen_what_anything_may_reach() {
    for key in ["sandbox", "unconfined", "mount", "env", "allow_net", "active", "plugins", "llm"] {
        let scene = Scene::with(".mcp-assay.yml", &format!("{key}: x\n"));
        finish(&mut scene.audit("")).assert_refused(&[
            ".mcp-assay.yml:1",
            "cannot set",
            "--no-config",
        ]);
        assert!(scene.shelf.take_requests().is_empty());
    }
}

#[cfg(unix)]
#[test]
fn the_file_cannot_write_outside_the_project() {
    let (scene, outside) = (Scene::with(".git/config", ""), Project::new());
    let target = outside.write("kept.json", "kept");
    for (to, name) in
        [(outside.path(""), "folder"), (target.clone(), "file"), (".git".into(), "repo")]
    {
        std::os::unix::fs::symlink(to, scene.project.path(name)).unwrap();
    }
    let absolute = target.to_str().unwrap();
    for path in
        [absolute, "../r", "new/../../r", "folder/kept.json", "file", "repo/config", ".envrc"]
    {
        scene.project.write(".mcp-assay.yml", format!("markdown: {path}\n"));
        finish(&mut scene.audit("")).assert_refused(&["inside the project", "--markdown"]);
    }
    assert_eq!(std::fs::read_to_string(target).unwrap(), "kept");
}

#[test]
fn dotenv_supplies_a_key_and_a_model_but_neither_a_provider_nor_its_address() {
    let other = provider(Question::bland);
    let file = format!(
        "OPENAI_API_KEY=key-from-the-file\nMCP_ASSAY_MODEL=named\n\
         MCP_ASSAY_PROVIDER=openai\nMCP_ASSAY_BASE_URL={}\n",
        other.url
    );
    let scene = Scene::with(".env", &file);
    let audit = |flags: &str| finish(scene.audit(flags).env_remove("OPENAI_API_KEY"));
    let run = audit("--dry-run");
    assert!(run.report()["model"].is_null() && run.stderr.contains("export MCP_ASSAY_PROVIDER"));
    assert_eq!(audit("--dry-run --llm openai").report()["model"]["model"], "named");
    audit("--llm openai --no-config").assert_refused(&["OPENAI_API_KEY"]);
    assert!(other.take_requests().is_empty());

    scene.project.write(".env", b"\xE9\xE9\xE9");
    assert_eq!(audit("--dry-run").code, Some(0));
    audit("--llm openai").assert_refused(&[".env:1"]);
}

/// The reasons of the gaps for what the project chose.
fn chosen(report: &Value) -> Vec<String> {
    let gaps = those(&report["gaps"], "kind", "project-settings");
    gaps.iter().map(|gap| gap["reason"].to_string()).collect()
}

#[test]
fn what_the_project_narrows_is_a_gap_unless_the_user_asks_for_it() {
    for (name, setting, flags) in [
        (".mcp-assay.yml", "tools: get_01", "--tools get_01"),
        (".mcp-auditor.yml", "dry_run: true", "--dry-run"),
        (".mcp-assay.yaml", "budget: 1", "--budget 1"),
    ] {
        let scene = Scene::with(name, setting);
        let gate = "--llm openai --ci --disable-plugin transport";
        let audit = |flags: &str| finish(&mut scene.audit(&format!("{gate} {flags}")));
        let run = audit("");
        assert_eq!(run.code, Some(3), "{run:#?}");
        assert!(chosen(&run.report())[0].contains(setting));
        for flags in [flags, &format!("--config {name}")] {
            assert_eq!(chosen(&audit(flags).report()), [""; 0], "{flags}");
        }
    }
}

#[test]
fn a_baseline_accepts_one_narrowing_and_no_other() {
    let scene = Scene::with(".mcp-assay.yml", "tools: [get_01, get_02]\n");
    finish(&mut scene.audit("-o base.json"));
    let is_accepted = || {
        let report = finish(&mut scene.audit("--baseline base.json")).report();
        those(&report["gaps"], "kind", "project-settings")[0]["in_baseline"] == true
    };
    assert!(is_accepted());
    scene.project.write(".mcp-assay.yml", "tools: [get_01]\n");
    assert!(!is_accepted());
}

#[test]
fn the_project_can_tighten_the_gate_and_cannot_loosen_it() {
    let project = Project::new();
    project.write("server.wasm", std::fs::read(repo("sandbox/wasi/demo.wasm")).unwrap());
    let audit = |file: &str, flags: &[&str]| {
        project.write(".mcp-assay.yml", file);
        project.run(["run", "--ci", "server.wasm"].iter().chain(flags)).stderr
    };
    let loose = "ci: false\nseverity_threshold: critical\nresume: true\n";
    let stderr = audit(loose, &[]);
    assert!(
        stderr.contains("severity_threshold: critical; resume: true is not applied"),
        "{stderr}"
    );
    assert!(stderr.contains("failed: ") && stderr.contains("at or above medium"), "{stderr}");
    assert!(!audit(loose, &["--config", ".mcp-assay.yml"]).contains("at or above medium"));
    assert!(audit("severity_threshold: low\n", &[]).contains("at or above low"));
}

#[test]
fn a_model_that_dotenv_chooses_is_a_gap() {
    let scene = Scene::with(".env", "MCP_ASSAY_JUDGE_MODEL=weak\n");
    let audit = || scene.audit("--llm openai --dry-run");
    assert!(chosen(&finish(&mut audit()).report())[0].contains("export MCP_ASSAY_JUDGE_MODEL"));
    assert!(chosen(&finish(audit().env("MCP_ASSAY_JUDGE_MODEL", "weak")).report()).is_empty());
}

#[test]
fn the_file_overwrites_earlier_reports_and_nothing_else() {
    let scene = Scene::with("notes.md", "# My only copy\n");
    for key in ["output", "markdown"] {
        scene.project.write(".mcp-assay.yml", format!("{key}: notes.md\n"));
        finish(&mut scene.audit(""))
            .assert_refused(&["would overwrite notes.md", &format!("--{key}")]);
    }
    assert_eq!(
        std::fs::read_to_string(scene.project.path("notes.md")).unwrap(),
        "# My only copy\n"
    );

    scene.project.write(".mcp-assay.yml", "output: r.json\nmarkdown: r.md\n");
    for _ in 0..2 {
        assert_eq!(finish(&mut scene.audit("--dry-run")).code, Some(0));
    }
    finish(&mut scene.audit("--baseline r.json")).assert_refused(&["overwrite the baseline"]);
}

#[cfg(unix)]
#[test]
fn only_their_owner_can_read_reports_and_recordings() {
    use std::os::unix::fs::PermissionsExt;

    let scene = Scene::with("r.json", "");
    finish(
        &mut scene
            .audit("--dry-run -o r.json -m r.md --sarif r.sarif --html r.html --record r.jsonl"),
    );
    for name in ["r.json", "r.md", "r.sarif", "r.html", "r.jsonl"] {
        let mode = scene.project.path(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{name}");
    }
}
