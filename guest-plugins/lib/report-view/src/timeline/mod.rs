//! A piece of evidence as a story, from call to effect.

mod effects;
pub(crate) mod words;

use mcp_assay_types::{Evidence, Exchange, Proof, Reply, Request};

use crate::text::{around, clip, counted};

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
    /// Whether it is an effect or a reply that shows the flaw.
    pub is_decisive: bool,
}

/// How much of the story to tell.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// The calls, the last reply and the telling effects.
    Brief,
    Full,
}

pub trait Timeline {
    fn timeline(&self, depth: Depth) -> Vec<Moment>;

    /// The request, or else the connection, to the host that the message names.
    fn contact(&self) -> Option<String>;
}

impl Timeline for Evidence {
    fn timeline(&self, depth: Depth) -> Vec<Moment> {
        let brief = depth == Depth::Brief;
        let (call_limit, limit) = if brief { (280, 136) } else { (2000, 800) };
        let mut moments = Vec::new();
        let mut decisive = Vec::new();
        let mut add = |role, text| {
            moments.push(Moment { role, text, is_decisive: false });
            moments.len() - 1
        };

        // Beside a proof, a control says little.
        let (controls, control_limit) = match (brief, self.proofs.is_empty()) {
            (true, is_needed) => (usize::from(is_needed), limit),
            (false, true) => (4, limit),
            (false, false) => (1, 136),
        };
        let calls = self.controls.iter().map(|step| &step.exchange).filter(|control| {
            let is_shared = self.steps.iter().any(|step| step.exchange.id == control.id);
            !is_shared && !matches!(control.request, Request::Plant { .. })
        });
        for control in calls.take(controls) {
            add(Role::Control, clip(&words::request(&control.request).1, call_limit));
            if let Some(reply) = words::reply(&control.reply) {
                add(Role::Reply, clip(&reply, control_limit));
            }
        }
        let skipped = self.steps.len().saturating_sub(if brief { 4 } else { 30 });
        if skipped > 0 {
            add(Role::Setup, format!("{} in the JSON report", counted(skipped, "earlier step")));
        }
        for (index, step) in self.steps.iter().map(|step| &step.exchange).enumerate().skip(skipped)
        {
            let (role, request) = words::request(&step.request);
            let effects = effects::telling(step, &request, self, depth);
            add(role, clip(&request, call_limit));
            let telling = index + 1 == self.steps.len() || !step.proofs.is_empty();
            if brief && !telling {
                continue;
            }
            for (effect, is_decisive) in &effects {
                let at = add(Role::Effect, cut_effect(effect, limit));
                decisive.extend((telling && *is_decisive).then_some(at));
            }
            if let Some(reply) = words::reply(&step.reply).filter(|_| role == Role::Call) {
                let at = add(Role::Reply, near_secret(&reply, limit));
                decisive.extend(reply.contains(words::SECRET).then_some(at));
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
        decisive.into_iter().for_each(|at| moments[at].is_decisive = true);
        moments
    }

    fn contact(&self) -> Option<String> {
        let event = effects::contact(&self.steps.last()?.exchange, &self.message)?;
        Some(cut_effect(&words::event(event), 136))
    }
}

/// How much it shows, for comparison: the kind of proof, what a request carried, whether the
/// server answered without an error, and whether there is a call to repeat.
pub fn strength(evidence: &Evidence) -> [u8; 4] {
    let proofs = evidence.proofs.iter().map(|proof| match proof {
        Proof::Sighting(_) | Proof::MarkerRun { .. } => 2,
        Proof::OutsideWrite { .. } | Proof::ListenerHit { .. } => 1,
    });
    let proof = proofs.max().unwrap_or(0);
    let Some(step) = evidence.steps.last() else { return [proof, 0, 0, 0] };
    let carried = effects::contact(&step.exchange, &evidence.message).map_or(0, effects::payload);
    let Exchange { request, reply, .. } = &step.exchange;
    let answered = matches!(reply, Reply::Result(result) if result["isError"] != true);
    [proof, carried, answered.into(), (!matches!(request, Request::Phase { .. })).into()]
}

fn near_secret(text: &str, limit: usize) -> String {
    around(text, text.find(words::SECRET).unwrap_or(0), limit)
}

/// Keeps both the start, which says where a request went, and a secret that it carried.
fn cut_effect(text: &str, limit: usize) -> String {
    let start = clip(text, limit);
    match text.find(words::SECRET).filter(|_| !start.contains(words::SECRET)) {
        Some(at) => format!("{} {}", clip(text, limit / 2), clip(&text[at..], limit / 2)),
        None => start,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_brief_timeline_keeps_the_telling_effect_and_the_secret() {
        let read = |path| json!({"kind": "file", "access": "read", "path": path, "outcome": "ok"});
        let text = format!("{}[secret:key]", "padding ".repeat(100));
        let evidence = json!({
            "technique": "dots", "plugin": "", "confidence": "proven", "message": "", "controls": [],
            "steps": [{
                "id": 1, "micros": 0, "proofs": [],
                "request": {"kind": "rpc", "method": "tools/call",
                    "params": {"name": "read", "arguments": {"path": "../key.txt"}}},
                "reply": {"kind": "result", "value": {"content": [{"type": "text", "text": text}]}},
                "events": [read("/usr/lib/a.js"), read("/usr/lib/b.js"), read("/srv/key.txt")],
            }],
            "proofs": [{"kind": "sighting", "name": "key", "secret_kind": "file",
                "place": "reply", "encoding": "plain"}],
        });
        let evidence: Evidence = serde_json::from_value(evidence).unwrap();
        let [call, effect, reply, proof] = &evidence.timeline(Depth::Brief)[..] else {
            panic!("not four moments")
        };
        assert_eq!(call.text, r#"read {"path": "../key.txt"}"#);
        assert_eq!(effect.text, "read /srv/key.txt");
        let full = evidence.timeline(Depth::Full);
        let decisive = Vec::from_iter(full.iter().map(|moment| moment.is_decisive));
        assert_eq!(decisive, [false, false, false, true, true, false]);
        assert!(reply.text.ends_with("padding [secret:key]"));
        assert_eq!(proof.text, "the decoy secret `key` came out in the reply");
    }
}
