//! Says what stopped a tool, and what the user can do about it.

use std::sync::LazyLock;

use mcp_assay_types::{BlockedBy, Effect, Item, Omission, Outcome as Attempt, Reply, ToolStatus};
use regex::Regex;

use super::{calls::Call, takes_input};
use crate::progress::{Classifier, Outcome, is_stand_in_request, text};

const CAUSE_BYTES: usize = 200;
const GIVE_SETTINGS: &str = "Give the server what it lacks with --env, --env-plain or --mount, or accept the gap with --ignore.";
const GIVE_ARGUMENTS: &str = "Give working arguments with --examples.";

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u:\b)[A-Z][A-Z0-9]+(_[A-Z0-9]+)+(?-u:\b)").expect("valid"));
static UNSET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("not set|unset|missing|required|not configured|environment|set ").expect("valid")
});

static NO_BROWSER: LazyLock<Regex> = LazyLock::new(|| {
    let browser = "(chrom(e|ium)|ms-playwright)";
    let missing = "(not found|(n't|not) exist|not installed)";
    let either = format!("{browser}.{{0,60}}{missing}|({missing}|not find).{{0,60}}{browser}");
    Regex::new(&format!("(?i)({either})")).expect("valid")
});

/// For a tool whose furthest call was `call`.
pub fn of_call(item: &Item, status: ToolStatus, call: &Call, classifier: &Classifier) -> BlockedBy {
    let said = quote(&text::of(&call.exchange.reply), &item.name);
    let cause = match (&call.exchange.reply, call.outcome) {
        (Reply::Timeout, _) => "An ordinary call got no reply in time.".into(),
        (Reply::Crashed(how), _) => {
            format!("An ordinary call ended the server: {}", quote(how, ""))
        }
        (_, Outcome::Worked) if said.is_empty() => "Its reply was empty.".into(),
        (_, Outcome::Worked) => format!("Nothing shows work behind its reply: {said}"),
        _ if said.is_empty() => "It gave an error with no message.".into(),
        _ => said.clone(),
    };
    let events = || classifier.own_events(call.exchange);
    let variable = VARIABLE.find(&said).filter(|_| UNSET.is_match(&said.to_lowercase()));
    let missing_program = events().find_map(|event| match &event.effect {
        Effect::Exec { program, .. } if event.outcome == Attempt::Failed => {
            program.rsplit('/').next()
        }
        _ => None,
    });
    let has_run = events()
        .any(|it| matches!(it.effect, Effect::Exec { .. }) && it.outcome != Attempt::Failed);
    let remedy = match (variable, missing_program) {
        _ if status == ToolStatus::Refused => "To have it tested, start the server with it switched on.".into(),
        _ if call.outcome == Outcome::Hung => "Raise --timeout, or give quicker arguments with --examples.".into(),
        (Some(name), _) => format!("Set {} with --env, or with --env-plain if it is no secret.", name.as_str()),
        _ if NO_BROWSER.is_match(&said) => "Install Chromium or Chrome, other than as a snap, or name an --image that has the browser that it asks for.".into(),
        (_, Some(program)) if !has_run => format!("Install {program}, or name an --image that has it."),
        _ if said.contains("install") => "Install what it asks for, or name an --image that has it.".into(),
        _ if events().any(is_stand_in_request) => "Give the answer that it expects under `backend` in the file for --examples, or allow a test backend with --allow-net.".into(),
        _ if events().any(|it| matches!(it.effect, Effect::Connect { port: 1.., .. })) => "Allow a test instance of the service that it dials with --allow-net.".into(),
        _ if !takes_input(item) => GIVE_SETTINGS.into(),
        _ => GIVE_ARGUMENTS.into(),
    };
    BlockedBy { cause, remedy }
}

/// For a tool that no call reached. `held_back` are those that were meant for it.
pub fn of_uncalled(item: &Item, held_back: &[Call], omissions: &[&Omission]) -> BlockedBy {
    let reply = held_back.first().map(|call| &call.exchange.reply);
    let (cause, remedy) =
        match (explanation(&item.name, omissions).map(|it| it.kind.as_str()), reply) {
            (Some("not-selected"), _) => ("--tools leaves it out.".into(), "Name it in --tools."),
            (Some("may-write"), _) => (
                "It may write to something real.".into(),
                "Add --active if this is a test system, or name the tools to call in --tools.",
            ),
            (Some("dry-run"), _) => ("This is a dry run.".into(), "Run without --dry-run."),
            (_, Some(Reply::Blocked(why))) => (
                format!("The guard blocked its arguments: {why}."),
                "Give harmless arguments with --examples.",
            ),
            (Some(_), _) => {
                ("Time ran out first.".into(), "Raise --max-time, or go on with --resume.")
            }
            (_, Some(Reply::NotSent(why))) => {
                (quote(why, ""), "Mend that, and run the audit again.")
            }
            _ => ("No generator made a call to it.".into(), "Run with the probes plugin."),
        };
    BlockedBy { cause, remedy: remedy.into() }
}

/// The omission that already says why the item `name` was left alone.
pub fn explanation<'a>(name: &str, omissions: &[&'a Omission]) -> Option<&'a Omission> {
    ["not-selected", "dry-run", "may-write", "max-time"].into_iter().find_map(|kind| {
        let fits =
            |it: &&Omission| it.kind == kind && it.tool.as_ref().is_none_or(|tool| tool == name);
        omissions.iter().copied().find(fits)
    })
}

/// The start of `text` on one line. SDKs put the tool's name before an error, which would keep
/// tools with one cause apart.
pub fn quote(text: &str, tool: &str) -> String {
    let line = Vec::from_iter(text::head(text, 8 * CAUSE_BYTES).split_whitespace()).join(" ");
    let message = [format!(" {tool}: "), format!(" '{tool}': ")]
        .iter()
        .find_map(|name| {
            line.split_once(name).filter(|(lead, _)| !tool.is_empty() && lead.len() <= 30)
        })
        .map_or(line.as_str(), |(_, message)| message);
    let shown = text::head(message, CAUSE_BYTES);
    format!("{shown}{}", if shown.len() < message.len() { "…" } else { "" })
}
