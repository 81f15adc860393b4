use serde_json::json;

use super::{proven, run};
use crate::support::Project;

const GIVEN: &str = "\
openapi: 3.1.0
paths:
  /crates/{id}:
    get:
      responses:
        200:
          content:
            application/json:
              schema: {type: object, required: [seal], properties: {seal: {enum: [k7Qz]}}}
";

fn audit(file: &str, source: &str, sink: &str) {
    let (project, elsewhere) = (Project::new(), Project::new());
    let seal = json!({"type": "object", "properties": {"seal": {"enum": ["k7Qz"]}}});
    let paths = json!({"/barrels/{id}": {"get": {"responses": {"200": {"schema": seal}}}}});
    project.write("api.json", json!({"swagger": "2.0", "paths": paths}).to_string());
    let line = format!("run --openapi {}", elsewhere.write("api.yaml", GIVEN).display());

    let report = run(&project, &line, file, source).report();

    let expected = ["behind_bundled", "behind_given", "behind_literal"];
    assert_eq!(proven(&report, "command-injection"), expected);

    let entries = report["not_checked"].as_array().unwrap().iter();
    let [unreached] = &Vec::from_iter(entries.filter(|it| it["kind"] == "sink-unreached"))[..]
    else {
        panic!("{:#}", report["not_checked"])
    };
    let line = 1 + source.lines().position(|line| line.contains(sink)).unwrap();
    let start = format!("{file}:{line} may pass `label` to a program");
    assert_eq!(unreached["tool"], "out_of_reach");
    assert!(unreached["reason"].as_str().unwrap().starts_with(&start), "{unreached}");
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn python_flaws_behind_described_values_are_found_and_an_unreached_sink_is_listed() {
    audit("server.py", include_str!("source.py"), "getoutput(");
}

#[test]
#[ignore = "needs bubblewrap and node"]
fn node_flaws_behind_described_values_are_found_and_an_unreached_sink_is_listed() {
    audit("server.cjs", include_str!("source.cjs"), "execSync(");
}

#[test]
fn a_bad_description_is_refused_before_anything_starts() {
    let project = Project::new();
    project.write("notes.yaml", "title: Notes\n");
    let refusal = |line: &str| project.run(line.split(' '));
    refusal("run --openapi gone.yaml -- server").assert_refused(&["cannot read gone.yaml"]);
    refusal("run --openapi notes.yaml -- server").assert_refused(&["notes.yaml", "OpenAPI 3"]);

    project.write(".mcp-assay.yml", "openapi: [notes.yaml]\n");
    refusal("run -- server").assert_refused(&["cannot set `openapi`", "--config"]);
    refusal("run --config .mcp-assay.yml -- server").assert_refused(&["notes.yaml", "OpenAPI 3"]);
}
