use mcp_assay_sandbox::EngineInfo;

use super::*;
use crate::LaunchOptions;

const OWN: &str = "[[index]]\nname = 'corp'\nurl = 'https://corp.example/simple'\n";
const LOGIN: [(&str, &str); 2] =
    [("UV_INDEX_CORP_USERNAME", "me"), ("UV_INDEX_CORP_PASSWORD", "p%/")];

/// The indexes that are searched, in order.
fn searched(
    line: &str,
    files: &[(&str, &str)],
    variables: &[(&str, &str)],
    is_foreign: bool,
) -> Result<Vec<String>> {
    let home = tempfile::tempdir().unwrap();
    let mut user = User::with(home.path(), files, variables);
    user.runs_foreign_command = is_foreign;
    let request = LaunchOptions { cwd: home.path().into(), ..LaunchOptions::default() };
    let layout = Layout::new(&request, &EngineInfo::default())?;
    let run = crate::pypi::parse(&shell_words::split(line).unwrap())?.unwrap();
    let config = Config::read(&layout, &user, &run, home.path(), &Value::Null)?;
    let settings = settings(&layout, &user, &config, &Sources::default())?.0;
    assert!(!settings.contains_key("PIP_INDEX_URL"));
    let rules: Value = serde_json::from_str(&settings["MCP_ASSAY_UV_RULES"])?;
    let urls =
        rules["indexes"].as_array().unwrap().iter().map(|it| it["url"].as_str().unwrap_or("PyPI"));
    Ok(urls.map(|url| url.trim_start_matches("https://").replace(".example", "")).collect())
}

#[test]
fn indexes_come_in_the_order_of_uv() {
    let file = "index-url = 'https://old.example'\n[[index]]\nurl = 'https://file.example'\n\
                [[index]]\nurl = 'https://explicit.example'\nexplicit = true";
    let files =
        [(".config/uv/uv.toml", file), ("uv.toml", "[[index]]\nurl = 'https://project.example'")];
    let variables =
        [("UV_INDEX", "n=https://variable.example"), ("PIP_INDEX_URL", "https://pip.example")];
    for (line, expected) in [
        ("uvx a", "variable file old"),
        ("uv run a", "variable project file old"),
        ("uvx --no-config a", "variable PyPI"),
        (
            "uvx --extra-index-url https://extra.example --index https://flag.example a",
            "flag file extra old",
        ),
        ("uvx --default-index https://new.example -i https://i.example a", "variable file new"),
        ("uvx --no-index a", ""),
    ] {
        assert_eq!(
            searched(line, &files, &variables, false).unwrap().join(" "),
            expected,
            "{line}"
        );
    }
}

#[test]
fn credentials_go_only_to_the_address_that_the_user_gave_them_for() {
    let own = (".config/uv/uv.toml", OWN);
    let found = searched("uvx a", &[own], &LOGIN, false).unwrap();
    assert_eq!(found, ["me:p%25%2F@corp/simple", "PyPI"]);
    let namesake = OWN.replace("corp.example", "other.example");
    let found = searched("uv run a", &[own, ("uv.toml", &namesake)], &LOGIN, false).unwrap();
    assert_eq!(found, ["other/simple", "PyPI"]);
    let found =
        searched("uvx --default-index https://corp.example/x a", &[own], &LOGIN, true).unwrap();
    assert_eq!(found, ["corp/x"]);
}

#[test]
fn what_pip_cannot_follow_is_refused() {
    for (line, variable, setting) in [
        (
            "uvx --index https://a.example --index-strategy unsafe-first-match a",
            ("", ""),
            "index-strategy",
        ),
        ("uvx --index ./wheels a", ("", ""), "folder"),
        ("uvx --resolution lowest a", ("", ""), "resolution"),
        ("uvx a", ("UV_OVERRIDE", "o.txt"), "overrides"),
    ] {
        let variables = [variable].into_iter().filter(|(name, _)| !name.is_empty());
        let error = searched(line, &[], &Vec::from_iter(variables), false).unwrap_err().to_string();
        assert!(error.contains("cannot follow") && error.contains(setting), "{error}");
    }
}

#[test]
fn a_cutoff_is_a_time_a_date_or_an_age() {
    let now = "2030-01-10T12:30:00Z".parse().unwrap();
    for (text, expected) in [
        ("2029-01-01T02:00:00+02:00", "2029-01-01T00:00:00"),
        ("2029-01-01", "2029-01-02T00:00:00"),
        ("1 week", "2030-01-03T12:00:00"),
        ("PT2H", "2030-01-10T10:00:00"),
    ] {
        assert_eq!(parse_cutoff(text, now).unwrap(), expected);
    }
    assert!(parse_cutoff("soon", now).is_err());
}
