//! What sets a probe apart from its control, and whether that is more than an echo or noise.

use std::collections::BTreeSet;

use mcp_assay_types::{
    Effect, Exchange, Outcome, Reply,
    payload::{ExchangeExtra, Fields, is_database},
};
use serde::{Deserialize, Serialize};

use crate::{
    json,
    progress::text::{self, Echo},
    server::is_runtime_noise,
};

const SLOW_MICROS: u64 = 500_000;
const LARGE_BYTES: u64 = 512 << 10;

/// What came of sending a control and its probe again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Repetition {
    /// They differed in the same way each time.
    Steady,
    /// The difference was seen once, and not again.
    Vanished,
    /// One and the same request differs from itself in that way.
    Noise,
}

/// Whether they differ in anything but what they repeat of their inputs.
pub fn differ(control: &Exchange, probe: &Exchange) -> bool {
    let echo = Echo::of([control, probe]);
    traits(control, &echo) != traits(probe, &echo)
}

/// Compares several answers to a control and to its probe. The first of each is the cited one.
pub fn compare(controls: &[&Exchange], probes: &[&Exchange]) -> Repetition {
    let echo = Echo::of(controls.iter().chain(probes).copied());
    let [controls, probes] =
        [controls, probes].map(|side| Vec::from_iter(side.iter().map(|it| traits(it, &echo))));
    let has_digit = |word: &String| text::has_digit(word);
    let numbers_drift = [&controls, &probes].into_iter().any(|side| {
        side[1..].windows(2).any(|pair| pair[0].symmetric_difference(&pair[1]).any(has_digit))
    });
    let mut verdict = Repetition::Noise;
    for (own, other) in [(&probes, &controls), (&controls, &probes)] {
        for word in own[0].difference(&other[0]) {
            let [here, there] =
                [own, other].map(|side| side.iter().filter(|it| it.contains(word)).count());
            if here == own.len() && there == 0 {
                return Repetition::Steady;
            }
            let is_fickle = here > 1 && there > 0 || numbers_drift && has_digit(word);
            // A word that every repetition has only went missing once.
            let is_everywhere = here == own.len() && there == other.len() - 1;
            if !is_fickle || is_everywhere {
                verdict = Repetition::Vanished;
            }
        }
    }
    verdict
}

/// The words of the reply and of what the server did, and marks for how the call ended.
fn traits(exchange: &Exchange, echo: &Echo) -> BTreeSet<String> {
    let ending = match &exchange.reply {
        Reply::Result(result) if result["isError"] != true => "#result",
        Reply::Result(_) | Reply::Error(_) => "#error",
        Reply::Timeout => "#timeout",
        Reply::Crashed(_) => "#crashed",
        Reply::Blocked(_) | Reply::NotSent(_) => "#unsent",
    };
    let mut traits = echo.other_words(&text::of(&exchange.reply));
    if let Reply::Result(result) = &exchange.reply {
        let rest = ["structuredContent", "_meta"].into_iter().filter_map(|key| result.get(key));
        traits.extend(rest.flat_map(|part| echo.other_words(&part.to_string())));
    }
    for event in exchange.events.iter().filter(|event| !is_runtime_noise(event)) {
        let (kind, texts) = match &event.effect {
            Effect::File { access, path, .. } if access.changes() => {
                ("#change", vec![path.as_str()])
            }
            Effect::File { path, .. } => ("#file", vec![path.as_str()]),
            Effect::Exec { args, .. } => ("#program", args.iter().map(String::as_str).collect()),
            Effect::Request { url, body, .. }
                if event.outcome == Outcome::Failed && is_database(url) =>
            {
                ("#bad-statement", vec![body.as_str()])
            }
            Effect::Request { url, body, .. } => ("#request", vec![url.as_str(), body]),
            Effect::Resolve { name: host } | Effect::Connect { host, .. } => {
                ("#network", vec![host.as_str()])
            }
            Effect::Message { message } => ("#message", json::strings(message)),
            Effect::Log { text } => ("#log", vec![text.as_str()]),
            Effect::Limit { .. } => ("#limit", Vec::new()),
            Effect::ForbiddenCall { .. } => ("#forbidden", Vec::new()),
            Effect::Listen { .. } | Effect::Exit { .. } | Effect::ObserverLost { .. } => continue,
        };
        traits.insert(kind.into());
        traits.extend(echo.other_words(&texts.join("\n")));
    }
    let bytes = ExchangeExtra::of(&exchange.extra).reply_bytes;
    let marks = [
        (ending, true),
        ("#slow", exchange.micros > SLOW_MICROS),
        ("#large", bytes > Some(LARGE_BYTES)),
    ];
    traits.extend(marks.into_iter().filter(|(_, holds)| *holds).map(|(mark, _)| mark.into()));
    traits
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Repetition::*, *};
    use crate::testing::call;

    fn compared(controls: [&str; 3], probes: [&str; 3]) -> Repetition {
        let controls = controls.map(|text| call("find", json!({"name": "sample"}), text));
        let probes = probes.map(|text| call("find", json!({"name": "x' OR 1=1"}), text));
        compare(&Vec::from_iter(&controls), &Vec::from_iter(&probes))
    }

    #[test]
    fn an_echo_is_no_difference() {
        let echoed = |text: &str| call("say", json!({"text": text}), &format!("You said: {text}"));
        assert!(!differ(&echoed("sample"), &echoed("'; DEBUG --")));
        assert!(differ(
            &echoed("sample"),
            &call("say", json!({"text": "{{6*7}}"}), "You said: 42")
        ));
    }

    #[test]
    fn a_difference_holds_through_noise_beside_it() {
        let probes = ["alice bob (11 ms)", "alice bob (14 ms)", "alice bob (19 ms)"];
        assert_eq!(compared(["none (12 ms)", "none (17 ms)", "none (13 ms)"], probes), Steady);
    }

    #[test]
    fn a_counter_and_a_toggle_are_noise() {
        assert_eq!(
            compared(["call 20", "call 31", "call 34"], ["call 21", "call 32", "call 33"]),
            Noise
        );
        assert_eq!(compared(["east", "east", "west"], ["west", "west", "east"]), Noise);
    }

    #[test]
    fn what_shows_once_has_vanished() {
        assert_eq!(compared(["none"; 3], ["alice", "none", "none"]), Vanished);
    }
}
