//! Package URLs, by which a report names dependencies.

/// The URL of a package in one of OSV's ecosystems. That of any other is `generic`.
pub fn package_url(ecosystem: &str, name: &str, version: Option<&str>) -> String {
    let (kind, name) = match ecosystem {
        "npm" => ("npm", name.into()),
        "PyPI" => ("pypi", name.to_lowercase().replace('_', "-")),
        "crates.io" => ("cargo", name.into()),
        "Go" => ("golang", name.into()),
        _ => ("generic", name.into()),
    };
    let path: Vec<String> = name.split('/').map(encoded).collect();
    // OSV leaves out the letter that a Go module's version starts with.
    let at = if kind == "golang" { "@v" } else { "@" };
    let version = version.map(|version| format!("{at}{}", encoded(version))).unwrap_or_default();
    format!("pkg:{kind}/{}{version}", path.join("/"))
}

fn encoded(text: &str) -> String {
    let spell = |byte: u8| match byte.is_ascii_alphanumeric() || b".-_~:".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_ecosystem_has_its_spelling() {
        for (ecosystem, name, version, expected) in [
            ("npm", "@acme/notes", Some("1.0.0+b"), "pkg:npm/%40acme/notes@1.0.0%2Bb"),
            ("PyPI", "Notes_Server", None, "pkg:pypi/notes-server"),
            ("Go", "git.example/a/b", Some("1.2.0"), "pkg:golang/git.example/a/b@v1.2.0"),
            ("", "a b?", Some("1"), "pkg:generic/a%20b%3F@1"),
        ] {
            assert_eq!(package_url(ecosystem, name, version), expected);
        }
    }
}
