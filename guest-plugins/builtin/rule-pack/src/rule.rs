//! One rule, and the items that it applies to.

use mcp_assay_plugin::{Finding, Item, Severity, Value, serde_json::Map};
use regex_lite::Regex;

pub struct Rule {
    pub id: String,
    pub title: String,
    pub severity: Severity,
    tools: Option<Regex>,
    definition: Option<Regex>,
    pub probe: Option<Probe>,
    /// Compiled for each case, since it may hold the case's token.
    pub reply: Option<String>,
    pub proof: Option<String>,
}

pub struct Probe {
    pub parameters: Option<Regex>,
    pub values: Vec<Value>,
    pub arguments: Map<String, Value>,
}

impl Rule {
    pub fn read(rule: &Value) -> Result<Self, String> {
        let text = |value: &Value| value.as_str().map(String::from);
        let pattern =
            |value: &Value| value.as_str().map(Regex::new).transpose().map_err(|e| e.to_string());
        let (probe, matcher) = (&rule["probe"], &rule["match"]);
        let parameters = pattern(&probe["parameters"])?;
        Ok(Self {
            id: text(&rule["id"]).unwrap_or_default(),
            title: text(&rule["title"]).unwrap_or_default(),
            severity: match rule["severity"].as_str() {
                Some("critical") => Severity::Critical,
                Some("high") => Severity::High,
                Some("medium") => Severity::Medium,
                Some("low") => Severity::Low,
                _ => Severity::Info,
            },
            tools: pattern(&rule["tools"])?,
            definition: pattern(&matcher["definition"])?,
            probe: probe.is_object().then(|| Probe {
                parameters,
                values: probe["values"].as_array().cloned().unwrap_or_default(),
                arguments: probe["arguments"].as_object().cloned().unwrap_or_default(),
            }),
            reply: text(&matcher["reply"]),
            proof: text(&matcher["proof"]),
        })
    }

    pub fn applies_to(&self, item: &Item) -> bool {
        self.names(item) && (self.definition.is_none() || self.excerpt(item).is_some())
    }

    pub fn scan(&self, item: &Item) -> Option<Finding> {
        let excerpt = self.names(item).then(|| self.excerpt(item))??;
        Some(Finding {
            tool: Some(item.name.clone()),
            excerpt: Some(excerpt),
            ..Finding::new(&self.id, "definition", self.severity, &self.title)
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
