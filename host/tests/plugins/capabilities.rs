//! What a grant allows, and what happens without it.

use std::sync::{Arc, Mutex};

use mcp_assay_plugins::{
    AuditView, ModelAnswer, ModelView, PluginOptions, PluginSet, Prompt, Services, with_manifest,
};
use mcp_assay_types::{Capability, Layout, Omission, Surface};
use serde_json::{Value, json};

use super::{assert_has, audit, component, findings, gaps, project_with, run, web::Web};
use crate::support::{Project, Run};

/// Scans the folder `code`, and gives the outcome of each errand.
fn errands(project: &Project, flags: &str, errands: &[&str]) -> (Vec<String>, Run) {
    project.write("code/server.py", "print(1)");
    project.write("errands.yaml", json!({ "do": errands }).to_string());
    let line = "scan code --format json --plugin errands.wasm --plugin-config errands=errands.yaml \
                --grant errands:log --grant errands:package --grant errands:storage \
                --grant errands:http=a.test";
    let run = run(project, &format!("{line} {flags}"));
    let report = run.report();
    let outcomes = findings(&report, "errands/outcome").into_iter();
    (outcomes.map(|finding| finding["message"].as_str().unwrap().into()).collect(), run)
}

#[test]
fn an_ungranted_capability_is_refused_with_the_flag_that_grants_it() {
    let project = project_with("errands");
    let run = audit(&project, "--plugin errands.wasm --grant errands:log");
    run.assert_refused(&[
        "--grant errands:package",
        "--grant errands:http=HOST",
        "--grant errands:storage=16384",
        "could leak",
    ]);
    assert!(run.stdout.is_empty() && !run.stderr.contains("errands:log"));
}

#[test]
fn a_slip_in_a_flag_is_refused() {
    let project = project_with("tour");
    for (flags, words) in [
        ("--plugin tour.wasm --grant tour:log", "does not ask for `log`"),
        ("--plugin tour.wasm --grant tuor:log", "no plugin is named `tuor`"),
        ("--plugin tour.wasm --grant log", "PLUGIN:CAPABILITY"),
        ("--plugin tour.wasm --plugin-config tour", "PLUGIN:KEY=VALUE"),
        ("--plugin tour.wasm --plugin tour.wasm", "two plugins are named tour"),
        ("--disable-plugin nobody", "no plugin is named `nobody`"),
        ("--plugin absent.wasm", "cannot read the plugin absent.wasm"),
    ] {
        audit(&project, flags).assert_refused(&[words]);
    }
}

#[test]
fn a_file_that_is_no_plugin_is_refused() {
    let project = Project::new();
    for (bytes, words) in [
        (b"print(1)".to_vec(), "not a plugin"),
        (wat::parse_str("(module)").unwrap(), "wasm32-wasip2"),
        (wat::parse_str("(component)").unwrap(), "no generator, judge, scanner or reporter"),
    ] {
        project.write("file.wasm", bytes);
        audit(&project, "--plugin file.wasm").assert_refused(&["file.wasm", words]);
    }
}

#[test]
fn the_private_folder_lasts_and_has_a_quota() {
    let project = project_with("errands");
    let large = format!("write large {}", "x".repeat(9000));
    let (outcomes, _) = errands(&project, "", &["read a/b", "write a/b 1", &large]);
    assert_eq!(outcomes, ["absent", "done", "error: the quota of 16384 bytes is used up"]);
    let later = ["read a/b", &large, "remove a/b", "paths"];
    let (outcomes, _) = errands(&project, "--grant errands:storage=99999", &later);
    assert_eq!(outcomes, ["1", "done", "done", "large"]);
}

#[test]
fn the_package_is_readable_and_nothing_beside_it() {
    let asked = ["files", "source server.py", "source ../errands.yaml"];
    let (outcomes, _) = errands(&project_with("errands"), "", &asked);
    assert_eq!(outcomes[..2], ["server.py", "print(1)"]);
    assert!(outcomes[2].starts_with("error: "), "{outcomes:?}");
}

#[test]
fn a_granted_host_is_reached_and_the_risk_is_pointed_out() {
    let web = Web::plain(b"hello");
    let (grant, get) = ("--grant errands:http", format!("get http://{}/to//page", web.host));
    let (outcomes, run) =
        errands(&project_with("errands"), &format!("{grant}={}", web.host), &[&get, "log hi"]);
    assert_eq!(outcomes, ["200 hello", "done"]);
    assert_eq!(gaps(&run.report()), [""; 0]);
    assert_has(&run.report()["notices"].to_string(), &["errands", "could leak"]);
    assert_has(&run.stderr, &["[errands] hi\n"]);
}

/// An audit that only keeps its gaps, and a model whose answers cost 400 tokens.
#[derive(Default)]
struct Stand {
    surface: Arc<Surface>,
    gaps: Mutex<Vec<Omission>>,
}

impl AuditView for Stand {
    fn surface(&self) -> Arc<Surface> {
        self.surface.clone()
    }
    fn layout(&self) -> Arc<Layout> {
        Arc::default()
    }
    fn settings(&self) -> Value {
        json!({})
    }
    fn facts(&self, _: &str) -> Vec<(String, Value)> {
        Vec::new()
    }
    fn gap(&self, omission: Omission) {
        self.gaps.lock().unwrap().push(omission);
    }
    fn not_checked(&self, _: Omission) {}
    fn add_capability(&self, _: Capability) {}
}

#[async_trait::async_trait]
impl ModelView for Stand {
    async fn ask(&self, prompt: Prompt) -> ModelAnswer {
        ModelAnswer { value: Ok(prompt.user.into()), tokens: 400 }
    }
}

#[tokio::test]
async fn the_token_budget_holds_across_the_instances_of_one_audit() {
    let manifest =
        r#"{"manifest_version":1,"name":"asker","version":"1","capabilities":["model=850"]}"#;
    let project = Project::new();
    let mut options = PluginOptions::default();
    let bytes = with_manifest(component("errands"), manifest.as_bytes()).unwrap();
    options.files.push(project.write("asker.wasm", bytes));
    options.grants.push(("asker".into(), "model".parse().unwrap()));
    options.config.insert("asker".into(), json!({ "do": ["ask why"] }));
    options.cache_dir = None;
    let plugins = PluginSet::load(&options).unwrap();
    let asker = plugins.plugins().last().unwrap();
    assert_has(&plugins.left_out(false)[0].reason, &["asker needs a model"]);
    assert_eq!(plugins.left_out(true), []);

    // Each instance of one audit has its own view, and all share the model.
    let model = Arc::new(Stand::default());
    let (mut answers, mut reasons) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        let instance = Arc::new(Stand { surface: model.surface.clone(), ..Stand::default() });
        let services =
            Services { audit: instance.clone(), package: None, model: Some(model.clone()) };
        answers.push(asker.session(services).scan().await.unwrap().remove(0).message);
        reasons.extend(instance.gaps.lock().unwrap().iter().map(|gap| gap.reason.clone()));
    }
    assert_eq!(answers[..2], ["\"why\"", "\"why\""]);
    assert_has(&answers[2], &["budget is spent"]);
    assert_has(
        &reasons.concat(),
        &["The plugin asker", "850 tokens", "--grant asker:model=TOKENS"],
    );
}
