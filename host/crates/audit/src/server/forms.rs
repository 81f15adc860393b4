//! Whether the forms that a tool sends are accepted or declined.
//!
//! Accepting usually leads on to the tool's work. But made-up answers can also stop a tool that
//! would have done without them. A form that comes outside any call is declined.

use std::collections::{HashMap, HashSet};

use mcp_assay_types::{Effect, Event, Reply};

use crate::progress::text;

const GIVING_UP: [&str; 7] =
    ["cancel", "declin", "abort", "denied", "reject", "not confirm", "not approv"];

#[derive(Clone, Copy)]
enum Choice {
    /// Accepting has failed, so the next try declines.
    Trial,
    Accept,
    Decline,
}

#[derive(Default)]
pub struct Forms {
    choices: HashMap<String, Choice>,
    /// The tools whose first accepted form made the server wait, as for a login. Once there is one,
    /// the others decline first.
    has_blocked: HashSet<String>,
}

impl Forms {
    pub fn declines(&self, tool: &str) -> bool {
        matches!(self.choice(tool), Some(Choice::Trial | Choice::Decline))
    }

    fn choice(&self, tool: &str) -> Option<Choice> {
        self.choices.get(tool).copied().or((!self.has_blocked.is_empty()).then_some(Choice::Trial))
    }

    /// Notes how a try ended. Returns whether the call should be repeated with the other answer.
    pub fn note(&mut self, tool: &str, reply: &Reply, seen: &[Event]) -> bool {
        let is_form = |event: &Event| matches!(&event.effect, Effect::Message { message } if message["method"] == "elicitation/create");
        if !seen.iter().any(is_form) {
            return false;
        }
        let has_worked = matches!(reply, Reply::Result(result) if result["isError"] != true);
        let gave_up = || GIVING_UP.iter().any(|word| text::opening(reply).contains(word));
        let known = self.choice(tool);
        if known.is_none() && *reply == Reply::Timeout {
            self.has_blocked.insert(tool.into());
        }
        let (choice, repeats) = match known {
            None if has_worked => (Choice::Accept, false),
            None => (Choice::Trial, true),
            Some(Choice::Trial) if has_worked && !gave_up() => (Choice::Decline, false),
            Some(Choice::Trial) if self.has_blocked.contains(tool) => (Choice::Decline, false),
            // The error of the accepted form says more about the arguments.
            Some(Choice::Trial) => (Choice::Accept, true),
            Some(_) => return false,
        };
        self.choices.insert(tool.into(), choice);
        repeats
    }
}
