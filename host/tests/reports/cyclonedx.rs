//! CycloneDX, against the schema of its own library.

use serde_json::{Value, json};

use super::{assert_valid, project_with, render, saved_report, tool};
use crate::support::Project;

fn assert_meets_the_schema(bom: &Value) {
    let schema = std::fs::read_to_string(tool("cyclonedx.schema.json")).unwrap();
    // It refers to two more files, for licences and signatures, which no report has.
    let others =
        ["spdx.SNAPSHOT.schema.json", "jsf-0.82.SNAPSHOT.schema.json#/definitions/signature"];
    assert_valid(&others.iter().fold(schema, |schema, other| schema.replace(other, "#")), bom);

    let listed =
        ["components", "services"].into_iter().flat_map(|key| bom[key].as_array().unwrap());
    let known: Vec<_> =
        listed.chain([&bom["metadata"]["component"]]).map(|it| &it["bom-ref"]).collect();
    for vulnerability in bom["vulnerabilities"].as_array().unwrap() {
        assert!(known.contains(&&vulnerability["affects"][0]["ref"]), "{vulnerability:#}");
    }
}

fn column(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|it| it.pointer(pointer).cloned()).collect()
}

#[test]
#[ignore = "needs the CycloneDX schema"]
fn each_finding_of_a_stored_report_is_a_vulnerability() {
    let mut report = saved_report();
    report["findings"][0]["ignored"] = json!("It is a test server.");
    let bom = render(&project_with(&report), &["--format", "cyclonedx"]).report();
    assert_meets_the_schema(&bom);
    let found = &bom["vulnerabilities"];
    assert_eq!(column(found, "/ratings/0/severity"), column(&report["findings"], "/severity"));
    assert_eq!(found[0]["analysis"]["detail"], "It is a test server.");
    assert!(column(&bom["services"], "/name").as_array().unwrap().contains(&json!("search_notes")));
}

#[test]
#[ignore = "needs the CycloneDX schema"]
fn an_advisory_affects_its_dependency() {
    let project = Project::new();
    project.write("a/index.js", "serve();");
    project.write("a/package.json", r#"{"name": "@acme/notes", "version": "1.0.0"}"#);
    let packages = json!({
        "node_modules/@acme/store": {"version": "2.0.0"},
        "node_modules/checker": {"version": "3.0.0", "dev": true},
        "node_modules/tester": {"version": "4.0.0", "dev": true},
    });
    project.write(
        "a/package-lock.json",
        json!({"lockfileVersion": 3, "packages": packages}).to_string(),
    );
    let affected =
        json!([{"package": {"ecosystem": "npm", "name": "checker"}, "versions": ["3.0.0"]}]);
    let advisory = json!({"id": "TEST-1", "aliases": ["TEST-2"], "affected": affected});
    project.write("osv/TEST-1.json", advisory.to_string());

    let bom = project.run(["scan", "a", "--osv-db", "osv", "--format", "cyclonedx"]).report();
    assert_meets_the_schema(&bom);
    assert_eq!(bom["metadata"]["component"]["purl"], "pkg:npm/%40acme/notes@1.0.0");
    let rows = ["/name", "/version", "/scope"].map(|key| column(&bom["components"], key));
    let expected =
        json!([["@acme/store", "checker"], ["2.0.0", "3.0.0"], ["required", "excluded"]]);
    assert_eq!(json!(rows), expected);
    let found = bom["vulnerabilities"].as_array().unwrap().iter().find(|it| it["id"] == "TEST-1");
    assert_eq!(found.unwrap()["affects"], json!([{"ref": "pkg:npm/checker@3.0.0"}]));
}
