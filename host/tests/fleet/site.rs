//! The site in headless Chromium, with unknown, withheld, changed and advisory entries.

use std::{fs, process::Command};

use serde_json::{Value, json};

use super::{
    coverage::{measured, released},
    index::index,
    serve,
};
use crate::{
    reports::tool,
    support::{Project, Run, repo},
};

const MARKUP: &str = "<img src=x onerror=alert(1)>";
const ADVISORY: &str = "GHSA-0000-0000-0000";

/// A server with no flaw, of whose seven tools `worked` did.
fn clean(worked: usize, score: Option<f64>) -> Value {
    let mut report = measured(worked, "failed");
    for list in ["findings", "gaps", "penalties", "checklist"] {
        report[list] = json!([]);
    }
    (report["score"], report["complete"]) = (json!(score), json!(worked == 7));
    report["risk"] = if score.is_some() { "low" } else { "unknown" }.into();
    report
}

fn long_cause() -> String {
    format!("The server exited.\n{}The last word.", "A line of its trace.\n".repeat(150))
}

fn fleet() -> Project {
    let project = Project::new();
    let add = |id: &str, name: &str, mut report: Value| {
        report["listing"] = json!({"name": name, "description": null, "method": ""});
        project.write(&format!("out/reports/{id}.json"), report.to_string());
    };
    let (mut flawed, mut told) = (measured(7, "worked"), String::new());
    // A second tool with the first one's flaw, and enough tools for the grid to scroll.
    let mut twin = flawed["findings"][0]
        .to_string()
        .replace("search_notes", "find_tag")
        .parse::<Value>()
        .unwrap();
    twin["fingerprint"] = "00000000000000aa".into();
    flawed["findings"].as_array_mut().unwrap().insert(1, twin);
    for number in 0..60 {
        let mut extra = flawed["tools"][0].clone();
        extra["name"] = format!("tool_{number}").into();
        flawed["tools"].as_array_mut().unwrap().push(extra);
    }
    for finding in flawed["findings"].as_array().unwrap() {
        told += &format!("open {}\n", finding["fingerprint"].as_str().unwrap());
    }
    project.write("told.txt", told);
    add("open", "@shop/notes", flawed);
    add("secret", "secret", measured(7, "worked"));

    let mut changed = clean(7, Some(10.0));
    (changed["target"]["version"], changed["target"]["ecosystem"]) =
        ("2.0.0".into(), "PyPI".into());
    changed["target"]["published_at"] = "2001-01-01T00:00:00Z".into();
    add("changed", "uvx tides", changed);
    project.write("out/previous/changed.json", released().to_string());

    let mut advised = clean(5, Some(9.0));
    let mut finding = released()["findings"][4].take();
    (finding["check"], finding["confidence"]) = ("vulnerable-dependency".into(), "likely".into());
    finding["severity"] = "medium".into();
    finding["evidence"][0]["extra"] = json!({"advisories": [ADVISORY]});
    advised["findings"] = json!([finding]);
    add("advised", "advised", advised);
    add("barely", "barely", clean(2, None));

    let mut failed = clean(0, None);
    (failed["coverage"], failed["tools"], failed["cases"]) = (Value::Null, json!([]), json!([]));
    failed["gaps"] = json!([{"fingerprint": "0", "kind": "not-audited", "reason": long_cause()}]);
    add("failed", MARKUP, failed);

    let mut filler = clean(7, Some(9.5));
    (filler["cases"], filler["tools"]) = (json!([]), json!([]));
    (0..120).for_each(|number| {
        add(&format!("filler-{number}"), &format!("filler-{number:03}"), filler.clone())
    });
    project
}

#[test]
#[ignore = "needs Chromium, node and .ci/setup/reports.sh"]
fn a_reader_finds_a_server_its_evidence_and_its_badge_and_comes_back() {
    let project = fleet();
    index(&project, &["--withhold-evidence", "--disclosed", "told.txt"]);
    let site = project.path("out/site");
    let address = serve(move |path| {
        let name = path.split('?').next()?.trim_start_matches('/').replace("%20", " ");
        let kinds = [
            (".js", "text/javascript"),
            (".css", "text/css"),
            (".svg", "image/svg+xml"),
            ("", "text/html"),
        ];
        Some((
            kinds.iter().find(|(end, _)| name.ends_with(end))?.1,
            fs::read(site.join(name)).ok()?,
        ))
    });
    let mut node = Command::new("node");
    node.arg(repo("host/tests/fleet/visit.cjs"))
        .arg(&address)
        .env("NODE_PATH", tool("node_modules"));
    let seen = Run::from(node.output().unwrap()).report();
    assert_eq!(seen["errors"], json!([]));

    let lists = json!({
        "risk=critical": ["@shop/notes", "secret"],
        "sort=best&severity=low": ["advised", "@shop/notes", "secret"],
        "status=changed&days=7": [],
        "status=withheld&cves=unchecked": ["secret"],
        "q=TRAVERSAL&severity=medium": ["@shop/notes", "secret"],
        "q=tides@2.0.0": ["uvx tides"],
        "q=tides@3": [],
        "q=pypi": ["uvx tides"],
        "status=unknown": [MARKUP, "barely"],
        "status=withheld": ["secret"],
        "status=changed": ["uvx tides"],
        "coverage=most": ["advised"],
        "coverage=few": ["barely"],
        "coverage=none": [MARKUP],
        "cves=some": ["advised"],
    });
    assert_eq!(seen["lists"], lists);
    let unknown = seen["unknownRows"].as_str().unwrap();
    assert!(
        unknown.contains("Held up by: <b>No account</b>") && unknown.contains(&long_cause()),
        "{unknown}"
    );
    assert!(seen["failedPage"].as_str().unwrap().contains("The last word."));
    assert!(!seen["withheldPage"].as_str().unwrap().contains("search_notes"));

    assert!(
        seen["left"]["top"].as_f64().unwrap() > 1000.0 && seen["left"]["rows"] == 120,
        "{seen:#}"
    );
    assert_eq!([&seen["backByLink"], &seen["backByBrowser"]], [&seen["left"]; 2]);

    let markdown = format!(
        "[![mcp-assay audit]({address}/badges/@shop/notes.svg)]({address}/servers/open.html)"
    );
    assert_eq!(seen["badge"], json!({"loaded": true, "markdown": markdown}));
    for view in seen["views"].as_array().unwrap() {
        assert!(view["call"].as_str().unwrap().contains("find_tag {"), "{view:#}");
        assert!(view["decisive"][0].as_str().unwrap().contains("marker"), "{view:#}");
        assert!(view["term"].as_str().unwrap().contains("harmless call"), "{view:#}");
        for fact in ["callInView", "noiseFolded", "headingsStay"] {
            assert_eq!(view[fact], true, "{fact} in {view:#}");
        }
        assert_eq!(view["overflow"], json!([0, 0]));
    }
}

#[test]
fn a_badge_is_at_its_servers_name_and_goes_with_it() {
    let project = Project::new();
    for (id, name) in [("a", "org.example/notes"), ("b", "../index")] {
        let mut report = released();
        report["listing"] = json!({"name": name, "description": null, "method": ""});
        project.write(&format!("out/reports/{id}.json"), report.to_string());
    }
    let rows = index(&project, &[]);
    assert_eq!(rows["../index"]["badge"], "servers/b.svg");
    let badge = project.path("out/site/badges/org.example/notes.svg");
    assert_eq!(
        fs::read(&badge).unwrap(),
        fs::read(project.path("out/site/servers/a.svg")).unwrap()
    );

    fs::remove_file(project.path("out/reports/a.json")).unwrap();
    let foreign = project.write("out/site/badges/build.svg", "<svg/>");
    index(&project, &[]);
    assert!(!badge.exists() && foreign.exists());
}
