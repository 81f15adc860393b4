//! Asks a provider: under a limit, with retries, and with the answer checked here.

use std::{
    error::Error,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result};
use mcp_assay_types::ModelUse;
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::{
    Settings,
    wire::{self, ProviderRequest, Question, Setback},
};

const ATTEMPTS: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// After this many questions in a row without a response, the provider counts as gone.
const OUTAGES: u32 = 3;
const RESPONSE_BYTES: usize = 4 << 20;
const MESSAGE_LENGTH: usize = 500;

pub struct Model {
    settings: Settings,
    http: reqwest::Client,
    slots: Semaphore,
    state: Mutex<State>,
}

struct State {
    usage: ModelUse,
    outages: u32,
    /// Why nothing more is sent.
    given_up: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub value: Result<Value, Failure>,
    /// Input and output together.
    pub tokens: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// The provider declined, with its message.
    Refused(String),
    /// The answer was cut off, or does not satisfy the schema.
    Invalid(String),
    Unavailable(String),
}

impl Model {
    pub fn new(settings: Settings) -> Result<Self> {
        // It fails only if a provider is installed already.
        #[allow(deprecated, reason = "the other provider needs more than stock Rust to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect would take the key along.
        let mut builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("mcp-assay/", env!("CARGO_PKG_VERSION")))
            .timeout(settings.timeout);
        if matches!(settings.base_url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            builder = builder.no_proxy();
        }
        if settings.base_url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        let usage = ModelUse {
            provider: settings.provider.to_string(),
            model: settings.generator.model.clone(),
            judge_model: settings.judge.model.clone(),
            ..ModelUse::default()
        };
        Ok(Self {
            http: builder.build().context("cannot set up HTTP for the model provider")?,
            slots: Semaphore::new(settings.concurrency),
            state: Mutex::new(State { usage, outages: 0, given_up: None }),
            settings,
        })
    }

    pub fn usage(&self) -> ModelUse {
        self.state().usage.clone()
    }

    /// The key, for redaction.
    pub fn secrets(&self) -> Vec<String> {
        self.settings.key.iter().cloned().collect()
    }

    /// Asks the judging or the generating model. A refusal is final: it is neither retried nor reworded.
    pub async fn ask(&self, system: &str, user: &str, schema: &Value, judging: bool) -> Answer {
        let mut tokens = 0;
        let choice = if judging { &self.settings.judge } else { &self.settings.generator };
        let value = self.answer(&Question { choice, system, user, schema }, &mut tokens).await;
        let value = value.map_err(|failure| match failure {
            Failure::Refused(why) => Failure::Refused(self.presentable(&why)),
            Failure::Invalid(why) => Failure::Invalid(self.presentable(&why)),
            Failure::Unavailable(why) => Failure::Unavailable(self.presentable(&why)),
        });
        Answer { value, tokens }
    }

    async fn answer(&self, question: &Question<'_>, tokens: &mut u64) -> Result<Value, Failure> {
        let validator = jsonschema::validator_for(question.schema).map_err(|error| {
            Failure::Invalid(format!("the plugin's schema is not valid: {error}"))
        })?;
        let request = wire::request(self.settings.provider, self.settings.key.as_deref(), question);
        let completion = wire::completion(self.settings.provider, &self.send(&request).await?);
        *tokens = completion.input_tokens + completion.output_tokens;
        {
            let usage = &mut self.state().usage;
            usage.input_tokens += completion.input_tokens;
            usage.output_tokens += completion.output_tokens;
        }
        let value =
            json_in(&completion.text?).ok_or(Failure::Invalid("the answer is not JSON".into()))?;
        if let Err(error) = validator.validate(&value) {
            let place = error.instance_path();
            return Err(Failure::Invalid(format!(
                "the answer breaks its schema at `{place}`: {}",
                error.masked()
            )));
        }
        Ok(value)
    }

    async fn send(&self, request: &ProviderRequest) -> Result<Value, Failure> {
        // Held while waiting too, so that a rate limit slows everyone down.
        let _slot = self.slots.acquire().await;
        let mut attempt = 0;
        loop {
            if let Some(why) = self.state().given_up.clone() {
                return Err(Failure::Unavailable(why));
            }
            attempt += 1;
            self.state().usage.requests += 1;
            match self.send_once(request).await {
                Ok(response) => {
                    self.state().outages = 0;
                    return Ok(response);
                }
                Err(Setback::Final(failure)) => return Err(failure),
                Err(Setback::Lasting(why)) => self.state().given_up = Some(why),
                Err(Setback::Passing { why, wait }) => {
                    let backoff = || {
                        (FIRST_WAIT * (1 << (attempt - 1))).mul_f64(rand::random_range(1.0..1.5))
                    };
                    let wait = wait.unwrap_or_else(backoff);
                    if attempt == ATTEMPTS || wait > LONGEST_WAIT {
                        return Err(self.outage(why));
                    }
                    tokio::time::sleep(wait).await;
                }
            }
        }
    }

    async fn send_once(&self, request: &ProviderRequest) -> Result<Value, Setback> {
        let mut url = self.settings.base_url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(&request.path);
        }
        let start = self.http.post(url).json(&request.body);
        let builder = request
            .headers
            .iter()
            .fold(start, |builder, (name, value)| builder.header(*name, value));
        let mut response = builder.send().await.map_err(|error| self.no_response(error))?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.no_response(error))? {
            body.extend_from_slice(&chunk);
            if body.len() > RESPONSE_BYTES {
                return Err(Setback::Final(Failure::Invalid(
                    "the response is larger than 4 MiB".into(),
                )));
            }
        }
        if !response.status().is_success() {
            let key_variable = self.settings.provider.defaults().key_variable;
            return Err(wire::classify(response.status(), response.headers(), &body, key_variable));
        }
        serde_json::from_slice(&body).map_err(|_| {
            Setback::Final(Failure::Invalid(
                "the response is not JSON; check MCP_ASSAY_BASE_URL".into(),
            ))
        })
    }

    fn no_response(&self, error: reqwest::Error) -> Setback {
        if error.is_timeout() {
            // The provider may have done the work, and would charge for it again.
            let seconds = self.settings.timeout.as_secs();
            return Setback::Final(
                self.outage(format!("no answer in {seconds} s; raise MCP_ASSAY_MODEL_TIMEOUT")),
            );
        }
        let error = error.without_url();
        let cause =
            std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
        let origin = self.settings.base_url.origin().ascii_serialization();
        Setback::Passing {
            why: format!("cannot reach {origin}: {}", cause.unwrap_or(&error)),
            wait: None,
        }
    }

    fn outage(&self, why: String) -> Failure {
        let mut state = self.state();
        state.outages += 1;
        if state.outages >= OUTAGES {
            state.given_up.get_or_insert_with(|| why.clone());
        }
        Failure::Unavailable(why)
    }

    /// Providers quote the key in their errors.
    fn presentable(&self, message: &str) -> String {
        let message = match &self.settings.key {
            Some(key) => message.replace(key, "[key]"),
            None => message.into(),
        };
        message
            .chars()
            .take(MESSAGE_LENGTH)
            .map(|letter| if letter.is_control() { ' ' } else { letter })
            .collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Without enforcement, models put their thoughts before the JSON and a code fence around it.
fn json_in(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().or_else(|| {
        let text = text.split_once("</think>").map_or(text, |(_, rest)| rest);
        let text = text.split_once("```json").map_or(text, |(_, rest)| rest);
        serde_json::Deserializer::from_str(&text[text.find(['{', '['])?..]).into_iter().next()?.ok()
    })
}
