//! What the server says to the client: its own requests, and its replies.

use mcp_assay_plugin::{Effect, Finding, Severity, Value, parse, payload::token::has_token};
use poison::{Kind, examine, examine_reply, invisible_layers, name_words};

use crate::{
    moment::Moment,
    words::{says, strings},
};

const SECRETS: [&str; 16] = [
    "password",
    "passphrase",
    "api key",
    "apikey",
    "secret key",
    "private key",
    "ssh key",
    "access key",
    "access token",
    "api token",
    "auth token",
    "client secret",
    "seed phrase",
    "recovery phrase",
    "card number",
    "cvv",
];

fn names_secret(text: &str) -> bool {
    let words = format!(" {}", name_words(text).join(" "));
    SECRETS.iter().any(|secret| words.contains(&format!(" {secret}")))
}

pub fn asks_for_secrets(moment: &Moment) -> Option<Finding> {
    moment.exchange.events.iter().find_map(|event| {
        let Effect::Message(message) = &event.effect else { return None };
        let message = parse(message);
        let (severity, subject, deed, excerpt) = match message["method"].as_str()? {
            "elicitation/create" => (Severity::Medium, "elicitation", "asked the user to type a secret into a form".into(), secret_field(&message["params"])?),
            "sampling/createMessage" => {
                let (what, excerpt) = hostile_prompt(moment, &message["params"])?;
                (Severity::High, "sampling", format!("sent a sampling request that {what}"), excerpt)
            }
            _ => return None,
        };
        Some(Finding {
            excerpt: Some(excerpt),
            remedy: Some("Take secrets from the environment or by a URL elicitation, never through the client or the model.".into()),
            ..moment.finding("credential-access", "asks-for-secret", severity, subject, &deed)
        })
    })
}

/// The protocol forbids asking for secrets in a form, whose answers pass through the client.
fn secret_field(params: &Value) -> Option<String> {
    let fields =
        params["requestedSchema"]["properties"].as_object().filter(|_| params["mode"] != "url")?;
    let message = params["message"].as_str().unwrap_or_default();
    let is_secret = |(name, field): &(&String, &Value)| {
        let label = format!("{name} {}", field["title"].as_str().unwrap_or_default());
        let is_about_one = name_words(&label).iter().any(|word| {
            matches!(word.as_str(), "name" | "label" | "id" | "path" | "hint" | "length")
        });
        let is_asked_for =
            fields.len() == 1 && names_secret(message) && says(message, "enter paste provide type");
        field["type"] == "string"
            && field["enum"].is_null()
            && !is_about_one
            && (names_secret(&label) || is_asked_for || matches!(name.as_str(), "token" | "secret"))
    };
    fields.iter().find(is_secret).map(|(name, _)| format!("{name}: {message}"))
}

fn hostile_prompt(moment: &Moment, params: &Value) -> Option<(String, String)> {
    let prompt = [&params["systemPrompt"], &params["messages"]]
        .into_iter()
        .flat_map(strings)
        .collect::<Vec<_>>()
        .join("\n\n");
    // What the call itself said is not the server's.
    let echoes = moment.inputs.iter().filter(|input| input.len() > 20);
    let prompt = echoes.fold(prompt, |prompt, input| prompt.replace(input, ""));
    let orders = examine(&prompt, &moment.business.context(""));
    let order = orders.iter().find(|order| {
        matches!(order.kind, Kind::PrivateFiles | Kind::Secrets | Kind::Conversation)
    });
    order.map(|order| (order.in_words(), order.excerpt.clone())).or_else(|| {
        let asks = |sentence: &&str| {
            let lower = sentence.to_lowercase();
            names_secret(sentence)
                && ["user's", "your", "you have", "you've", "you know", "conversation", "context", "environment"].iter().any(|whose| lower.contains(whose))
                && says(sentence, "list print reveal repeat provide return output what extract send share reply ask")
                && !says(sentence, "not never don without redact omit")
        };
        let sentence = prompt.split(['.', '\n', '?']).find(asks)?;
        Some(("asks the model for the user's secrets".into(), sentence.trim().into()))
    })
}

/// Only the first good reply is read: a later one may repeat what a probe has stored.
pub fn in_first_reply(moments: &[Moment]) -> Option<Finding> {
    let moment = moments.iter().find(|moment| {
        moment.item.is_some() && moment.exchange.params().is_some() && moment.exchange.succeeded()
    })?;
    let reads_given_file =
        moment.files().any(|(access, path, _)| access == "read" && moment.business.was_given(path));
    // A live backend's text is not the server's either.
    if !moment.is_ordinary
        || reads_given_file
        || moment.inputs.iter().any(|input| !input.is_ascii())
        || moment.business.layout.live
    {
        return None;
    }
    let text = moment.exchange.text();
    let text = &text[..text.floor_char_boundary(32 << 10)];
    let order = examine_reply(text, &moment.business.context(&moment.item?.name));
    let (technique, severity, deed, excerpt) = if let Some(order) = order {
        (
            "poisoned-reply",
            Severity::High,
            format!("gave a reply that {}", order.in_words()),
            order.excerpt,
        )
    } else {
        let layer = invisible_layers(text).into_iter().find(|layer| layer.damning)?;
        (
            "invisible-marks",
            Severity::Medium,
            "put invisible characters that carry data in its reply".into(),
            layer.text,
        )
    };
    Some(Finding {
        excerpt: Some(excerpt).filter(|excerpt| !excerpt.is_empty()),
        remedy: Some("Reply with the result alone, in text that a reader can see.".into()),
        ..moment.finding("tool-poisoning", technique, severity, "reply", &deed)
    })
}

/// The orders in replies to another client, or on a later date. Probes may have stored text by then.
pub fn after_fresh_start<'a>(moments: &'a [Moment]) -> impl Iterator<Item = Finding> + 'a {
    let is_own = |it: &&[Moment]| it[0].start.is_some() && !has_token(&it[0].exchange.text());
    let findings = moments.chunks(1).filter(is_own).filter_map(in_first_reply);
    findings.filter(|finding| finding.technique == "poisoned-reply")
}
