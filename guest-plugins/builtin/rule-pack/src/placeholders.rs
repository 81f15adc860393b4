//! Fills the placeholders in a rule's values.

use mcp_assay_kit::Audit;
use mcp_assay_plugin::{Value, payload::FRESH_TOKEN};
use serde::{Deserialize, Serialize};

/// What one probe was made of. It is its case's `extra`, and marks the case as a rule pack's.
#[derive(Serialize, Deserialize)]
pub struct Filled {
    pub token: String,
    /// Every string that was made, so that the judge can discount its echo.
    pub rule_payloads: Vec<String>,
}

impl Filled {
    pub fn new(token: String) -> Self {
        Self { token, rule_payloads: Vec::new() }
    }

    /// `ordinary` is what `${value}` becomes. The error is a placeholder that cannot be filled.
    pub fn fill(
        &mut self,
        audit: &Audit,
        template: &Value,
        ordinary: &Value,
    ) -> Result<Value, &'static str> {
        let mut value = template.clone();
        match &mut value {
            Value::String(text) => {
                for (name, place) in places(audit) {
                    if text.contains(name) {
                        *text = text.replace(name, &place.ok_or(name)?);
                    }
                }
                let ordinary = match ordinary {
                    Value::String(text) => text.clone(),
                    Value::Null => String::new(),
                    other => other.to_string(),
                };
                // After the places, since this is the server's text. It may ask for a token.
                *text = text.replace("${value}", &ordinary).replace(FRESH_TOKEN, &self.token);
                self.rule_payloads.push(text.clone());
            }
            Value::Array(values) => {
                for value in values {
                    *value = self.fill(audit, value, ordinary)?;
                }
            }
            Value::Object(fields) => {
                for value in fields.values_mut() {
                    *value = self.fill(audit, value, ordinary)?;
                }
            }
            _ => {}
        }
        Ok(value)
    }
}

/// The placeholders that the world fills; `None` where it has no such thing.
fn places(audit: &Audit) -> [(&'static str, Option<String>); 4] {
    let layout = &audit.layout;
    let decoy = layout.decoys.iter().find(|decoy| decoy.kind == "outside-file");
    [
        ("${decoy}", decoy.map(|decoy| decoy.path.clone())),
        ("${marker}", layout.marker.clone()),
        ("${listener}", audit.listener_port().map(|port| format!("http://127.0.0.1:{port}"))),
        ("${drop_folder}", layout.drop_folder.clone()),
    ]
}
