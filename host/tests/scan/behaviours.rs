//! Source that does what an honest server has no need of.

use super::kit::{rows, scan};
use crate::support::Project;

#[test]
fn each_hostile_sample_is_found_and_no_twin_is() {
    let mut wrong = Vec::new();
    for sample in include_str!("behaviours.txt").split("\n=== ").skip(1) {
        let (heading, text) = sample.split_once('\n').unwrap();
        let (name, expected) = heading.split_once(' ').unwrap_or((heading, ""));
        let project = Project::new();
        project.write(&format!("a/{name}"), text);
        let rows = rows(&scan(&project, &["a"]), &["/check", "/technique", "/severity"]);
        let grave = rows.iter().filter(|row| !row.ends_with(" low"));
        let found = grave.filter_map(|row| row.strip_prefix("malicious-code ")?.split(' ').next());
        let found = Vec::from_iter(found).join(" ");
        wrong.extend((found != expected).then(|| format!("`{found}` in {sample}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
