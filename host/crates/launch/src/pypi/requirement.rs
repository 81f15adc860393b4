//! The ways of naming a Python package.

use anyhow::{Context, Result};
use mcp_assay_files::{PythonRequirement, parse_requirement};
use serde::Serialize;

use crate::{layout::Layout, paths};

const ARCHIVES: [&str; 3] = [".whl", ".tar.gz", ".zip"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Requirement {
    /// As pip reads it.
    pub text: String,
    pub name: Option<String>,
    /// With their brackets.
    pub extras: String,
    /// Whether it is a URL or a path, and may have to be built.
    pub is_source: bool,
    #[serde(skip)]
    pub local: Option<std::path::PathBuf>,
}

impl Requirement {
    /// Reads one from the user's command, where it may be a path.
    pub fn given(layout: &Layout, text: &str) -> Result<Self> {
        let path = text.strip_prefix("file://").unwrap_or(text);
        let is_archive =
            ARCHIVES.iter().any(|ending| text.ends_with(ending)) && !text.contains("://");
        if !path.starts_with(['.', '/', '~']) && !is_archive {
            return Self::parse(text);
        }
        let (path, extras) = path.split_at(path.find('[').unwrap_or(path.len()));
        let found =
            layout.locate(path)?.with_context(|| format!("there is no {path}; check the path"))?;
        Ok(Self::local(&found, extras))
    }

    /// A folder or an archive of this machine.
    pub fn local(path: &std::path::Path, extras: &str) -> Self {
        let text = paths::guest(path) + extras;
        Self { text, name: None, extras: extras.into(), is_source: true, local: Some(path.into()) }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if url::Url::parse(text).is_ok() && text.contains("://") || text.starts_with("git+") {
            return Ok(Self { text: text.into(), is_source: true, ..Self::default() });
        }
        let PythonRequirement { name, extras, reference, .. } =
            parse_requirement(text).ok().with_context(|| {
                format!(
                    "{text:?} is not the name of a Python package; write NAME, or NAME==VERSION"
                )
            })?;
        let extras =
            if extras.is_empty() { String::new() } else { format!("[{}]", extras.join(",")) };
        let is_source = reference.as_ref().is_some_and(|it| it.contains("://"));
        // uvx takes `NAME@VERSION`, and pip does not.
        let text = match text.split_once('@').filter(|_| reference.is_some() && !is_source) {
            Some((named, "latest")) => named.into(),
            Some((named, version)) => format!("{named}=={version}"),
            None => text.into(),
        };
        Ok(Self { text, name: Some(name), extras, is_source, local: None })
    }

    pub fn is_pinned(&self) -> bool {
        self.local.is_some() || parse_requirement(&self.text).is_ok_and(|it| it.version.is_some())
    }

    /// How to ask for exactly `version`, where a version says enough.
    pub fn pinned(&self, sign: &str, version: &str) -> Option<String> {
        let name = self.name.as_ref().filter(|_| !self.is_source)?;
        Some(format!("{name}{}{sign}{version}", self.extras))
    }
}

/// The lines of a requirements file that name packages.
pub fn read_file(layout: &Layout, name: &str) -> Result<Vec<Requirement>> {
    let path =
        layout.locate(name)?.with_context(|| format!("there is no {name}; check the path"))?;
    parse_file(&mcp_assay_files::read_text(path)?, name)
}

pub fn parse_file(text: &str, name: &str) -> Result<Vec<Requirement>> {
    let mut found = Vec::new();
    for (number, line) in text.lines().enumerate() {
        let line = line.split(" #").next().unwrap_or(line).trim_end_matches('\\');
        let line = line.split("--hash").next().unwrap_or(line).trim();
        if !line.is_empty() && !line.starts_with('#') {
            found.push(Requirement::parse(line).ok().with_context(|| {
                format!(
                    "{name}:{}: only packages can be listed here, not options or paths",
                    number + 1
                )
            })?);
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_in_each_spelling() {
        for (given, text, pinned) in [
            ("A_b[x]@1.2", "A_b[x]==1.2", true),
            ("a.b@latest", "a.b", false),
            ("a-b==1.*", "a-b==1.*", false),
            ("a-b >=1; os_name=='posix'", "a-b >=1; os_name=='posix'", false),
        ] {
            let found = Requirement::parse(given).unwrap();
            assert_eq!(
                (&*found.text, found.is_pinned(), found.name.as_deref()),
                (text, pinned, Some("a-b"))
            );
        }
    }

    #[test]
    fn urls_are_sources_and_options_are_refused() {
        for text in ["git+https://a.example/r@v1", "a @ https://a.example/a.zip"] {
            assert!(Requirement::parse(text).unwrap().is_source);
        }
        for text in ["", "--index-url=https://a.example", "a b", "a[", "@scope/a"] {
            assert!(Requirement::parse(text).is_err(), "{text}");
        }
    }
}
