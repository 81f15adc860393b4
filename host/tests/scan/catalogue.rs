//! `docs/checks.md` against the manifests of the built-in plugins.

use std::fs;

use serde_json::Value;

use crate::support::repo;

#[test]
fn every_check_has_a_section_with_its_ids() {
    let page = fs::read_to_string(repo("docs/checks.md")).unwrap();
    let plugins = fs::read_dir(repo("guest-plugins/builtin")).unwrap().flatten();
    let manifests = plugins.filter_map(|plugin| fs::read(plugin.path().join("plugin.json")).ok());
    let checks = manifests
        .flat_map(|bytes| {
            serde_json::from_slice::<Value>(&bytes).unwrap()["checks"].as_array().cloned()
        })
        .flatten();
    let mut count = 0;
    for check in checks {
        let heading = format!("{}\n", check["id"].as_str().unwrap());
        let section = page.split("\n### ").find(|section| section.starts_with(&heading));
        let section =
            section.unwrap_or_else(|| panic!("docs/checks.md needs a section ### {heading}"));
        let ids = ["owasp", "cwe"].into_iter().filter_map(|key| check[key].as_str());
        for part in ids.chain(["**Shown by**", "**Fix**"]) {
            assert!(section.contains(part), "no {part} under {heading}");
        }
        count += 1;
    }
    assert!(count > 20);
}
