//! Makes an answer fit a JSON Schema, and changes no more of it than it must.

use std::cell::Cell;

use mcp_assay_plugin::{Value, json, payload::ToolSource};

use super::{
    leaves::{self, Leaves, Place, is_of_type},
    table::Asked,
};
use crate::{audit::Audit, schema::Node, tool::Tool};

const MAX_DEPTH: usize = 12;
/// Deeper down, or with fewer values left than `ROOMY`, only what is required is made.
const OPTIONAL_DEPTH: usize = 5;
const MAX_VALUES: usize = 1_500;
const ROOMY: usize = 1_000;
const MAX_ITEMS: usize = 8;
const SHAPING: [&str; 14] = [
    "type",
    "properties",
    "items",
    "prefixItems",
    "required",
    "additionalProperties",
    "enum",
    "const",
    "examples",
    "anyOf",
    "oneOf",
    "allOf",
    "$ref",
    "format",
];

/// Whether the schema asks for anything.
pub fn says_something(schema: &Value) -> bool {
    SHAPING.iter().any(|keyword| schema.get(keyword).is_some())
}

/// Shapes the answers for one call.
pub struct Shaper<'a> {
    pub(super) leaves: Leaves<'a>,
    left: Cell<usize>,
}

impl<'a> Shaper<'a> {
    pub fn new(
        audit: &'a Audit,
        tool: &'a Tool,
        arguments: &'a Value,
        source: &'a ToolSource,
    ) -> Self {
        Self { leaves: Leaves { audit, tool, arguments, source }, left: Cell::new(0) }
    }

    /// `value`, which is `null` if there is none yet, changed to fit `schema`.
    pub fn conform(&self, value: Value, schema: &Value, asked: &Asked) -> Value {
        self.left.set(MAX_VALUES);
        let place = Place { name: "", parent: "", depth: 0, asked };
        match Node::default().child(schema, schema) {
            Some(node) => self.fit(value, &node, schema, place),
            None => value,
        }
    }

    fn fit<'s>(&self, value: Value, node: &Node<'s>, root: &'s Value, place: Place) -> Value {
        if self.left.get() == 0 || place.depth > MAX_DEPTH {
            return value;
        }
        self.left.set(self.left.get() - 1);
        if leaves::is_absent(place.name) && allows_null(node) {
            return Value::Null;
        }
        if let Some(branches) = node.branches(root) {
            let like = branches.iter().find(|branch| is_of_type(&value, branch.type_name()));
            return match like.or(branches.first()) {
                Some(branch) => self.fit(value, branch, root, place),
                None => Value::Null,
            };
        }
        let is_typed =
            ["type", "properties", "items", "prefixItems", "required", "additionalProperties"]
                .iter()
                .any(|keyword| node.get(keyword).is_some());
        match node.type_name() {
            _ if node.get("const").or(node.get("enum")).is_some() => {
                self.leaves.fit(value, node, None, place)
            }
            "object" => self.object(value, node, root, place),
            "array" => self.array(value, node, root, place),
            "null" => Value::Null,
            kind => self.leaves.fit(value, node, is_typed.then_some(kind), place),
        }
    }

    fn object<'s>(&self, value: Value, node: &Node<'s>, root: &'s Value, place: Place) -> Value {
        let mut fields = match value {
            Value::Object(fields) => fields,
            Value::Array(mut items) if items.first().is_some_and(Value::is_object) => {
                return self.object(items.swap_remove(0), node, root, place);
            }
            _ => Default::default(),
        };
        let listed = Vec::from_iter(node.all("properties").filter_map(Value::as_object).flatten());
        let required = node.all("required").filter_map(Value::as_array).flatten();
        let required = Vec::from_iter(required.filter_map(Value::as_str));
        let is_listed = |name: &str| listed.iter().any(|(known, _)| *known == name);
        let others = node.get("additionalProperties");
        if others.is_some_and(|others| *others == false || says_something(others)) {
            fields.retain(|name, _| is_listed(name) || required.contains(&name.as_str()));
        }
        let anything = &Value::Bool(true);
        let unlisted =
            required.iter().filter(|name| !is_listed(name)).map(|name| (*name, anything));
        let entry = others.filter(|others| listed.is_empty() && says_something(others));
        let named = listed.iter().map(|(name, schema)| (name.as_str(), *schema));
        for (name, schema) in named.chain(unlisted).chain(entry.map(|it| (leaves::NAME, it))) {
            let is_roomy = place.depth < OPTIONAL_DEPTH && self.left.get() > ROOMY;
            let is_wanted = required.contains(&name)
                || fields.contains_key(name)
                || is_roomy && !leaves::is_absent(name);
            if let Some(child) = node.child(schema, root).filter(|_| is_wanted) {
                let old = fields.get_mut(name).map(Value::take).unwrap_or_default();
                fields.insert(name.into(), self.fit(old, &child, root, place.field(name)));
            }
        }
        // A map's first key is one that an argument may name; a second shows in a list of keys.
        if let Some(entry) = fields.get(leaves::NAME).filter(|_| fields.len() == 1).cloned() {
            fields.insert(leaves::TEXT.into(), entry);
        }
        if fields.is_empty()
            && others.is_none_or(|it| *it != false)
            && !leaves::is_absent(place.name)
        {
            fields.insert("name".into(), leaves::NAME.into());
        }
        fields.into()
    }

    fn array<'s>(&self, value: Value, node: &Node<'s>, root: &'s Value, place: Place) -> Value {
        let least = (node.number("minItems").unwrap_or(0.0) as usize).min(MAX_ITEMS);
        if leaves::is_absent(place.name) && least == 0 || node.number("maxItems") == Some(0.0) {
            return json!([]);
        }
        let mut items = match value {
            Value::Array(items) => items,
            Value::Object(_) => vec![leaves::record()],
            _ => Vec::new(),
        };
        let leading = node.get("prefixItems").or(node.get("items")).and_then(Value::as_array);
        let leading = leading.map_or(&[][..], |all| &all[..all.len().min(MAX_ITEMS)]);
        items.resize(items.len().max(least).max(leading.len()).max(1), Value::Null);
        let each = node.get("items").filter(|it| !it.is_array()).unwrap_or(&Value::Bool(true));
        let fitted = items.into_iter().enumerate().filter_map(|(index, item)| {
            let child = node.child(leading.get(index).unwrap_or(each), root)?;
            Some(self.fit(item, &child, root, place.item()))
        });
        fitted.collect()
    }
}

fn allows_null(node: &Node) -> bool {
    let is_null = |kind: &Value| {
        *kind == "null" || kind.as_array().is_some_and(|kinds| kinds.contains(&"null".into()))
    };
    let mut branches =
        node.all("anyOf").chain(node.all("oneOf")).filter_map(Value::as_array).flatten();
    node.all("type").any(is_null)
        || node.get("nullable") == Some(&true.into())
        || branches.any(|branch| is_null(&branch["type"]))
}
