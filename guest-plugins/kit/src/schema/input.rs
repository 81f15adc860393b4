//! One place in the arguments that takes input.

use std::rc::Rc;

pub use mcp_assay_plugin::payload::InputKind as Kind;
use serde_json::{Map, Value};

/// Proposes values for a field, the best first. It gets those that the schema states (default,
/// examples, format), and what breaks the schema's constraints is dropped afterwards.
pub type Guess<'a> = &'a dyn Fn(&Field, Vec<Value>) -> Vec<Value>;

/// What the schema says of an input.
#[derive(Clone, Debug)]
pub struct Field {
    /// The nearest property name.
    pub name: String,
    /// Its description, or that of the array that holds it.
    pub description: String,
    /// What it takes.
    pub kind: Kind,
    /// Its `format`; empty if it has none.
    pub format: String,
    /// Whether its `format` or `contentEncoding` is base64.
    pub is_base64: bool,
    /// Whether a pattern or a format narrows the text.
    pub shaped: bool,
    /// The greatest number, or the greatest length of text.
    pub maximum: Option<f64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// A property; `None` for the first item of an array.
    pub key: Option<String>,
    /// A valid value for what the step leads to.
    pub fill: Rc<Value>,
    /// Whether `fill` belongs to another branch of a union than the usual one.
    pub replaces: bool,
}

/// One place in the arguments that takes input.
#[derive(Clone, Debug)]
pub struct Input {
    /// What the schema says of it.
    pub field: Field,
    /// The declared property names that lead to it, joined by dots.
    pub parameter: String,
    /// Whether the minimal arguments hold it.
    pub required: bool,
    /// Valid values, the best first. Never empty.
    pub candidates: Vec<Value>,
    pub(crate) path: Vec<Step>,
}

impl Input {
    /// How deep it lies; 1 for a plain parameter.
    pub fn depth(&self) -> usize {
        self.path.len()
    }

    /// Its present value.
    pub fn get<'a>(&self, arguments: &'a Value) -> Option<&'a Value> {
        self.path.iter().try_fold(arguments, |value, step| match &step.key {
            Some(key) => value.get(key),
            None => value.get(0),
        })
    }

    /// The JSON pointer to it.
    pub(crate) fn pointer(&self) -> String {
        let escaped = |key: &str| key.replace('~', "~0").replace('/', "~1");
        let parts = self.path.iter().map(|step| escaped(step.key.as_deref().unwrap_or("0")));
        parts.flat_map(|part| ["/".into(), part]).collect()
    }

    /// Whether setting it puts another branch of a union in place of the usual one.
    pub(crate) fn changes_branch(&self) -> bool {
        self.path.iter().any(|step| step.replaces)
    }

    /// Takes it out, with whatever surrounds it that `minimal` does not have.
    pub(crate) fn remove(&self, arguments: &mut Value, minimal: &Value) {
        let (mut place, mut least) = (Some(arguments), minimal);
        for step in &self.path {
            let Some(parent) = place else { return };
            (place, least) = match (&step.key, parent) {
                (Some(key), Value::Object(fields)) if least.get(key).is_none() => {
                    fields.shift_remove(key);
                    return;
                }
                (Some(key), parent) => (parent.get_mut(key), &least[key]),
                (None, parent) => (parent.get_mut(0), &least[0]),
            };
        }
    }

    /// Sets it, and makes what must surround it. A `Key` input takes a key, or an object to merge.
    pub fn put(&self, arguments: &mut Value, value: Value) {
        let place = self.path.iter().fold(arguments, |place, step| step.enter(place));
        if self.field.kind != Kind::Key {
            *place = value;
            return;
        }
        let entries = match value {
            Value::Object(entries) => entries,
            Value::String(key) => Map::from_iter([(key, "1".into())]),
            _ => Map::new(),
        };
        match place {
            Value::Object(present) => present.extend(entries),
            _ => *place = entries.into(),
        }
    }
}

impl Step {
    fn enter<'a>(&self, parent: &'a mut Value) -> &'a mut Value {
        let child = match &self.key {
            Some(key) => {
                if !parent.is_object() {
                    *parent = Map::new().into();
                }
                &mut parent[key]
            }
            None => {
                if parent.get(0).is_none() {
                    *parent = vec![Value::Null].into();
                }
                &mut parent[0]
            }
        };
        if self.replaces || child.is_null() {
            *child = Value::clone(&self.fill);
        }
        child
    }
}
