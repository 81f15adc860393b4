//! Python's requirements: one of them, a `requirements.txt`, and those in a release's metadata.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use mcp_assay_files::parse_requirement;

use super::{File, Listed, is_development};
use crate::{
    dependencies::{Dependency, PYPI},
    identity::as_listed,
};

/// How many files one list may include.
const MAX_INCLUDES: usize = 100;

/// A PEP 508 requirement, such as `name[extra]==1.0 ; marker`, or pip's bare address. `None` for an
/// option, or a folder of the project.
pub fn requirement(line: &str) -> Option<Dependency> {
    let line = line.trim().split([';', '#', '\\']).next()?;
    if line.starts_with('-') {
        return None;
    }
    // pip's options, such as `--hash`, may follow.
    let words = line.split_whitespace().take_while(|word| !word.starts_with("--"));
    let line = Vec::from_iter(words).join(" ");
    let is_address = line.contains("://") && !line.contains("file://");
    let outside =
        |name: &str| Dependency { outside_registry: true, ..Dependency::new(PYPI, name, None) };
    match parse_requirement(&line) {
        Ok(found) if is_address => Some(outside(&found.name)),
        Ok(found) if found.reference.is_some() => None,
        Ok(found) => Some(Dependency::new(PYPI, &found.name, found.version.as_deref())),
        Err(_) if is_address => {
            line.trim_end_matches('/').rsplit('/').next()?.split(['@', '?']).next().map(outside)
        }
        Err(_) => None,
    }
}

/// A list, with those that it includes by `-r`.
pub fn list(file: &File) -> Listed {
    let mut pending = vec![(file.path.to_owned(), file.text.to_owned())];
    let (mut listed, mut seen) = (Vec::new(), BTreeSet::from([file.path.to_owned()]));
    let dev = is_development(&file.path[file.folder().len()..]);
    while let Some((path, text)) = pending.pop() {
        for (line, number) in logical_lines(&text) {
            let value = |options: [&str; 2]| {
                let value = options.iter().find_map(|option| line.strip_prefix(option))?;
                value.trim_start_matches('=').split_whitespace().next()
            };
            if let Some(name) = value(["--requirement", "-r"]) {
                let included = as_listed(&format!("{path}/../{name}")).unwrap_or_default();
                if seen.insert(included.clone()) {
                    ensure!(seen.len() <= MAX_INCLUDES, "it includes over {MAX_INCLUDES} files");
                    let text = (file.tree.text(&included)).with_context(|| {
                        format!("line {number} includes a file that is not there")
                    })?;
                    pending.push((included, text));
                }
            } else if let Some(found) = requirement(value(["--editable", "-e"]).unwrap_or(&line)) {
                let found = if found.version.is_some() { found } else { found.declared() };
                listed.push(Dependency {
                    dev,
                    file: Some(path.clone()),
                    line: Some(number),
                    ..found
                });
            }
        }
    }
    Ok(listed)
}

/// Lines joined where one ends with a backslash, each with the number of its first.
fn logical_lines(text: &str) -> Vec<(String, u32)> {
    let (mut lines, mut goes_on) = (Vec::<(String, u32)>::new(), false);
    for (line, number) in text.lines().zip(1..) {
        let content = line.strip_suffix('\\').unwrap_or(line);
        match lines.last_mut() {
            Some((last, _)) if goes_on => last.push_str(content),
            _ => lines.push((content.trim_start().to_owned(), number)),
        }
        goes_on = line.ends_with('\\') && !line.trim_start().starts_with('#');
    }
    lines
}

pub fn metadata(file: &File) -> Listed {
    let headers = file.text.lines().take_while(|line| !line.is_empty());
    let needed = headers
        .filter_map(|line| line.split_once(':'))
        .filter(|(key, value)| key.eq_ignore_ascii_case("Requires-Dist") && !needs_extra(value));
    Ok(needed.filter_map(|(_, value)| requirement(value)).map(Dependency::declared).collect())
}

/// Whether it is installed only with an extra: each alternative of its marker asks for one.
fn needs_extra(requirement: &str) -> bool {
    let marker = requirement.split_once(';').map_or("", |(_, marker)| marker);
    let mut depth = 0;
    let outside_brackets = marker.chars().filter(|c| {
        depth += i64::from(*c == '(') - i64::from(*c == ')');
        depth == 0
    });
    String::from_iter(outside_brackets).split(" or ").all(|part| part.contains("extra =="))
}
