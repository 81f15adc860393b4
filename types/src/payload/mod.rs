//! What travels as JSON text in the plugin contract: settings, facts, `extra` fields and `other`
//! cases. `mcp-assay plugin schema` prints their JSON Schema.
//!
//! What a plugin's generator leaves for its own judge is that plugin's business, and is not here.

mod answers;
mod databases;
mod exchange;
mod finding;
mod installed;
mod mode;
mod oracle;
mod other;
mod probing;
mod rule;
mod scan;
mod scenario;
mod sensor;
mod setting;
mod source;
pub mod token;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

pub use self::{
    answers::*, databases::*, exchange::*, finding::*, installed::*, mode::*, oracle::*, other::*,
    probing::*, rule::*, scan::*, scenario::*, sensor::*, setting::*, source::*,
};
use crate::Object;

/// Something that is shared about each item, under the key `PREFIX` + the item's name.
pub trait Fact: Serialize + DeserializeOwned {
    const PREFIX: &'static str;

    fn key(name: &str) -> String {
        format!("{}{name}", Self::PREFIX)
    }
}

/// The known fields of an open JSON object, such as an `extra`. Each may be absent.
pub trait Fields: Serialize + DeserializeOwned + Default {
    /// A field of another type than ours is left out, and the rest are read.
    fn of(object: &Object) -> Self {
        Self::deserialize(object).unwrap_or_else(|_| {
            let fields = object.clone().into_iter().map(|field| Object::from_iter([field]));
            let fitting = fields.filter(|field| Self::deserialize(field).is_ok());
            Self::deserialize(&Object::from_iter(fitting.flatten())).unwrap_or_default()
        })
    }

    /// The same, where anything but an object counts as an empty one.
    fn of_value(value: &Value) -> Self {
        value.as_object().map(Self::of).unwrap_or_default()
    }

    /// Reads the contract's JSON text. Text that does not fit counts as an empty object.
    fn parse(json: &str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }

    fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    fn to_object(&self) -> Object {
        match serde_json::to_value(self) {
            Ok(Value::Object(fields)) => fields,
            _ => Object::new(),
        }
    }

    /// Writes the fields that are set into `object`, and leaves its others alone.
    fn add_to(&self, object: &mut Object) {
        object.extend(self.to_object());
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn adding_fields_keeps_the_others_and_writes_no_defaults() {
        let mut extra = json!({"fuel": 7, "later": 1}).as_object().cloned().unwrap();
        ExchangeExtra { throttled: true, ..Default::default() }.add_to(&mut extra);
        assert_eq!(Value::from(extra.clone()), json!({"fuel": 7, "later": 1, "throttled": true}));
        assert_eq!(ExchangeExtra::of(&extra).fuel, Some(7));
    }

    #[test]
    fn a_field_of_another_type_does_not_hide_the_rest() {
        let extra = json!({"advisories": 3, "server": "a"}).as_object().cloned().unwrap();
        assert_eq!(FindingExtra::of(&extra).server.as_deref(), Some("a"));
    }

    #[test]
    fn text_that_does_not_fit_counts_as_empty() {
        for json in ["", "null", r#"{"confirms": 3}"#] {
            assert_eq!(FindingExtra::parse(json), FindingExtra::default());
        }
    }
}
