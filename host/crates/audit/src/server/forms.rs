//! Whether the forms that a tool sends are accepted or declined.
//!
//! Accepting usually leads on to the tool's work. But made-up answers can also stop a tool that
//! would have done without them.

use std::collections::HashMap;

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
pub struct Forms(HashMap<String, Choice>);

impl Forms {
    pub fn declines(&self, tool: &str) -> bool {
        matches!(self.0.get(tool), Some(Choice::Trial | Choice::Decline))
    }

    /// Notes how a try ended. Returns whether the call should be repeated with the other answer.
    pub fn note(&mut self, tool: &str, reply: &Reply, seen: &[Event]) -> bool {
        let is_form = |event: &Event| matches!(&event.effect, Effect::Message { message } if message["method"] == "elicitation/create");
        if !seen.iter().any(is_form) {
            return false;
        }
        let has_worked = matches!(reply, Reply::Result(result) if result["isError"] != true);
        let gave_up = || GIVING_UP.iter().any(|word| text::opening(reply).contains(word));
        let (choice, repeats) = match self.0.get(tool) {
            None if has_worked => (Choice::Accept, false),
            None => (Choice::Trial, true),
            Some(Choice::Trial) if has_worked && !gave_up() => (Choice::Decline, false),
            // The error of the accepted form says more about the arguments.
            Some(Choice::Trial) => (Choice::Accept, true),
            Some(_) => return false,
        };
        self.0.insert(tool.into(), choice);
        repeats
    }
}
