//! The dependency groups that `uv run` installs with a project.

use serde_json::Value;

use super::{command::Run, project::strings};
use crate::local::python::normal_name;

/// Each requirement of the chosen groups and of those that they include, with its group.
pub fn requirements<'a>(manifest: &'a Value, run: &'a Run) -> Vec<(&'a str, &'a str)> {
    let (groups, settings) = (&manifest["dependency-groups"], &manifest["tool"]["uv"]);
    let all = || groups.as_object().into_iter().flatten();
    let mut chosen: Vec<&str> = match &settings["default-groups"] {
        named
            if run.has(&["--all-groups"])
                || named == "all" && !run.has(&["--no-default-groups"]) =>
        {
            all().map(|(name, _)| name.as_str()).chain(["dev"]).collect()
        }
        _ if run.has(&["--no-default-groups"]) => Vec::new(),
        Value::Null => vec!["dev"],
        named => strings(named).collect(),
    };
    chosen.extend(run.all(&["--group"]).map(|flag| flag.text()));
    chosen.extend(run.has(&["--dev"]).then_some("dev"));
    let mut unwanted = Vec::from_iter(run.all(&["--no-group"]).map(|it| normal_name(it.text())));
    unwanted.extend(run.has(&["--no-dev"]).then(|| "dev".into()));
    chosen.retain(|group| !unwanted.contains(&normal_name(group)));

    let (mut found, mut seen) = (Vec::new(), Vec::new());
    while let Some(group) = chosen.pop() {
        let name = normal_name(group);
        if seen.contains(&name) {
            continue;
        }
        let own = all().filter(|(it, _)| normal_name(it) == name).map(|(_, list)| list);
        for list in own.chain((name == "dev").then(|| &settings["dev-dependencies"])) {
            found.extend(strings(list).map(|text| (group, text)));
            let items = list.as_array().into_iter().flatten();
            chosen.extend(items.filter_map(|item| item["include-group"].as_str()));
        }
        seen.push(name);
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_default_groups_come_unless_they_are_refused() {
        let groups = json!({
            "dev": ["a", {"include-group": "the-tests"}],
            "The_Tests": ["b", {"include-group": "dev"}],
            "docs": ["c"],
        });
        for (options, settings, expected) in [
            ("", json!({}), "ab"),
            ("", json!({"dev-dependencies": ["d"]}), "abd"),
            ("", json!({"default-groups": ["docs"]}), "c"),
            ("", json!({"default-groups": "all"}), "abc"),
            ("--no-dev", json!({}), ""),
            ("--no-default-groups --group docs", json!({"default-groups": "all"}), "c"),
            ("--all-groups --no-group docs", json!({}), "ab"),
        ] {
            let words = shell_words::split(&format!("uv run {options} serve")).unwrap();
            let run = crate::pypi::parse(&words).unwrap().unwrap();
            let manifest = json!({"dependency-groups": groups, "tool": {"uv": settings}});
            let mut found =
                Vec::from_iter(requirements(&manifest, &run).into_iter().map(|it| it.1));
            found.sort_unstable();
            assert_eq!(found.concat(), expected, "{options} {settings}");
        }
    }
}
