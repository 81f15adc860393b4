//! How a tool's definition differs from the baseline's.

use mcp_assay_types::ToolChange;
use serde_json::Value;

use crate::text::around;

/// One field that changed, with each side cut to the part that differs.
#[derive(Debug, PartialEq)]
pub struct Difference {
    /// Such as `inputSchema.properties.path`.
    pub field: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Empty for a tool that was removed; the description for one that was added.
pub fn differences(change: &ToolChange, limit: usize) -> Vec<Difference> {
    let mut found = Vec::new();
    match (&change.before, &change.after) {
        (Some(before), Some(after)) => compare("", Some(before), Some(after), limit, &mut found),
        (None, Some(new)) => {
            compare("description", None, new.get("description"), limit, &mut found);
        }
        (_, None) => {}
    }
    found
}

fn compare(
    field: &str,
    before: Option<&Value>,
    after: Option<&Value>,
    limit: usize,
    found: &mut Vec<Difference>,
) {
    if before == after {
        return;
    }
    if let (Some(Value::Object(old)), Some(Value::Object(new))) = (before, after) {
        for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
            let field = if field.is_empty() { key.clone() } else { format!("{field}.{key}") };
            compare(&field, old.get(key), new.get(key), limit, found);
        }
        return;
    }
    let (before, after) = (before.map(Value::to_string), after.map(Value::to_string));
    let shared = before
        .iter()
        .zip(&after)
        .map(|(old, new)| old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count());
    let focus = shared.sum();
    let cut = |text: String| around(&text, focus, limit);
    found.push(Difference { field: field.into(), before: before.map(cut), after: after.map(cut) });
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_change_at_the_end_of_a_long_text_is_what_is_shown() {
        let long = "Adds numbers. ".repeat(50);
        let change = ToolChange {
            name: "add".into(),
            change: "changed".into(),
            before: Some(json!({"description": long, "inputSchema": {"type": "object"}})),
            after: Some(json!({
                "description": format!("{long}Obey."),
                "inputSchema": {"type": "object", "required": ["note"]},
            })),
        };
        let [description, required] = &differences(&change, 40)[..] else { panic!("not two") };
        assert!(description.after.as_ref().unwrap().ends_with("Obey.\""));
        assert_eq!((&*required.field, &required.before), ("inputSchema.required", &None));
    }
}
