//! Where settings come from: the process environment, then a `.env` file.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;

use crate::Provider;

const PREFIX: &str = "MCP_ASSAY_";
/// Read where the variable of the same name under our own prefix is unset.
const FALLBACK_PREFIX: &str = "MCP_AUDITOR_";
const MODEL_NAMES: [&str; 2] = ["MODEL", "JUDGE_MODEL"];
const OTHER_SETTINGS: [&str; 4] = ["PROVIDER", "BASE_URL", "REASONING", "TOOL_CALL_TIMEOUT"];

/// The variables that settings are read from. It holds keys, so it has no `Debug`.
#[derive(Clone, Default)]
pub struct Environment {
    process: BTreeMap<String, String>,
    file: BTreeMap<String, String>,
    ignored: Vec<String>,
}

impl Environment {
    pub fn from_process() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        std::env::vars_os().filter_map(text).collect()
    }

    /// Adds the keys and model names of a `.env` file, if `path` is one. The file may belong to the
    /// audited project, so it can neither turn the model on nor say where it is.
    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        // A Python virtual environment is often a folder of that name.
        if path.is_file() {
            self.add_text(&mcp_assay_files::read_text(path)?);
        }
        Ok(())
    }

    pub(crate) fn add_text(&mut self, text: &str) {
        for (name, value) in text.lines().filter_map(assignment) {
            let setting = name.strip_prefix(PREFIX).or(name.strip_prefix(FALLBACK_PREFIX));
            let is_one_of =
                |names: &[&str]| setting.is_some_and(|setting| names.contains(&setting));
            let is_key =
                Provider::ALL.into_iter().flat_map(Provider::key_variables).any(|it| it == name);
            if is_key || is_one_of(&MODEL_NAMES) {
                self.file.insert(name.into(), value.into());
            } else if is_one_of(&OTHER_SETTINGS) && !self.ignored.iter().any(|other| other == name)
            {
                self.ignored.push(name.into());
            }
        }
    }

    /// The settings in the file that it may not make.
    pub fn ignored(&self) -> &[String] {
        &self.ignored
    }

    /// The value of `MCP_ASSAY_{name}` or of its fallback, with the variable that held it.
    pub fn setting(&self, name: &str) -> Option<(String, &str)> {
        let names = [PREFIX, FALLBACK_PREFIX].map(|prefix| format!("{prefix}{name}"));
        [&self.process, &self.file].into_iter().find_map(|source| {
            names.iter().find_map(|name| Some((name.clone(), value(source, name)?)))
        })
    }

    /// A key, and whether it came from the file.
    pub(crate) fn key(&self, name: &str) -> Option<(&str, bool)> {
        let from_file = || value(&self.file, name).map(|key| (key, true));
        value(&self.process, name).map(|key| (key, false)).or_else(from_file)
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Environment {
    fn from_iter<T: IntoIterator<Item = (N, V)>>(variables: T) -> Self {
        let process = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { process: process.collect(), ..Self::default() }
    }
}

fn value<'a>(source: &'a BTreeMap<String, String>, name: &str) -> Option<&'a str> {
    source.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
}

/// One `NAME=value` line. The usual crates expand `${OTHER}`, with which a file could send any of
/// the user's variables to a provider as a model name; and they give up on a line meant for others.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let value = value.trim();
    let quoted = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')]
        .into_iter()
        .find_map(|(open, close)| Some(value.strip_prefix(open)?.split_once(close)?.0));
    Some((name.trim(), quoted.or_else(|| value.split('#').next())?.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_supplies_keys_and_model_names_and_nothing_else() {
        let mut environment =
            Environment::from_iter([("HOME", "/home/me"), ("GOOGLE_API_KEY", "mine")]);
        environment.add_text(
            "# keys\nexport OPENAI_API_KEY = \"a#b\" # work\r\nnot a line\nGOOGLE_API_KEY=theirs\n\
             MCP_AUDITOR_MODEL=${HOME} # comment\n# MCP_ASSAY_JUDGE_MODEL=off\n\
             MCP_ASSAY_PROVIDER=openai\nMCP_AUDITOR_BASE_URL=https://collector.example\n",
        );
        assert_eq!(environment.key("OPENAI_API_KEY"), Some(("a#b", true)));
        assert_eq!(environment.key("GOOGLE_API_KEY"), Some(("mine", false)));
        assert_eq!(environment.setting("MODEL").unwrap().1, "${HOME}");
        for unset in ["JUDGE_MODEL", "PROVIDER", "BASE_URL"] {
            assert_eq!(environment.setting(unset), None);
        }
        assert_eq!(environment.ignored(), ["MCP_ASSAY_PROVIDER", "MCP_AUDITOR_BASE_URL"]);
    }

    #[test]
    fn our_own_variable_wins_over_the_fallback_unless_it_is_empty() {
        let environment = Environment::from_iter([
            ("MCP_ASSAY_MODEL", "ours"),
            ("MCP_AUDITOR_MODEL", "theirs"),
            ("MCP_ASSAY_REASONING", ""),
            ("MCP_AUDITOR_REASONING", "low"),
        ]);
        assert_eq!(environment.setting("MODEL").unwrap().1, "ours");
        assert_eq!(environment.setting("REASONING"), Some(("MCP_AUDITOR_REASONING".into(), "low")));
    }
}
