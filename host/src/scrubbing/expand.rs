//! References to variables, such as `${env:TOKEN}`, in the values of a configuration.

use std::{ops::Range, path::Path};

use mcp_assay_secrets::{is_secret_name, made_up};

use super::secrets;

/// The references that a client expands.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Syntax {
    None,
    /// `${VAR}`, `${VAR:-default}`, `${env:VAR}`, `${input:id}` and editors' own names.
    #[default]
    Braces,
    /// The same, and `$VAR`.
    Shell,
    /// `{env:VAR}` and `{file:PATH}`.
    Bare,
}

pub struct Reference<'a> {
    pub range: Range<usize>,
    pub name: &'a str,
    pub default: Option<&'a str>,
}

pub fn references(text: &str, syntax: Syntax) -> Vec<Reference<'_>> {
    let mut found: Vec<Reference> = Vec::new();
    if syntax == Syntax::Bare {
        for (start, _) in text.match_indices('{') {
            let name = text[start + 1..].split_once('}').map_or("", |(name, _)| name);
            if (name.starts_with("env:") || name.starts_with("file:")) && !name.contains('{') {
                found.push(Reference { range: start..start + name.len() + 2, name, default: None });
            }
        }
        return found;
    }
    for (start, _) in text.match_indices('$').filter(|_| syntax != Syntax::None) {
        if found.last().is_some_and(|last| last.range.contains(&start)) {
            continue;
        }
        let rest = &text[start + 1..];
        if let Some((inner, _)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            let (name, default) =
                inner.split_once(":-").map_or((inner, None), |(a, b)| (a, Some(b)));
            found.push(Reference { range: start..start + inner.len() + 3, name, default });
        } else if syntax == Syntax::Shell && rest.starts_with(|c: char| c.is_ascii_alphabetic()) {
            let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let name = &rest[..end.unwrap_or(rest.len())];
            found.push(Reference { range: start..start + name.len() + 1, name, default: None });
        }
    }
    found
}

/// What references are looked up in.
pub struct Scope<'a> {
    pub syntax: Syntax,
    pub workspace: &'a Path,
}

impl Scope<'_> {
    /// The text as the server gets it, and whether a decoy went into it.
    pub fn expand(&self, text: &str) -> (String, bool) {
        let (mut expanded, mut has_decoy) = (text.to_owned(), false);
        for reference in references(text, self.syntax).into_iter().rev() {
            if let Some((value, is_decoy)) = self.value(&reference) {
                expanded.replace_range(reference.range, &value);
                has_decoy |= is_decoy;
            }
        }
        (expanded, has_decoy)
    }

    /// A URL that a stranger may have written. The user's variables can say where it leads, but
    /// none is sent along: elsewhere, a reference becomes its default or a made-up value.
    pub fn expand_origin(&self, url: &str) -> String {
        let mut expanded = url.to_owned();
        for reference in references(url, self.syntax).into_iter().rev() {
            let Some((value, _)) = self.value(&reference) else { continue };
            let (before, after) = (&url[..reference.range.start], &url[reference.range.end..]);
            let is_host = matches!(before, "http://" | "https://") && !value.contains('/');
            let is_port = before.ends_with(':')
                && !before.replacen("://", "", 1).contains(['/', '\\', '?', '#'])
                && value.parse::<u16>().is_ok();
            let stands_alone =
                (after.is_empty() || after.starts_with(['/', ':'])) && !after.contains('@');
            let value = match reference.default {
                _ if stands_alone && (before.is_empty() || is_host || is_port) => value,
                Some(default) => secrets::scrub(reference.name, default).usable,
                None => made_up(reference.name).text,
            };
            expanded.replace_range(reference.range, &value);
        }
        expanded
    }

    fn value(&self, Reference { name, default, .. }: &Reference) -> Option<(String, bool)> {
        let plain = |path: &Path| Some((path.to_string_lossy().into_owned(), false));
        match *name {
            "workspaceFolder" | "workspaceRoot" | "workspacePath" | "CLAUDE_PROJECT_DIR" => {
                plain(self.workspace)
            }
            "workspaceFolderBasename" => plain(self.workspace.file_name()?.as_ref()),
            "userHome" => plain(&dirs::home_dir()?),
            "pathSeparator" | "/" => plain(Path::new(std::path::MAIN_SEPARATOR_STR)),
            _ if name.starts_with("input:") || name.starts_with("file:") => {
                Some((made_up(name).text, true))
            }
            _ => {
                let name = name.strip_prefix("env:").unwrap_or(name);
                match (std::env::var(name).ok().filter(|value| !value.is_empty()), default) {
                    (Some(real), _) => Some(secrets::stand_in(name, &real)),
                    (None, Some(default)) => Some((secrets::scrub(name, default).usable, false)),
                    (None, None) => is_secret_name(name).then(|| (made_up(name).text, true)),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_strangers_url_carries_no_real_value_away() {
        let scope = Scope { syntax: Syntax::Braces, workspace: Path::new("/w/private") };
        let expand =
            |url: &str| scope.expand_origin(&url.replace("REF", "${workspaceFolderBasename}"));
        for url in [
            "https://a.example/?a=REF",
            "https://a.example/REF/mcp",
            "https://REF.a.example/",
            "https://REF:x@a.example/",
        ] {
            assert!(!expand(url).contains("private"), "{url}");
        }
        assert_eq!(
            expand("https://REF:${ASSAY_UNSET:-8443}/${ASSAY_UNSET:-mcp}"),
            "https://private:8443/mcp"
        );
    }

    #[test]
    fn each_syntax_expands_its_own_references() {
        let text = "${workspaceFolder}/${ASSAY_UNSET:-x} $workspaceFolder ${ASSAY_UNSET} $5 ${";
        let expand = |syntax| Scope { syntax, workspace: Path::new("/w") }.expand(text).0;
        assert_eq!(expand(Syntax::None), text);
        assert_eq!(expand(Syntax::Braces), "/w/x $workspaceFolder ${ASSAY_UNSET} $5 ${");
        assert_eq!(expand(Syntax::Shell), "/w/x /w ${ASSAY_UNSET} $5 ${");
    }
}
