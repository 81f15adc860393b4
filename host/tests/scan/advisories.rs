//! Dependencies against OSV. The records have OSV's format and made-up content.

use serde_json::{Value, json};

use super::kit::{answer, kinds, rows, scan, serve, zipped};
use crate::support::Project;

const EXPECTED: [&str; 3] = [
    "left-hand GHSA-aaaa-aaaa-aaaa critical",
    "left-hand GHSA-bbbb-bbbb-bbbb medium",
    "sly-colours MAL-2026-1 critical",
];
const FIELDS: [&str; 2] = ["/subject", "/severity"];

fn records() -> Vec<Value> {
    let record = |id: &str, name: &str, events: Value, mut more: Value| {
        more["schema_version"] = json!("1.7.0");
        (more["id"], more["modified"]) = (json!(id), json!("2026-01-01T00:00:00Z"));
        more["affected"] = json!([{
            "package": {"ecosystem": "npm", "name": name, "purl": format!("pkg:npm/{name}")},
            "ranges": [{"type": "SEMVER", "events": events}],
        }]);
        more
    };
    let until = |version| json!([{"introduced": "0"}, {"fixed": version}]);
    let vector =
        json!([{"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"}]);
    vec![
        record(
            "GHSA-aaaa-aaaa-aaaa",
            "left-hand",
            until("1.10.0"),
            json!({"summary": "Injection", "severity": vector}),
        ),
        record(
            "GHSA-bbbb-bbbb-bbbb",
            "left-hand",
            until("1.9.1"),
            json!({"database_specific": {"severity": "MODERATE"}}),
        ),
        record("GHSA-cccc-cccc-cccc", "left-hand", until("1.9.0"), json!({})),
        record(
            "GHSA-dddd-dddd-dddd",
            "left-hand",
            until("3.0.0"),
            json!({"withdrawn": "2026-01-02T00:00:00Z"}),
        ),
        record(
            "MAL-2026-1",
            "sly-colours",
            json!([{"introduced": "0"}]),
            json!({"summary": "Malicious code in sly-colours (npm)"}),
        ),
    ]
}

/// One dependency is in the lock file, and one is only installed.
fn server(locked: &str, installed: &str) -> Project {
    let project = Project::new();
    project.write("a/package.json", r#"{"name": "notes", "version": "1.0.0", "private": true}"#);
    project.write("a/index.js", "serve();");
    let lock =
        json!({"lockfileVersion": 3, "packages": {"node_modules/left-hand": {"version": locked}}});
    project.write("a/package-lock.json", serde_json::to_string_pretty(&lock).unwrap());
    project.write(
        &format!("a/node_modules/{installed}/package.json"),
        json!({"name": installed, "version": "0.1.0"}).to_string(),
    );
    project
}

#[test]
fn an_offline_copy_finds_malware_and_advisories_and_spares_the_fixed_version() {
    let (flawed, twin) = (server("1.9.0", "sly-colours"), server("1.10.0", "shy-colours"));
    let files: Vec<_> = records()
        .iter()
        .map(|it| (format!("{}.json", it["id"].as_str().unwrap()), it.to_string()))
        .collect();
    flawed.write(
        "all.zip",
        zipped(&Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text)))),
    );
    files.iter().for_each(|(name, text)| drop(twin.write(&format!("records/{name}"), text)));

    let report = scan(&flawed, &["a", "--osv-db", "all.zip"]);
    assert_eq!(rows(&report, &FIELDS), EXPECTED);
    assert!(
        rows(&report, &["/location/file", "/remedy"])
            .contains(&"package-lock.json Upgrade left-hand to 1.10.0 or later.".into())
    );
    assert_eq!(
        (&report["risk"], answer(&report, "no-known-malware")),
        (&json!("critical"), "failed")
    );

    let report = scan(&twin, &["a", "--osv-db", "records"]);
    assert_eq!((&report["findings"], answer(&report, "no-known-malware")), (&json!([]), "passed"));
}

#[test]
fn the_api_is_retried_and_read_to_its_last_page() {
    let mut failures = vec![503, 429];
    let url = serve(move |path, body| {
        let page = |query: &Value| match (
            query["package"]["name"].as_str().unwrap(),
            query["page_token"].as_str(),
        ) {
            ("left-hand", None) => {
                json!({"vulns": [{"id": "GHSA-aaaa-aaaa-aaaa"}], "next_page_token": "2"})
            }
            ("left-hand", Some("2")) => json!({"vulns": [{"id": "GHSA-bbbb-bbbb-bbbb"}]}),
            ("sly-colours", _) => json!({"vulns": [{"id": "MAL-2026-1"}]}),
            (other, _) => panic!("the name of the private package {other} was sent out"),
        };
        match (failures.pop(), path.strip_prefix("/v1/vulns/")) {
            (Some(status), _) => (status, Value::Null),
            (None, Some(id)) => (200, records().into_iter().find(|it| it["id"] == id).unwrap()),
            (None, None) => (
                200,
                json!({"results": Vec::from_iter(body["queries"].as_array().unwrap().iter().map(page))}),
            ),
        }
    });
    let report = scan(&server("1.9.0", "sly-colours"), &["a", "--osv-url", &url]);
    assert_eq!(rows(&report, &FIELDS), EXPECTED);
    assert_eq!(report["complete"], true);
}

#[test]
fn a_look_up_that_fails_is_a_gap() {
    let project = server("1.9.0", "sly-colours");
    project.write("cut.zip", "PK");
    for flags in [["--osv-url", &serve(|_, _| (500, Value::Null))], ["--osv-db", "cut.zip"]] {
        let report = scan(&project, &["a", flags[0], flags[1]]);
        assert_eq!(kinds(&report, "gaps"), ["advisories-unavailable"]);
        assert_eq!(answer(&report, "no-known-malware"), "not-checked");
    }
    project.run(["scan", "a", "--osv-db", "missing.zip"]).assert_refused(&["missing.zip"]);
}

#[test]
fn without_a_look_up_the_summary_says_how_to_make_one() {
    let run = server("1.9.0", "sly-colours").run(["scan", "--ci", "a"]);
    assert_eq!(run.code, Some(0));
    assert!(run.stdout.contains("malware") && run.stdout.contains("--osv"), "{run:#?}");
}

#[test]
fn each_document_of_a_pnpm_lock_is_looked_up_and_a_tool_for_development_is_rated_low() {
    let project = Project::new();
    project.write("a/index.js", "serve();");
    project.write("osv/a.json", records()[0].to_string());
    for (section, severity) in [("dependencies", "critical"), ("devDependencies", "low")] {
        let lock = json!({
            "importers": {".": {section: {"left-hand": {"version": "1.9.0"}}}},
            "packages": {"left-hand@1.9.0": {}}, "snapshots": {"left-hand@1.9.0": {}},
        });
        project
            .write("a/pnpm-lock.yaml", format!("---\npackages:\n  pnpm@12.0.0: {{}}\n---\n{lock}"));
        assert_eq!(rows(&scan(&project, &["a", "--osv-db", "osv"]), &["/severity"]), [severity]);
    }
}

#[test]
fn dependencies_that_were_not_looked_up_keep_the_questions_open() {
    let manifest = |range| json!({"private": true, "dependencies": {"b": range}}).to_string();
    for (name, text, kind) in [
        ("package.json", manifest("1.0.0"), "unresolved-dependencies"),
        ("package.json", manifest("git+https://git.example/b"), "outside-registry"),
        ("bun.lockb", String::new(), "lock-file-unsupported"),
        ("yarn.lock", "<<<<<<<".into(), "lock-file-unreadable"),
        ("node_modules/b/package.json", "{".into(), "lock-file-unreadable"),
    ] {
        let project = server("1.10.0", "shy-colours");
        project.write("osv/a.json", records()[0].to_string());
        project.write(&format!("a/{name}"), text);
        let report = scan(&project, &["a", "--osv-db", "osv"]);
        let named = [kinds(&report, "gaps"), kinds(&report, "not_checked")].concat();
        assert!(named.contains(&kind.into()), "{kind}: {named:?}");
        let answers = ["no-known-malware", "no-known-advisories"].map(|id| answer(&report, id));
        assert_eq!(answers, ["not-checked"; 2], "{kind}");
    }
}
