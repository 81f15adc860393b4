//! What a server asks for when it turns a request away.

use std::fmt;

use crate::types::excerpt;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Challenge {
    /// 401 or 403.
    pub status: u16,
    /// Such as `Bearer`; empty if the server named none.
    pub scheme: String,
    /// The parameters of `WWW-Authenticate`, with their names in lower case.
    pub parameters: Vec<(String, String)>,
    /// The authorization servers in its metadata.
    pub issuers: Vec<String>,
    /// Whether the request carried credentials.
    pub had_credentials: bool,
}

impl Challenge {
    /// Of several challenges in `header`, takes the one for bearer tokens, else the first.
    pub(crate) fn parse(status: u16, header: &str) -> Self {
        let mut challenges: Vec<Self> = Vec::new();
        for part in split_outside_quotes(header).iter().take(64) {
            let mut part = part.trim();
            let (word, rest) = part.split_once(' ').unwrap_or((part, ""));
            if !word.is_empty() && !word.contains('=') && !rest.trim_start().starts_with('=') {
                challenges.push(Self { status, scheme: word.into(), ..Self::default() });
                part = rest;
            }
            if let (Some(challenge), Some((name, value))) =
                (challenges.last_mut(), part.split_once('='))
            {
                challenge.parameters.push((name.trim().to_lowercase(), value.trim().into()));
            }
        }
        let bearer =
            challenges.iter().position(|found| found.scheme.eq_ignore_ascii_case("bearer"));
        challenges
            .into_iter()
            .nth(bearer.unwrap_or(0))
            .unwrap_or(Self { status, ..Self::default() })
    }

    /// Whether a new token could help.
    pub(crate) fn wants_token(&self) -> bool {
        self.status == 401 || self.parameter("error") == Some("insufficient_scope")
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// Splits at commas, and removes the quoting.
fn split_outside_quotes(header: &str) -> Vec<String> {
    let (mut parts, mut part, mut quoted) = (Vec::new(), String::new(), false);
    let mut characters = header.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => quoted = !quoted,
            '\\' if quoted => part.extend(characters.next()),
            ',' if !quoted => parts.push(std::mem::take(&mut part)),
            _ => part.push(character),
        }
    }
    parts.push(part);
    parts
}

impl fmt::Display for Challenge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match (self.had_credentials, self.status) {
            (true, _) => "did not accept the credentials",
            (false, 401) => "requires authentication",
            (false, _) => "denies access",
        };
        write!(f, "the server {what} (HTTP {})", self.status)?;
        if !self.scheme.is_empty() {
            write!(f, "\n  scheme: {}", excerpt(&self.scheme))?;
        }
        for name in ["realm", "scope", "error", "error_description"] {
            if let Some(value) = self.parameter(name) {
                write!(f, "\n  {name}: {}", excerpt(value))?;
            }
        }
        for issuer in &self.issuers {
            write!(f, "\n  authorization server: {}", excerpt(issuer))?;
        }
        f.write_str(
            "\nPass a valid token with --header 'Authorization: Bearer ...', sign in with \
             --oauth-login, or give OAuth client credentials with --oauth-client-id",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picks_the_bearer_challenge() {
        let header =
            r#"Basic realm="a, b", Bearer Realm="say \"hi\"", scope="read write",error = bad"#;
        let challenge = Challenge::parse(401, header);
        assert_eq!(challenge.scheme, "Bearer");
        assert_eq!(challenge.parameter("realm"), Some("say \"hi\""));
        assert_eq!(challenge.parameter("scope"), Some("read write"));
        assert_eq!(challenge.parameter("error"), Some("bad"));
        assert_eq!(Challenge::parse(401, "").scheme, "");
    }
}
