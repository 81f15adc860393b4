//! Whether a command fetches whatever version is newest.

use mcp_assay_launch::{Fetched, fetched_by};

/// The package or image that the command fetches, if it names no exact version.
pub fn unpinned(command: &[String]) -> Option<String> {
    let (subject, is_pinned): (_, fn(&str) -> bool) = match fetched_by(command)? {
        Fetched::Npm(spec) => (spec, npm_pinned),
        Fetched::Python(spec) => (spec, python_pinned),
        Fetched::Image(image) => (image, image_pinned),
    };
    let is_local = subject.starts_with(['.', '/', '~', '$']) || subject.starts_with("file:");
    (!is_local && !names_commit(&subject) && !is_pinned(&subject)).then_some(subject)
}

/// A git commit or an image digest.
fn names_commit(subject: &str) -> bool {
    let is_digest = |part: &str| part.len() >= 40 && part.bytes().all(|b| b.is_ascii_hexdigit());
    subject.split(['@', '#', ':']).any(is_digest)
}

fn is_exact(version: &str, parts: usize) -> bool {
    let numbers =
        version.trim_start_matches(['v', '=']).split(['-', '+']).next().unwrap_or_default();
    numbers.split('.').count() >= parts
        && numbers.split('.').take(parts).all(|part| part.starts_with(|c: char| c.is_ascii_digit()))
        && !version.contains(['*', ' ', '|', ','])
}

fn npm_pinned(spec: &str) -> bool {
    spec.rsplit_once('@').is_some_and(|(name, version)| !name.is_empty() && is_exact(version, 3))
}

fn python_pinned(spec: &str) -> bool {
    spec.split_once("==").or(spec.rsplit_once('@')).is_some_and(|(_, version)| is_exact(version, 1))
}

fn image_pinned(image: &str) -> bool {
    let name = image.rsplit('/').next().unwrap_or(image);
    name.split_once(':').is_some_and(|(_, tag)| is_exact(tag, 2))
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
            assert_eq!(super::unpinned(&words).as_deref(), expected, "{command}");
        }
    }
}
