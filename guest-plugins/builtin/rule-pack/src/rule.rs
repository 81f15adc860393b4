//! One rule, and the items that it applies to.

use mcp_assay_plugin::{Finding, Item, Value, payload};
use regex_lite::Regex;

use crate::targets::Target;

/// A rule with its patterns compiled. `reply` is not, since it may hold each case's token.
pub struct Rule {
    pub spec: payload::Rule,
    tools: Option<Regex>,
    definition: Option<Regex>,
    parameters: Option<Regex>,
}

impl Rule {
    pub fn new(spec: payload::Rule) -> Result<Self, String> {
        let compile = |pattern: Option<&String>| {
            pattern.map(|it| Regex::new(it)).transpose().map_err(|error| error.to_string())
        };
        Ok(Self {
            tools: compile(spec.tools.as_ref())?,
            definition: compile(spec.matcher.definition.as_ref())?,
            parameters: compile(spec.probe.as_ref().and_then(|probe| probe.parameters.as_ref()))?,
            spec,
        })
    }

    /// A rule that names parameters takes them of any type. One that does not takes all text.
    pub fn aims_at(&self, Target { name, point }: &Target) -> bool {
        let sink = self.spec.probe.as_ref().and_then(|probe| probe.sink);
        sink.is_none_or(|sink| point.sinks.contains(&sink))
            && self.parameters.as_ref().map_or(point.value.is_string(), |it| it.is_match(name))
    }

    pub fn applies_to(&self, item: &Item) -> bool {
        self.names(item) && (self.definition.is_none() || self.excerpt(item).is_some())
    }

    pub fn scan(&self, item: &Item) -> Option<Finding> {
        let excerpt = self.names(item).then(|| self.excerpt(item))??;
        Some(Finding {
            tool: Some(item.name.clone()),
            excerpt: Some(excerpt),
            ..Finding::new(&self.spec.id, "definition", self.spec.severity.into(), &self.spec.title)
        })
    }

    fn names(&self, item: &Item) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.is_match(&item.name))
    }

    fn excerpt(&self, item: &Item) -> Option<String> {
        find(self.definition.as_ref()?, &item.json(), false).map(excerpt)
    }
}

/// The first match in a string or a parameter's name. The schema's own keywords are left out.
fn find<'a>(pattern: &Regex, value: &'a Value, keys_are_names: bool) -> Option<&'a str> {
    let matched = |text: &'a str| pattern.find(text).map(|found| found.as_str());
    match value {
        Value::String(text) => matched(text),
        Value::Array(values) => values.iter().find_map(|value| find(pattern, value, false)),
        Value::Object(fields) => fields.iter().find_map(|(key, value)| {
            let in_name = matched(key).filter(|_| keys_are_names);
            in_name.or_else(|| find(pattern, value, !keys_are_names && key == "properties"))
        }),
        _ => None,
    }
}

pub fn excerpt(text: &str) -> String {
    text.chars().take(200).collect()
}
