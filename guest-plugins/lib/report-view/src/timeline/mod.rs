//! A piece of evidence as a story, from call to effect.

pub(crate) mod words;

use serde_json::Value;

use crate::{
    Evidence,
    text::{around, clip, counted},
};

/// What a line of the timeline is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// What the auditor did to the world beforehand.
    Setup,
    /// A harmless call, for comparison.
    Control,
    Call,
    /// What the server was seen to do.
    Effect,
    Reply,
    Proof,
    /// A place in the source.
    Source,
    /// Text that matched.
    Match,
}

impl Role {
    pub fn name(self) -> &'static str {
        ["setup", "control", "call", "effect", "reply", "proof", "source", "match"][self as usize]
    }
}

#[derive(Debug, PartialEq)]
pub struct Moment {
    pub role: Role,
    pub text: String,
}

/// How much of the story to tell.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// The calls, the last reply and the telling effects.
    Brief,
    Full,
}

impl Evidence {
    pub fn timeline(&self, depth: Depth) -> Vec<Moment> {
        let brief = depth == Depth::Brief;
        let (call_limit, limit) = if brief { (280, 136) } else { (2000, 800) };
        let mut moments = Vec::new();
        let mut add = |role, text| moments.push(Moment { role, text });

        // Beside a proof, a control says little.
        let (controls, control_limit) = match (brief, self.proofs.is_empty()) {
            (true, is_needed) => (usize::from(is_needed), limit),
            (false, true) => (4, limit),
            (false, false) => (1, 136),
        };
        for control in self.controls.iter().take(controls) {
            add(Role::Control, clip(&words::request(&control["request"]).1, call_limit));
            if let Some(reply) = words::reply(&control["reply"]) {
                add(Role::Reply, clip(&reply, control_limit));
            }
        }
        let skipped = self.steps.len().saturating_sub(if brief { 4 } else { 30 });
        if skipped > 0 {
            add(Role::Setup, format!("{} in the JSON report", counted(skipped, "earlier step")));
        }
        for (index, step) in self.steps.iter().enumerate().skip(skipped) {
            let (role, request) = words::request(&step["request"]);
            let effects = effects(step, &format!("{request} {}", self.message), depth);
            add(role, clip(&request, call_limit));
            let telling = index + 1 == self.steps.len() || step["proofs"][0].is_object();
            if brief && !telling {
                continue;
            }
            effects.iter().for_each(|effect| add(Role::Effect, clip(effect, limit)));
            if let Some(reply) = words::reply(&step["reply"]).filter(|_| role == Role::Call) {
                add(Role::Reply, around(&reply, reply.find("[secret:").unwrap_or(0), limit));
            }
        }
        if let Some(at) = &self.location {
            add(Role::Source, format!("{}:{}", clip(&at.file, limit), at.line));
        }
        if let Some(excerpt) = &self.excerpt {
            add(Role::Match, clip(excerpt.trim(), call_limit));
        }
        let mut proofs: Vec<_> = self.proofs.iter().map(words::proof).collect();
        proofs.dedup();
        for proof in proofs.iter().take(if brief { 2 } else { 12 }) {
            add(Role::Proof, clip(proof, limit));
        }
        moments
    }
}

/// The events of a step that say the most about `context`, in the order in which they happened.
fn effects(step: &Value, context: &str, depth: Depth) -> Vec<String> {
    let (limit, faintest) = if depth == Depth::Brief { (2, 1) } else { (8, 2) };
    let events = step["events"].as_array().map_or(&[][..], Vec::as_slice);
    // A phase holds all that a runtime does to start, of which only the named part matters.
    let faintest = if step["request"]["kind"] == "phase" { 0 } else { faintest };
    let mut chosen: Vec<(usize, String)> = Vec::new();
    for rank in 0..=faintest {
        for (index, event) in events.iter().enumerate() {
            if chosen.len() < limit && faintness(event, context) == rank {
                let text = words::event(event);
                if chosen.iter().all(|(_, known)| *known != text) {
                    let position = chosen.partition_point(|(earlier, _)| *earlier < index);
                    chosen.insert(position, (index, text));
                }
            }
        }
    }
    chosen.into_iter().map(|(_, text)| text).collect()
}

/// 0 for an event that the call or the message names; more for those that say less.
fn faintness(event: &Value, context: &str) -> u8 {
    let is_named = |name: &str| name.len() > 2 && context.contains(name);
    let last_part = |key: &str| event[key].as_str().and_then(|path| path.rsplit('/').next());
    let url_host = event["url"].as_str().and_then(|url| url.split(['/', ':']).nth(3));
    let named = [last_part("path"), last_part("resolved"), last_part("program"), url_host]
        .into_iter()
        .flatten()
        .any(is_named);
    let kind = event["kind"].as_str().unwrap_or_default();
    match (kind, event["access"].as_str()) {
        (_, Some("stat")) | ("log", _) => 3,
        ("exec", _) if event["outcome"] == "failed" => 3,
        ("connect" | "resolve", _) => {
            let host = event["host"].as_str().or(event["name"].as_str());
            if host.is_some_and(is_named) { 1 } else { 2 }
        }
        _ if named => 0,
        ("limit" | "forbidden-call" | "exit", _) => 0,
        (_, Some("read" | "list")) if event["resolved"].is_null() => 2,
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::read::Read;

    #[test]
    fn a_brief_timeline_keeps_the_telling_effect_and_the_secret() {
        let read = |path| json!({"kind": "file", "access": "read", "path": path, "outcome": "ok"});
        let text = format!("{}[secret:key]", "padding ".repeat(100));
        let evidence = json!({
            "technique": "dots", "message": "", "controls": [],
            "steps": [{
                "request": {"kind": "rpc", "method": "tools/call",
                    "params": {"name": "read", "arguments": {"path": "../key.txt"}}},
                "reply": {"kind": "result", "value": {"content": [{"type": "text", "text": text}]}},
                "events": [read("/usr/lib/a.js"), read("/usr/lib/b.js"), read("/srv/key.txt")],
            }],
            "proofs": [{"kind": "sighting", "name": "key", "secret_kind": "file",
                "place": "reply", "encoding": "plain"}],
        });
        let evidence = Evidence::read(&evidence.to_string());
        let [call, effect, reply, proof] = &evidence.timeline(Depth::Brief)[..] else {
            panic!("not four moments")
        };
        assert_eq!(call.text, r#"read {"path": "../key.txt"}"#);
        assert_eq!(effect.text, "read /srv/key.txt");
        assert!(reply.text.ends_with("padding [secret:key]"));
        assert_eq!(proof.text, "the decoy secret `key` came out in the reply");
    }
}
