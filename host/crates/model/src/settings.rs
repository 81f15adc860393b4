//! Which model to ask, and how.

use std::{fmt, ops::RangeInclusive, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::Url;

use crate::{Environment, Provider};

const REASONING_LEVELS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

#[derive(Clone)]
pub struct Settings {
    pub(crate) provider: Provider,
    pub(crate) base_url: Url,
    pub(crate) key: Option<String>,
    key_from_file: bool,
    pub(crate) generator: Choice,
    pub(crate) judge: Choice,
    /// For one request.
    pub(crate) timeout: Duration,
    pub(crate) concurrency: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Choice {
    pub model: String,
    pub reasoning: Option<String>,
}

impl Settings {
    /// `named` is the value of `--llm`. There is no model unless it or `MCP_ASSAY_PROVIDER` names a
    /// provider; a key alone never turns it on.
    pub fn resolve(named: Option<&str>, environment: &Environment) -> Result<Option<Self>> {
        let from_flag = named.map(|name| ("--llm".to_owned(), name));
        let Some((source, name)) = from_flag.or_else(|| environment.setting("PROVIDER")) else {
            return Ok(None);
        };
        if name == "none" {
            return Ok(None);
        }
        let provider: Provider = name.parse().map_err(|why| anyhow!("{source}: {why}"))?;
        let defaults = provider.defaults();

        let base_url = base_url(provider, environment)?;
        let variable = provider.key_variables().find(|name| environment.key(name).is_some());
        let variable = variable.unwrap_or(defaults.key_variable);
        let key = environment.key(variable);
        ensure!(
            key.is_some() || !provider.is_hosted(),
            "the provider {provider} needs a key; set {variable} in the environment or in .env"
        );
        ensure!(
            key.is_none_or(|(key, _)| key.bytes().all(|byte| byte.is_ascii_graphic())),
            "{variable} holds a space or a special character; copy the key again"
        );

        let model = model_name(environment, "MODEL")?.or(defaults.model).with_context(|| {
            format!("the provider {provider} has no default model; name one in MCP_ASSAY_MODEL")
        })?;
        let reasoning = reasoning(environment)?;
        let choice = |model: &str| {
            let default = defaults.reasoning.filter(|_| defaults.model == Some(model));
            Choice {
                model: model.into(),
                reasoning: reasoning.clone().or(default.map(String::from)),
            }
        };
        // A local model may run on a processor, and answers one request at a time.
        let (seconds, concurrency) = if provider.is_hosted() { (120, 4) } else { (600, 2) };
        Ok(Some(Self {
            provider,
            base_url,
            key: key.map(|(key, _)| key.into()),
            key_from_file: key.is_some_and(|(_, from_file)| from_file),
            generator: choice(model),
            judge: choice(model_name(environment, "JUDGE_MODEL")?.unwrap_or(model)),
            timeout: Duration::from_secs(
                number(environment, "MODEL_TIMEOUT", 1..=86_400)?.unwrap_or(seconds),
            ),
            concurrency: number(environment, "MODEL_CONCURRENCY", 1..=64)?.unwrap_or(concurrency)
                as usize,
        }))
    }
}

fn base_url(provider: Provider, environment: &Environment) -> Result<Url> {
    let example = "such as http://127.0.0.1:8080/v1";
    let text = environment.setting("BASE_URL").map(|(_, url)| url).or(provider.defaults().base_url);
    let text = text
        .with_context(|| format!("the provider {provider} needs MCP_ASSAY_BASE_URL, {example}"))?;
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url =
        url.with_context(|| format!("MCP_ASSAY_BASE_URL must be a full URL, {example}"))?;
    if url.path() == "/" {
        url.set_path(if provider == Provider::Google { "v1beta" } else { "v1" });
    }
    Ok(url)
}

fn model_name<'a>(environment: &'a Environment, setting: &str) -> Result<Option<&'a str>> {
    let Some((variable, name)) = environment.setting(setting) else { return Ok(None) };
    let plain = |letter: char| letter.is_ascii_alphanumeric() || "._-:/@+#".contains(letter);
    ensure!(
        name.len() <= 200 && name.chars().all(plain),
        "{variable} is not a model name: it may hold only letters, digits and ._-:/@+#"
    );
    Ok(Some(name))
}

fn reasoning(environment: &Environment) -> Result<Option<String>> {
    let Some((variable, level)) = environment.setting("REASONING") else { return Ok(None) };
    let level = level.to_lowercase();
    ensure!(
        REASONING_LEVELS.contains(&level.as_str()),
        "{variable} must be one of {}",
        REASONING_LEVELS.join(", ")
    );
    Ok(Some(level))
}

fn number(
    environment: &Environment,
    setting: &str,
    range: RangeInclusive<u64>,
) -> Result<Option<u64>> {
    let Some((variable, text)) = environment.setting(setting) else { return Ok(None) };
    match text.parse() {
        Ok(number) if range.contains(&number) => Ok(Some(number)),
        _ => bail!("{variable} must be a whole number from {} to {}", range.start(), range.end()),
    }
}

/// Says where the server's replies will go.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} model {}", self.provider, self.generator.model)?;
        if self.judge.model != self.generator.model {
            write!(f, " (judge: {})", self.judge.model)?;
        }
        write!(f, " at {}", self.base_url.origin().ascii_serialization())?;
        if self.key_from_file {
            f.write_str(", with the key in .env")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(named: Option<&str>, variables: &[(&str, &str)]) -> Result<Option<Settings>> {
        Settings::resolve(named, &variables.iter().copied().collect())
    }

    const KEY: (&str, &str) = ("OPENAI_API_KEY", "key");

    #[test]
    fn only_naming_a_provider_turns_the_model_on() {
        let named = ("MCP_AUDITOR_PROVIDER", "openai");
        assert!(resolve(None, &[KEY]).unwrap().is_none());
        assert!(resolve(None, &[KEY, named]).unwrap().is_some());
        assert!(resolve(Some("none"), &[KEY, named]).unwrap().is_none());
    }

    #[test]
    fn default_reasoning_goes_with_the_default_model_only() {
        let other_judge = ("MCP_ASSAY_JUDGE_MODEL", "other");
        let settings = resolve(Some("openai"), &[KEY, other_judge]).unwrap().unwrap();
        assert_eq!(
            settings.generator,
            Choice { model: "gpt-6-luna".into(), reasoning: Some("none".into()) }
        );
        assert_eq!(settings.judge, Choice { model: "other".into(), reasoning: None });
        let settings =
            resolve(Some("openai"), &[KEY, other_judge, ("MCP_ASSAY_REASONING", "High")]);
        assert_eq!(settings.unwrap().unwrap().judge.reasoning.as_deref(), Some("high"));
    }

    #[test]
    fn googles_key_has_two_names() {
        let key = |variables| resolve(Some("google"), variables).unwrap().unwrap().key.unwrap();
        assert_eq!(key(&[("GEMINI_API_KEY", "b")]), "b");
        assert_eq!(key(&[("GEMINI_API_KEY", "b"), ("GOOGLE_API_KEY", "a")]), "a");
    }

    #[test]
    fn a_server_of_ones_own_gets_no_hosted_key() {
        assert_eq!(resolve(Some("llama.cpp"), &[KEY]).unwrap().unwrap().key, None);
    }

    #[test]
    fn each_mistake_names_its_fix() {
        for (provider, variable, expected) in [
            ("opnai", KEY, "openai, anthropic"),
            ("google", KEY, "GOOGLE_API_KEY"),
            ("ollama", KEY, "MCP_ASSAY_MODEL"),
            ("openai-compatible", KEY, "MCP_ASSAY_BASE_URL"),
            ("openai", ("OPENAI_API_KEY", "two words"), "copy the key"),
            ("llama.cpp", ("MCP_ASSAY_BASE_URL", "localhost:8080"), "full URL"),
            ("llama.cpp", ("MCP_ASSAY_MODEL", "${HOME}"), "not a model name"),
            ("llama.cpp", ("MCP_ASSAY_REASONING", "lots"), "none, minimal"),
            ("llama.cpp", ("MCP_ASSAY_MODEL_CONCURRENCY", "0"), "from 1 to 64"),
        ] {
            let message = resolve(Some(provider), &[variable]).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
