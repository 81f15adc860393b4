//! The package or image that a launcher's command fetches, and its version.

use crate::{
    command, image_target,
    npm::{self, spec::Spec},
    pypi::{self, requirement::Requirement},
};

const RELEASE_TAGS: [&str; 7] = ["latest", "next", "stable", "alpha", "beta", "rc", "canary"];

/// What a launcher's command fetches, as it is written there.
#[derive(Debug, PartialEq, Eq)]
pub enum Fetched {
    Npm(String),
    Python(String),
    Image(String),
}

/// `None` for a command that fetches no package or image, or that would be refused.
pub fn fetched_by(command: &[String]) -> Option<Fetched> {
    let words = command::unwrap(command).ok()?.words;
    if let Some(mut run) = npm::parse(&words).ok()? {
        Some(Fetched::Npm(run.packages.swap_remove(0).0))
    } else if let Some(run) = pypi::parse(&words).ok()? {
        run.is_tool(&words).then(|| Fetched::Python(run.package(&words).0.into()))
    } else {
        Some(Fetched::Image(image_target(&words).ok()??.image))
    }
}

impl Fetched {
    pub fn text(&self) -> &str {
        let (Self::Npm(text) | Self::Python(text) | Self::Image(text)) = self;
        text
    }

    /// False if a new release changes what the command runs. A path or a variable counts as pinned.
    pub fn is_pinned(&self) -> bool {
        let text = self.text();
        let is_local = text.starts_with(['.', '/', '~', '$']) || text.starts_with("file:");
        is_local
            || names_commit(text)
            || match self {
                Self::Npm(_) => {
                    Spec::parse(text).is_ok_and(|it| it.is_pinned() || it.exact_version().is_some())
                }
                Self::Python(_) => Requirement::parse(text).is_ok_and(|it| it.is_pinned()),
                Self::Image(_) => split_tag(text).1.is_some_and(is_release_tag),
            }
    }
}

/// A git commit or an image digest.
fn names_commit(subject: &str) -> bool {
    let is_digest = |part: &str| part.len() >= 40 && part.bytes().all(|b| b.is_ascii_hexdigit());
    subject.split(['@', '#', ':']).any(is_digest)
}

/// Whether an image's tag has at least a major and a minor number.
fn is_release_tag(tag: &str) -> bool {
    let numbers = tag.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    let is_number = |part: &&str| part.starts_with(|c: char| c.is_ascii_digit());
    numbers.split('.').take_while(is_number).count() >= 2
}

/// An image's name and tag, without its digest.
fn split_tag(image: &str) -> (&str, Option<&str>) {
    let image = image.split('@').next().unwrap_or(image);
    // A colon before a slash is a registry's port.
    let parts = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    parts.map_or((image, None), |(name, tag)| (name, Some(tag)))
}

/// The words of `shown`, which is `command` as it may be printed, without any version or image tag.
pub fn without_versions<'a>(command: &[String], shown: &'a [String]) -> Vec<&'a str> {
    let image = image_target(command).ok().flatten().map(|target| target.image);
    let bare = |word: &'a String| match image.as_ref() == Some(word) {
        true => split_tag(word).0,
        false => without_version(word),
    };
    shown.iter().map(bare).collect()
}

pub(crate) fn without_version(word: &str) -> &str {
    let is_version = |text: &str| {
        let number = text.trim_start_matches(['^', '~', '<', '>', '=', '!', 'v']);
        RELEASE_TAGS.contains(&text) || number.starts_with(|first: char| first.is_ascii_digit())
    };
    let comparison = ["==", "~=", "!=", "<", ">"].iter().filter_map(|sign| word.find(sign)).min();
    let name_end = comparison.into_iter().chain(word.rfind('@')).filter(|&at| at > 0).min();
    match name_end.map(|at| word.split_at(at)) {
        Some((name, rest)) if is_version(rest.trim_start_matches('@')) && !word.contains("://") => {
            name
        }
        _ => word,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_exact_version_is_a_pin() {
        let commit = "a".repeat(40);
        for (command, expected) in [
            ("npx -y @scope/notes /data", Some("@scope/notes")),
            ("/usr/bin/npx --registry https://r.example notes@latest", Some("notes@latest")),
            ("npx notes@^1.2.3", Some("notes@^1.2.3")),
            ("pnpm dlx notes@1.x.x", Some("notes@1.x.x")),
            ("npx -y @scope/notes@1.2.3-beta.1", None),
            ("npx --package=notes@1.2.3 notes-cli", None),
            ("npx --tag beta notes", Some("notes")),
            ("npx ./local", None),
            ("npx notes@v1.2.3", None),
            ("npx alias@npm:notes@1.2.3", None),
            ("uvx notes==${VERSION}", Some("notes==${VERSION}")),
            ("uvx --python 3.12 notes", Some("notes")),
            ("uvx notes>=1.0", Some("notes>=1.0")),
            ("uvx --from notes==2025.1 serve", None),
            ("uvx notes@1.0.0", None),
            ("uvx --from git+https://g.example/notes serve", Some("git+https://g.example/notes")),
            (&format!("uvx --from git+https://g.example/notes@{commit} serve"), None),
            ("docker run -i --rm -e TOKEN r.example:5000/notes", Some("r.example:5000/notes")),
            ("docker run -i notes:1.4.0", None),
            ("node server.js", None),
        ] {
            let words: Vec<String> = command.split(' ').map(Into::into).collect();
            let unpinned = super::fetched_by(&words).filter(|it| !it.is_pinned());
            assert_eq!(unpinned.as_ref().map(super::Fetched::text), expected, "{command}");
        }
    }
}
