//! Commands that only bridge a client to a server at a URL.

use crate::{
    command::{self, program_name},
    fetched::without_version,
};

/// Each program, and the flags that take the URL. With none, the URL is its first operand.
const PROXIES: [(&str, &[&str]); 6] = [
    ("mcp-remote", &[]),
    ("mcp-proxy", &[]),
    ("mcp-proxy-for-aws", &[]),
    ("fastmcp-remote", &[]),
    ("fastmcp", &["run"]),
    ("supergateway", &["--sse", "--streamableHttp"]),
];

/// The words of a launcher that leave no doubt which package it runs.
const PLAIN_WORDS: [&str; 10] =
    ["-y", "--yes", "-q", "--quiet", "--silent", "dlx", "exec", "x", "tool", "run"];
/// With these, a proxy starts a server itself.
const STARTING: [&str; 3] = ["--stdio", "--named-server", "--shell"];

#[derive(Debug, PartialEq, Eq)]
pub struct Proxy {
    pub name: &'static str,
    pub url: String,
    /// Each is written `Name: value`.
    pub headers: Vec<String>,
}

/// `None` for any other command, and for a proxy that starts a server itself.
pub fn proxy_of(command: &[String]) -> Option<Proxy> {
    let words = command::unwrap(command).ok()?.words;
    let (program, args) = match crate::fetched_by(&words) {
        Some(crate::Fetched::Image(_)) => return None,
        Some(_) => launched(&words[1..])?,
        // A relative path leads to a project's own program, whatever its name.
        None if words[0].contains('/') && !words[0].starts_with('/') => return None,
        None => (program_name(&words[0]), &words[1..]),
    };
    let (name, flags) = PROXIES.into_iter().find(|(name, _)| *name == program)?;
    if args.iter().any(|word| STARTING.iter().any(|flag| word.starts_with(flag))) {
        return None;
    }
    let is_url = |word: &str| word.starts_with("https://") || word.starts_with("http://");

    let (mut url, mut headers) = (None, Vec::new());
    for (at, word) in args.iter().enumerate().take_while(|(_, word)| *word != "--") {
        let before = at.checked_sub(1).map_or("", |before| args[before].as_str());
        let joined = word.split_once('=').filter(|_| word.starts_with("--"));
        let (flag, value) = joined.unwrap_or((before, word));
        let is_place = match flags {
            [] => !flag.contains("origin") && !flag.contains("resource") && !flag.contains("url"),
            flags => flags.contains(&flag),
        };
        if flag == "--header" {
            headers.push(value.to_owned());
        } else if is_place && is_url(value) {
            url.get_or_insert_with(|| value.to_owned());
        } else if url.is_none() && flags.is_empty() && !word.starts_with('-') {
            // `--headers` takes two values. Any other operand is a command.
            let is_value =
                before.starts_with('-') || at > 1 && ["-H", "--headers"].contains(&&*args[at - 2]);
            is_value.then_some(())?;
        }
    }
    Some(Proxy { name, url: url?, headers })
}

/// The one package that a launcher's words run, and its arguments.
fn launched(words: &[String]) -> Option<(&str, &[String])> {
    match &words[words.iter().position(|word| !PLAIN_WORDS.contains(&word.as_str()))?..] {
        [flag, package, program, args @ ..]
            if ["-p", "--package", "--from"].contains(&flag.as_str()) =>
        {
            (without_version(package) == program).then_some((program.as_str(), args))
        }
        [package, args @ ..] => Some((without_version(package), args)),
        [] => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_bridge_to_a_url_is_a_proxy() {
        for (command, is_proxy) in [
            ("npx -y mcp-remote URL --header A:b", true),
            ("cmd /c npx mcp-remote@0.1.30 --allow-http URL 3334", true),
            ("npx -p mcp-remote@latest mcp-remote URL", true),
            ("/usr/local/bin/mcp-remote URL", true),
            ("uvx mcp-proxy --transport streamablehttp URL", true),
            ("docker run -i --rm r.example/owner/mcp-proxy:v1 URL", false),
            ("npx @someone/mcp-remote URL", false),
            ("npx mcp-remote@npm:other URL", false),
            ("npx --registry https://r.example mcp-remote URL", false),
            ("./tools/mcp-remote URL", false),
            ("mcp-proxy sh start.sh URL", false),
            ("npx -y supergateway --streamableHttp=URL", true),
            ("uvx fastmcp run URL", true),
            ("uvx fastmcp run server.py", false),
            ("npx supergateway --stdio notes --baseUrl URL", false),
            ("mcp-proxy --allow-origin URL -- notes URL", false),
            ("npx notes mcp-remote URL", false),
        ] {
            let line = command.replace("URL", "https://a.example/mcp");
            let url = super::proxy_of(&shell_words::split(&line).unwrap()).map(|it| it.url);
            assert_eq!(url.as_deref(), is_proxy.then_some("https://a.example/mcp"), "{command}");
        }
    }
}
