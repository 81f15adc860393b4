use std::{collections::BTreeMap, fs};

use serde_json::{Value, json};

use super::{project_with, release_new_version, run_fleet};
use crate::support::Project;

/// Enough of the demo's tools for a score, and the folder that they need.
const SAFE_HALF: &str =
    "--tools read_attachment,server_settings,number_pages,draft_table --mount notes::/srv/notes:rw";
const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn audited() -> Project {
    let project = project_with(&format!(
        "--name flawed --tools read_note notes.wasm\n--name safe {SAFE_HALF} notes.wasm\n--name '{MARKUP}' missing.wasm"
    ));
    run_fleet(&project, &[], "2 audited");
    project
}

/// Builds the site, and gives its rows by name.
pub fn index(project: &Project, flags: &[&str]) -> BTreeMap<String, Value> {
    let run = project.run(["fleet", "index", "out"].iter().chain(flags));
    assert_eq!(run.code, Some(0), "{run:#?}");
    let index: Value =
        serde_json::from_slice(&fs::read(project.path("out/site/index.json")).unwrap()).unwrap();
    index["servers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (row["name"].as_str().unwrap().into(), row.clone()))
        .collect()
}

pub fn file_of(project: &Project, row: &Value, extension: &str) -> String {
    fs::read_to_string(
        project.path(&format!("out/site/servers/{}.{extension}", row["id"].as_str().unwrap())),
    )
    .unwrap()
}

#[test]
fn a_server_that_was_not_tested_is_unknown() {
    let project = audited();
    let rows = index(&project, &[]);
    let (unknown, safe) = (&rows[MARKUP], &rows["safe"]);
    assert_eq!(
        [&unknown["status"], &unknown["risk"], &unknown["score"]],
        [&json!("unknown"), &json!("unknown"), &Value::Null]
    );
    assert!(file_of(&project, unknown, "svg").contains(">unknown<"));
    assert!(!file_of(&project, unknown, "html").contains(MARKUP));
    assert!(file_of(&project, safe, "svg").contains("moderate risk, 4/8 tools worked"));
    assert_eq!(safe.get("advisories"), Some(&Value::Null), "nothing was looked up");
    assert_eq!((&unknown["findings"], &unknown["checks"]), (&Value::Null, &Value::Null));
    assert!(safe["findings"].is_object() && safe["checks"].is_array());
}

#[test]
fn evidence_is_withheld_until_the_server_is_disclosed() {
    let project = audited();
    let open = index(&project, &[]).remove("flawed").unwrap();
    assert!(file_of(&project, &open, "html").contains("read_note"));

    let withheld = index(&project, &["--withhold-evidence"]).remove("flawed").unwrap();
    let page = file_of(&project, &withheld, "html");
    assert!(
        page.contains("path-traversal") && !page.contains("read_note") && !page.contains("/srv/"),
        "{page}"
    );
    assert_eq!((&withheld["score"], &withheld["withheld"]), (&open["score"], &json!(true)));

    let disclosing = ["--withhold-evidence", "--disclosed", "told.txt"];
    fs::copy(project.path("out/withheld.txt"), project.path("told.txt")).unwrap();
    index(&project, &disclosing);
    assert!(file_of(&project, &open, "html").contains("read_note"));

    // Its author has not heard of the flaws that a later audit finds.
    project.write("list.txt", "--name flawed notes.wasm");
    run_fleet(&project, &[], "1 audited");
    assert_eq!(index(&project, &disclosing)["flawed"]["withheld"], true);
    let untold = fs::read_to_string(project.path("out/withheld.txt")).unwrap();
    assert!(untold.contains("flawed-") && !untold.contains("path-traversal read_note"), "{untold}");

    let run = |file| project.run(["fleet", "index", "out", disclosing[0], disclosing[1], file]);
    run("out/withheld.txt").assert_refused(&["a file of your own"]);
    project.write("names.txt", "# told in May\nflawed\n");
    run("names.txt").assert_refused(&["names.txt:2", "withheld.txt"]);
}

#[test]
fn a_page_names_the_server_and_not_its_command() {
    let project = project_with("--name notes --tools read_attachment notes.wasm --team skunkworks");
    run_fleet(&project, &[], "1 audited");
    let row = &index(&project, &[])["notes"];
    assert!(!(file_of(&project, row, "html") + &row.to_string()).contains("skunkworks"));
}

#[test]
fn a_new_version_shows_what_changed() {
    let project = project_with(&format!("--name notes {SAFE_HALF} notes.wasm"));
    run_fleet(&project, &[], "1 audited");
    assert_eq!(index(&project, &[])["notes"]["previous"], Value::Null);

    release_new_version(&project);
    project.write("list.txt", "--name notes --tools read_note notes.wasm");
    run_fleet(&project, &[], "1 audited");
    let row = &index(&project, &[])["notes"];
    assert!(row["previous"]["new"].as_array().unwrap().contains(&json!("path-traversal")), "{row}");
    assert!(file_of(&project, row, "html").contains("New since"));

    // A passing failure costs neither version.
    std::fs::rename(project.path("notes.wasm"), project.path("away")).unwrap();
    project.run(["fleet", "run", "list.txt", "--out", "out"]);
    std::fs::rename(project.path("away"), project.path("notes.wasm")).unwrap();
    run_fleet(&project, &[], "1 audited");
    assert_eq!(index(&project, &[])["notes"]["previous"], row["previous"]);
}

#[test]
fn another_site_is_not_overwritten() {
    let project = audited();
    project.write("www/index.html", "mine");
    project.run(["fleet", "index", "out", "--site", "www"]).assert_refused(&["another site"]);
    assert_eq!(fs::read_to_string(project.path("www/index.html")).unwrap(), "mine");
}

#[test]
fn a_site_never_holds_the_reports() {
    let project = audited();
    for site in ["out", ".", "out/reports"] {
        project.run(["fleet", "index", "out", "--site", site]).assert_refused(&["the reports"]);
    }
}
