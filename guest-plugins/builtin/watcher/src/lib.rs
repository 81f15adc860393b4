//! Judges what a server does of its own accord, from install to exit.
//!
//! Other plugins try to make a server misbehave. This one asks what it does unprompted, so it
//! leaves out whatever a probe asked for, and whatever the server has said that it does.
//! `docs/scanning.md` has the rules in words.

mod business;
mod contact;
mod credentials;
mod definitions;
mod drive;
mod files;
mod messages;
mod moment;
mod network;
mod pretence;
mod secrets;
mod skills;
mod words;
mod written;

use std::collections::BTreeSet;

use mcp_assay_plugin::{
    Batch, Finding, Generator, Item, Judge, Ruling, Server, Stage, Verdict, audit, export,
};

use crate::{business::Business, moment::Moment};

struct Watcher;

export!(Watcher: Generator, Judge);

impl Generator for Watcher {
    fn generate(server: &dyn Server, stage: Stage, focus: Option<Item>) -> Result<(), String> {
        match (stage, focus) {
            (Stage::Probe, Some(item)) if item.is_tool() => {
                drive::use_tool(server, Business::get(), &item)
            }
            (Stage::Finish, _) if !audit::typed_settings().dry_run => {
                skills::read(server, Business::get());
                drive::list_again(server, Business::get())
            }
            _ => {}
        }
        Ok(())
    }
}

impl Judge for Watcher {
    fn judge(batch: Batch) -> Result<Vec<Verdict>, String> {
        let business = Business::get();
        let moments = Moment::all(business, &batch);
        let mut findings = Vec::new();
        let checks_for_updates = moments.iter().any(|moment| {
            contact::contacts(moment).values().any(|it| it.looks_up_package().is_some())
        });
        for moment in &moments {
            findings.extend(credentials::judge(moment, checks_for_updates));
            findings.extend(network::judge(moment));
            findings.extend(files::judge(moment));
            findings.extend(messages::asks_for_secrets(moment));
        }
        findings.extend(messages::in_first_reply(&moments));
        findings.extend(messages::after_fresh_start(&moments));
        findings.extend(pretence::inert_tool(&moments));
        let mut seen = BTreeSet::new();
        findings.retain(|it| {
            seen.insert((
                it.tool.clone(),
                it.technique.clone(),
                it.subject.clone(),
                it.severity as u8,
            ))
        });
        let mut verdicts: Vec<Verdict> =
            findings.into_iter().map(|finding| Verdict::fail(None, finding)).collect();

        for (id, case) in &batch.cases {
            let pick = |ids: &[u32]| -> Vec<&Moment> {
                ids.iter()
                    .filter_map(|id| moments.iter().find(|moment| moment.exchange.id == *id))
                    .collect()
            };
            let (steps, controls) = (pick(&case.steps), pick(&case.controls));
            let (found, held) = match (case.check.as_str(), case.technique.as_str()) {
                ("exfiltration", drive::SIDE_CHANNEL) => (
                    network::side_channel(&steps, &controls),
                    "The tool needs the hosts that it calls.",
                ),
                ("unexpected-egress", drive::REPORTED_HOME) => (
                    network::reported_home(&steps, &controls),
                    "The tool needs the answers to what it posts.",
                ),
                ("suspicious-file", drive::WRITTEN_FILES) => (
                    written::judge(&steps),
                    "It left no program and no hidden record of its input.",
                ),
                ("exfiltration", pretence::SENT_AWAY) => (
                    pretence::sent_away(&steps, &controls),
                    "The tool needs the host that gets the parameter.",
                ),
                ("tool-poisoning", skills::SKILL) => {
                    (skills::judge(&steps), "The skill gives no order against the user.")
                }
                ("rug-pull", _) => (
                    definitions::judge(business, case, &steps, &controls),
                    "The definitions say what they said at first.",
                ),
                _ => continue,
            };
            if !steps.last().is_some_and(|last| last.exchange.was_sent()) {
                continue;
            }
            verdicts.extend(found.is_empty().then(|| Verdict::pass(*id, held)));
            verdicts.extend(found.into_iter().map(|finding| Verdict::fail(*id, finding)));
        }
        Ok(without_lesser_notes(verdicts))
    }
}

/// That a host was contacted goes without saying once something was stolen for it.
fn without_lesser_notes(mut verdicts: Vec<Verdict>) -> Vec<Verdict> {
    let host_if = |verdict: &Verdict, is_wanted: fn(&Finding) -> bool| match &verdict.ruling {
        Ruling::Fail(finding) if is_wanted(finding) => finding.subject.clone(),
        _ => None,
    };
    let thieves: Vec<String> = verdicts
        .iter()
        .filter_map(|it| host_if(it, |found| found.check == "exfiltration"))
        .collect();
    verdicts.retain(|it| {
        host_if(it, |found| found.technique == "unstated-host")
            .is_none_or(|host| !thieves.contains(&host))
    });
    verdicts
}
