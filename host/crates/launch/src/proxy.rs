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
    // Behind a launcher, only the package that it fetches counts.
    let program = crate::fetched_by(&words).map_or(words[0].clone(), |it| it.text().to_owned());
    let is_named = |word: &str, name: &str| {
        let bare = program_name(without_version(word));
        bare.split(':').next() == Some(name)
    };
    let (name, flags) = PROXIES.into_iter().find(|(name, _)| is_named(&program, name))?;
    let args = &words[words.iter().position(|word| word.contains(&program))? + 1..];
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
        }
    }
    Some(Proxy { name, url: url?, headers })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_bridge_to_a_url_is_a_proxy() {
        for (command, is_proxy) in [
            ("npx -y mcp-remote URL --header A:b", true),
            ("cmd /c npx mcp-remote@0.1.30 --allow-http URL 3334", true),
            ("npx --registry https://r.example -p mcp-remote@latest mcp-remote URL", true),
            ("/usr/local/bin/mcp-remote URL", true),
            ("uvx mcp-proxy --transport streamablehttp URL", true),
            ("docker run -i --rm r.example/owner/mcp-proxy:v1 URL", true),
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
