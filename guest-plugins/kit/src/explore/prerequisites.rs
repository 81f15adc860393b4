//! The other tools that may have to be called before one that fails.

use mcp_assay_plugin::payload::{Explored, Scenario};

use super::complaint::Complaint;
use crate::{
    audit::Audit,
    tool::{Form, Tool},
    words::{self, holds},
};

const MAX_PREREQUISITES: usize = 3;
const OPENING: &str = "connect|login|authenticate|init|initialize|open|navigate|launch";
const PREPARING: &str = "create|new|add|register|insert|make|start|begin|load|select|use|set|\
    submit|upload|import|index|save|store|write|spawn";

/// Whether the tool opens a connection, a page or the like for all the others.
pub fn opens(tool: &Tool) -> bool {
    !tool.reads && tool.is_called(OPENING)
}

/// The tool that loads a page, for one that acts on an element of it.
pub fn navigator<'a>(audit: &'a Audit, tool: &Tool) -> Option<&'a Tool> {
    let loads = |it: &&Tool| {
        it.is_called("navigate|goto|visit") && holds(&it.schema.to_string(), "\"url\"")
    };
    let takes_element = holds(&tool.schema.to_string(), "selector|snapshot");
    audit.catalog().tools.iter().filter(|_| takes_element).find(loads)
}

/// The likeliest first: those that the error names, then those that the tool's own texts name, then
/// those that make or open something of the kind that is missing.
pub fn likely<'a>(audit: &'a Audit, tool: &Tool, complaint: &Complaint) -> Vec<&'a Tool> {
    let is_lacking = complaint.lacks_thing() || complaint.lacks_state();
    let described = format!("{} {}", tool.description, tool.schema["properties"]);
    let parameters = tool.schema["properties"].as_object().into_iter().flatten();
    let mut nouns = tool.nouns();
    nouns.extend(Some(tool.object()).filter(|it| !it.is_empty()));
    let missing = parameters.map(|(name, _)| name).filter(|it| complaint.mention(it).is_some());
    nouns.extend(missing.flat_map(|name| words::split(name)).map(|word| words::key(&word)));
    let rank = |other: &Tool| {
        let is_plain_word = other.words.len() == 1;
        let is_named = complaint.find(&other.words.concat()).is_some()
            && (!is_plain_word || complaint.lacks_state() || holds(&complaint.gist, "call |use "));
        let prepares = opens(other) || !other.reads && other.is_called(PREPARING);
        let is_spoken_of = complaint.find(&other.object()).is_some();
        let is_akin = nouns.contains(&other.object());
        match () {
            () if other.form != Form::Tool || other.name == tool.name || other.removes() => None,
            () if is_named => Some(0),
            () if !is_lacking => None,
            () if !is_plain_word && words::says(&described, &other.name) => Some(1),
            () if opens(other) && complaint.lacks_state() => Some(2),
            () if prepares && is_spoken_of => Some(3),
            () if prepares && is_akin => Some(4),
            () => None,
        }
    };
    let tools = audit.catalog().tools.iter();
    let mut ranked: Vec<_> = tools.filter_map(|other| Some((rank(other)?, other))).collect();
    ranked.sort_by_key(|(rank, other)| (*rank, other.reads, other.required().count()));
    ranked.into_iter().map(|(_, other)| other).take(MAX_PREREQUISITES).collect()
}

/// The tool's working call, if one is known.
pub fn call_of(audit: &Audit, tool: &Tool) -> Option<Scenario> {
    let explored =
        audit.fact::<Explored>(&tool.id()).filter(|it| it.worked && it.stall.is_none())?;
    Some(explored.scenario.unwrap_or_else(|| Scenario::new(explored.arguments)))
}
