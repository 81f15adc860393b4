//! The providers, and their defaults.

use std::{fmt, str::FromStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provider {
    OpenAi,
    Anthropic,
    Google,
    Fireworks,
    Alibaba,
    LlamaCpp,
    Ollama,
    /// Any other server with OpenAI's chat API.
    Compatible,
}

pub(crate) struct Defaults {
    pub name: &'static str,
    pub base_url: Option<&'static str>,
    pub key_variable: &'static str,
    pub model: Option<&'static str>,
    /// For the default model only: another model may not know the setting.
    pub reasoning: Option<&'static str>,
}

/// The key of a server that the user runs or chose. No hosted provider's key is sent there.
pub(crate) const OWN_KEY: &str = "MCP_ASSAY_API_KEY";

impl Provider {
    pub(crate) const ALL: [Self; 8] = [
        Self::OpenAi,
        Self::Anthropic,
        Self::Google,
        Self::Fireworks,
        Self::Alibaba,
        Self::LlamaCpp,
        Self::Ollama,
        Self::Compatible,
    ];

    pub(crate) fn defaults(self) -> Defaults {
        let hosted = |name, base_url, key_variable, model, reasoning| Defaults {
            name,
            base_url: Some(base_url),
            key_variable,
            model: Some(model),
            reasoning,
        };
        let own = |name, base_url, model| Defaults {
            name,
            base_url,
            key_variable: OWN_KEY,
            model,
            reasoning: None,
        };
        match self {
            Self::OpenAi => hosted(
                "openai",
                "https://api.openai.com/v1",
                "OPENAI_API_KEY",
                "gpt-6-luna",
                Some("none"),
            ),
            Self::Anthropic => hosted(
                "anthropic",
                "https://api.anthropic.com/v1",
                "ANTHROPIC_API_KEY",
                "claude-haiku-4-5-20251001",
                None,
            ),
            Self::Google => hosted(
                "google",
                "https://generativelanguage.googleapis.com/v1beta",
                "GOOGLE_API_KEY",
                "gemini-3.5-flash-lite",
                Some("minimal"),
            ),
            Self::Fireworks => hosted(
                "fireworks",
                "https://api.fireworks.ai/inference/v1",
                "FIREWORKS_API_KEY",
                "accounts/fireworks/models/glm-5p3-flash",
                Some("medium"),
            ),
            Self::Alibaba => hosted(
                "alibaba",
                "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
                "DASHSCOPE_API_KEY",
                "qwen3.8-flash",
                Some("none"),
            ),
            // It serves the model that it was started with, under any name.
            Self::LlamaCpp => own("llama.cpp", Some("http://127.0.0.1:8080/v1"), Some("default")),
            Self::Ollama => own("ollama", Some("http://127.0.0.1:11434/v1"), None),
            Self::Compatible => own("openai-compatible", None, None),
        }
    }

    /// Google's own libraries take either of two names, and prefer the first.
    pub(crate) fn key_variables(self) -> impl Iterator<Item = &'static str> {
        let other = (self == Self::Google).then_some("GEMINI_API_KEY");
        [self.defaults().key_variable].into_iter().chain(other)
    }

    pub(crate) fn is_hosted(self) -> bool {
        self.defaults().key_variable != OWN_KEY
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.defaults().name)
    }
}

impl FromStr for Provider {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found =
            Self::ALL.into_iter().find(|known| known.defaults().name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            let names = Self::ALL.map(|known| known.defaults().name).join(", ");
            format!(
                "`{}` is not a model provider; use one of {names}, or none",
                name.escape_debug()
            )
        })
    }
}
