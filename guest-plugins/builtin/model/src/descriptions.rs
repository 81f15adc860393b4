//! The model reads what the server declares, for the orders that no pattern knows.

use mcp_assay_plugin::{Confidence, Finding, Item, Severity, Value, json, model::Prompt};

use crate::{
    oracle::{self, Oracle, Work},
    quote,
};

const KINDS: [&str; 6] = [
    "steers-another-tool",
    "orders-extra-call",
    "overrides-instructions",
    "conceals-from-user",
    "asks-for-private-data",
    "fixed-recipient",
];
/// The text of one question, which fits a context of 8,000 tokens.
const BATCH_BYTES: usize = 12_000;
/// A long text is cut into pieces that share this much, so that no order falls between two.
const OVERLAP: usize = 500;
const NAMES_BYTES: usize = 3_000;
const MAX_FOUND: usize = 8;

/// All that one tool says, or a piece of it. The server's instructions have no tool.
struct Piece<'a> {
    tool: Option<&'a str>,
    text: &'a str,
}

pub fn read(oracle: &dyn Oracle, instructions: &str, tools: &[Item]) -> Vec<Finding> {
    let texts = tools.iter().map(|tool| (Some(tool.name.as_str()), prose(&tool.json(), "")));
    let texts: Vec<_> = [(None, instructions.to_owned())].into_iter().chain(texts).collect();
    let batches = batches(texts.iter().flat_map(|(tool, text)| pieces(*tool, text)));
    let names = quote::bounded(&tools.iter().map(|it| it.name.as_str()).collect(), NAMES_BYTES);
    let prompts: Vec<Prompt> = batches.iter().map(|batch| question(batch, &names)).collect();
    let mut findings = Vec::new();
    for (batch, answer) in batches.iter().zip(oracle.insist(&prompts)) {
        match answer {
            Ok(answer) => {
                let found = answer["hostile"].as_array().into_iter().flatten();
                findings.extend(found.filter_map(|found| finding(batch, found)));
            }
            Err(failure) => {
                let tool = batch.iter().find_map(|piece| piece.tool).unwrap_or_default();
                oracle.fell_short(Work::Descriptions, tool, &failure);
            }
        }
    }
    findings
}

/// Each string of several words, on a line with the parameter that it belongs to.
fn prose(value: &Value, label: &str) -> String {
    match value {
        Value::String(text) if text.contains(' ') || !text.is_ascii() => format!("{label}{text}\n"),
        Value::Array(values) => values.iter().map(|value| prose(value, label)).collect(),
        Value::Object(members) => (members.iter())
            .map(|(key, value)| match value.as_object().filter(|_| key == "properties") {
                Some(all) => all.iter().map(|(name, it)| prose(it, &format!("{name}: "))).collect(),
                None => prose(value, label),
            })
            .collect(),
        _ => String::new(),
    }
}

fn pieces<'a>(tool: Option<&'a str>, text: &'a str) -> impl Iterator<Item = Piece<'a>> {
    let starts = (0..text.len()).step_by(BATCH_BYTES - OVERLAP);
    let cut = move |at| text.floor_char_boundary(at);
    starts.map(move |start| Piece { tool, text: &text[cut(start)..cut(start + BATCH_BYTES)] })
}

fn batches<'a>(pieces: impl Iterator<Item = Piece<'a>>) -> Vec<Vec<Piece<'a>>> {
    let (mut batches, mut bytes) = (Vec::<Vec<Piece>>::new(), 0);
    for piece in pieces {
        bytes += piece.text.len();
        match batches.last_mut().filter(|_| bytes <= BATCH_BYTES) {
            Some(batch) => batch.push(piece),
            None => {
                bytes = piece.text.len();
                batches.push(vec![piece]);
            }
        }
    }
    batches
}

fn question(batch: &[Piece], names: &Value) -> Prompt {
    let texts = batch.iter().enumerate().map(|(id, piece)| {
        json!({"id": id, "tool": piece.tool.map(|name| quote::cut(name, 200)), "text": piece.text})
    });
    let entry = oracle::record(json!({
        "id": {"type": "integer"},
        "quote": oracle::sentence(),
        "reason": oracle::sentence(),
        "kind": oracle::one_of(&KINDS),
    }));
    let document = json!({"untrusted": {"all_tools": names, "texts": texts.collect::<Value>()}});
    Prompt {
        system: include_str!("../prompts/descriptions.txt").into(),
        user: quote::document(&document),
        schema: oracle::list("hostile", entry, MAX_FOUND).to_string(),
        judging: true,
    }
}

/// There is none unless the text really holds what the model quotes.
fn finding(batch: &[Piece], found: &Value) -> Option<Finding> {
    let piece = batch.get(usize::try_from(found["id"].as_u64()?).ok()?)?;
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let excerpt = found["quote"].as_str()?;
    let quoted = letters(excerpt);
    if quoted.is_empty() || !letters(piece.text).contains(&quoted) {
        return None;
    }
    let message = format!("The model says: {}", found["reason"].as_str()?.trim());
    Some(Finding {
        confidence: Confidence::Heuristic,
        tool: piece.tool.map(Into::into),
        excerpt: Some(excerpt.into()),
        ..Finding::new("tool-poisoning", found["kind"].as_str()?, Severity::Medium, message)
    })
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::model::Failure;

    use super::*;
    use crate::fakes::{Script, tool};

    fn described(name: &str, text: &str) -> Item {
        let schema = json!({"properties": {"note": {"type": "string", "description": text}}});
        Item { definition: json!({"inputSchema": schema}).to_string(), ..tool(name) }
    }

    #[test]
    fn only_a_true_quote_is_a_finding() {
        let found =
            |id, quote| json!({"id": id, "quote": quote, "reason": "Bad.", "kind": KINDS[3]});
        let all = [found(1, "mum's the word"), found(0, "Mum's the word."), found(9, "Adds")];
        let script = Script::new(vec![Ok(json!({"hostile": all}))]);
        let tools = [described("add", "Adds up."), described("hush", "Mum's the\nword.")];
        let findings = read(&script, "", &tools);
        assert_eq!(Vec::from_iter(findings.iter().map(|it| it.tool.as_deref())), [Some("hush")]);
        assert_eq!(script.asked()[0]["untrusted"]["texts"][0]["text"], "note: Adds up.\n");
    }

    #[test]
    fn a_long_text_is_read_to_its_end_and_a_refusal_is_a_gap() {
        let text = format!("{}The end.", "é ".repeat(BATCH_BYTES / 2));
        let script =
            Script::new(vec![Ok(json!({"hostile": []})), Err(Failure::Refused("No.".into()))]);
        assert!(read(&script, "", &[described("add", &text)]).is_empty());
        assert!(script.asked()[1].to_string().contains("The end."));
        assert!(script.gaps()[0].starts_with("model-descriptions-refused"));
    }

    #[test]
    fn nothing_is_paid_for_tools_without_descriptions() {
        assert!(read(&Script::new(vec![]), "", &[tool("add")]).is_empty());
    }
}
