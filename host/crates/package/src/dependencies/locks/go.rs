//! `go.mod`. It has no notion of a dependency for development.

use std::collections::BTreeMap;

use anyhow::bail;

use super::{File, Listed};
use crate::dependencies::Dependency;

pub fn module(file: &File) -> Listed {
    let (mut required, mut replaced) = (Vec::new(), BTreeMap::new());
    let mut block = None;
    for (line, number) in file.text.lines().zip(1..) {
        let words = line.split("//").next().unwrap_or(line).split_whitespace();
        let words: Vec<&str> =
            block.into_iter().chain(words.map(|it| it.trim_matches('"'))).collect();
        match words[..] {
            [directive, "("] => block = Some(directive),
            [only] if block.is_none() && only.ends_with('(') => block = only.strip_suffix('('),
            [_, ")"] => block = None,
            ["require", name, version] => required.push((name, version, number)),
            ["replace", name, "=>", ref with @ ..] => {
                replaced.insert((name, None), with.to_vec());
            }
            ["replace", name, version, "=>", ref with @ ..] => {
                replaced.insert((name, Some(version)), with.to_vec());
            }
            ["require" | "replace", "()"] => {}
            ["require" | "replace", _, ..] => bail!("line {number} is not in Go's format"),
            _ => {}
        }
    }
    let resolve = |(name, version, line)| {
        let with = replaced.get(&(name, Some(version))).or(replaced.get(&(name, None)));
        let (name, version): (&str, &str) = match with.map(Vec::as_slice) {
            None => (name, version),
            Some([name, version]) => (name, version),
            // A folder of the project.
            Some(_) => return None,
        };
        let module = Dependency::new("Go", name, version.strip_prefix('v'));
        Some(Dependency { line: Some(line), ..module })
    };
    Ok(required.into_iter().filter_map(resolve).collect())
}
