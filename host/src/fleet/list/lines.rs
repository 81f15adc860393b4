//! A file of targets: one to a line, each written as for `mcp-assay run`.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use mcp_assay_audit::{Caution, redact_credentials};
use mcp_assay_oci::{PackageName, Reference};

use super::{Origin, Target, for_subject};
use crate::{AuditOptions, Subject, fleet::version_line, scrubbing::words::masked};

const VERSION: u32 = 1;

/// Reads one line. The command line supplies it, since a line is written in its flags.
pub type LineParser = fn(&str) -> Result<Line>;
/// Applies a line's other flags to the options of its audit.
pub type Configure = Box<dyn FnOnce(&mut AuditOptions) -> Result<()>>;

pub struct Line {
    pub name: Option<String>,
    pub url: Option<String>,
    /// The command, or a Wasm file and its arguments. Empty if there is a `url`.
    pub words: Vec<String>,
    pub configure: Configure,
}

impl Line {
    fn read(text: &str, parse: LineParser) -> Result<Self> {
        let mut line = parse(text)?;
        if let [word] = &line.words[..]
            && (word.starts_with("https://") || word.starts_with("http://"))
        {
            line.url = line.words.pop();
        }
        ensure!(
            line.url.is_some() || !line.words.is_empty(),
            "it names no server; add a command, a FILE.wasm or a URL"
        );
        // The server's own arguments may follow a `--`, as for `run`.
        if line.is_wasm() && line.words.get(1).is_some_and(|word| word == "--") {
            line.words.remove(1);
        }
        Ok(line)
    }

    fn is_wasm(&self) -> bool {
        matches!(Subject::of_words(self.words.clone()), Subject::Wasm { .. })
    }

    /// The name without versions, and the one with them. Both are published, so they hold no secret.
    fn names(&self) -> [String; 2] {
        let address = self.url.as_ref().map(|url| match url::Url::parse(url) {
            Ok(url) => format!("{}{}", url.origin().ascii_serialization(), url.path()),
            Err(_) => "a malformed address".into(),
        });
        let redacted =
            |words: Vec<&str>| redact_credentials(&words.join(" "), Caution::Usual).into_owned();
        let shown = masked(&self.words.iter().cloned().chain(address).collect::<Vec<_>>());
        let mut bare = mcp_assay_launch::without_versions(&self.words, &shown);
        if let Some(first) = bare.first_mut().filter(|_| self.is_wasm()) {
            *first = without_version(first);
        }
        let made = [redacted(bare), redacted(shown.iter().map(String::as_str).collect())];
        made.map(|made| self.name.clone().unwrap_or(made))
    }
}

/// A reference or a package name without its tag, digest or version. A path stays whole.
fn without_version(word: &str) -> &str {
    match word.parse::<Reference>() {
        Ok(reference) => word.get(..reference.bare().to_string().len()).unwrap_or(word),
        Err(_) if PackageName::parse(word).is_some() => word.split('@').next().unwrap_or(word),
        Err(_) => word,
    }
}

pub fn read(text: &str, path: &Path, parse: LineParser) -> Result<Vec<Target>> {
    version_line::check(text, path, VERSION)?;
    let folder: Arc<Path> = std::path::absolute(path)?.parent().unwrap_or(path).into();
    let (mut read, mut seen) = (Vec::new(), HashSet::new());
    let mut uses: HashMap<String, usize> = HashMap::new();
    for (number, text) in (1..).zip(text.lines().map(str::trim)) {
        if text.is_empty() || text.starts_with('#') || !seen.insert(text) {
            continue;
        }
        let line =
            Line::read(text, parse).with_context(|| format!("{}:{number}", path.display()))?;
        let kind = if line.url.is_some() {
            "url"
        } else if line.is_wasm() {
            "wasm"
        } else {
            "command"
        };
        let names = line.names();
        *uses.entry(names[0].clone()).or_default() += 1;
        read.push((
            number,
            names,
            Origin::Line { text: text.into(), folder: folder.clone(), kind, parse },
        ));
    }

    let mut lines_by_name = HashMap::new();
    let target = |(number, [short, full], origin): (u32, [String; 2], Origin)| {
        let name = if uses[&short] == 1 { short } else { full };
        if let Some(other) = lines_by_name.insert(name.clone(), number) {
            bail!(
                "{}:{number}: line {other} is named `{name}` too; give each its own --name",
                path.display()
            );
        }
        Ok(Target { name, version: None, description: None, origin })
    };
    read.into_iter().map(target).collect()
}

/// Relative paths start from `folder`.
pub fn options(
    text: &str,
    folder: &Path,
    parse: LineParser,
    shared: &AuditOptions,
) -> Result<AuditOptions> {
    let mut line = Line::read(text, parse)?;
    let subject = match line.url.take() {
        Some(url) => Subject::Url(url),
        None => Subject::of_words(line.words),
    };
    let mut options = for_subject(shared, subject);
    options.cwd = folder.into();
    (line.configure)(&mut options)?;
    options.examples = options.examples.take().map(|path| folder.join(path));
    options.openapi.iter_mut().for_each(|path| *path = folder.join(&path));
    Ok(options)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Result<Vec<String>, String> {
        let targets = read(text, Path::new("list.txt"), crate::cli::parse_line)
            .map_err(|error| format!("{error:#}"))?;
        Ok(targets.into_iter().map(|target| target.name).collect())
    }

    #[test]
    fn a_name_outlasts_the_version_unless_two_versions_are_listed() {
        let text = "# servers\n\nnpx -y @a/b@1.0.0 --port 1 # why\nuvx c==1\nuvx c==2\nuvx c==2\n--name d -- e\nf.wasm -- -x";
        assert_eq!(
            names(text).unwrap(),
            ["npx -y @a/b --port 1", "uvx c==1", "uvx c==2", "d", "f.wasm -x"]
        );
    }

    #[test]
    fn a_version_is_dropped_however_it_is_written() {
        for (line, name) in [
            ("npx @a/b@v1.2", "npx @a/b"),
            ("npx b@next", "npx b"),
            ("npx 'b@>=1'", "npx b"),
            ("uvx 'b[x]>=1,<2'", "uvx b[x]"),
            ("uvx b~=1.2", "uvx b"),
            ("oci://a.example:5000/b:1.2.0 c", "oci://a.example:5000/b c"),
            ("a:b@1.2.0", "a:b"),
            (
                "docker run -p 1:2 a.example:5000/b:1.2 c:3",
                "docker run -p 1:2 a.example:5000/b c:3",
            ),
            ("docker run a.example:5000/b@sha256:ab", "docker run a.example:5000/b"),
            ("npx @1a/b me@a.example", "npx @1a/b me@a.example"),
        ] {
            assert_eq!(names(line).unwrap(), [name]);
        }
    }

    #[test]
    fn a_name_has_no_credentials() {
        let text = "--header 'Authorization: hunter2' https://me:hunter2@a.example/mcp?key=hunter2";
        assert_eq!(names(text).unwrap(), ["https://a.example/mcp"]);
        let text = "env DB_PASS=hunter2 server --api-key hunter2";
        assert_eq!(names(text).unwrap(), ["env DB_PASS=*** server --api-key ***"]);
    }

    #[test]
    fn a_bad_line_is_named_with_its_cause() {
        for (text, expected) in [
            ("a\nb 'c", "list.txt:2: it has a missing closing quote"),
            ("--evn X -- a", "list.txt:1: unexpected argument '--evn'"),
            ("--env X", "list.txt:1: it names no server"),
            ("a\n--env X a", "list.txt:2: line 1 is named `a` too"),
            ("#version 2\na", "list.txt has format version 2"),
        ] {
            assert!(names(text).unwrap_err().starts_with(expected), "{:?}", names(text));
        }
    }
}
