//! Reads records from JSON. Derived `Deserialize` code would double the size of each reporter.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

/// Reading never fails: what is missing or of another type is left at its default.
pub trait Read: Default {
    fn read(json: &str) -> Self;
}

/// Declares structs whose fields are read from the keys of the same name.
macro_rules! records {
    ($($(#[$doc:meta])* pub struct $name:ident { $(pub $field:ident: $kind:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Default)]
        pub struct $name { $(pub $field: $kind,)* }

        impl Read for $name {
            fn read(json: &str) -> Self {
                let fields = $crate::read::Fields::of(json);
                Self { $($field: Read::read(fields.get(stringify!($field))),)* }
            }
        }
    )*};
}
pub(crate) use records;

/// The keys of an object, each with the text of its value.
pub struct Fields<'a>(BTreeMap<&'a str, &'a RawValue>);

impl<'a> Fields<'a> {
    pub fn of(json: &'a str) -> Self {
        Self(serde_json::from_str(json).unwrap_or_default())
    }

    #[inline(never)]
    pub fn get(&self, key: &str) -> &'a str {
        self.0.get(key).map_or("null", |value| value.get())
    }
}

#[inline(never)]
fn items(json: &str) -> Vec<&RawValue> {
    serde_json::from_str(json).unwrap_or_default()
}

impl<T: Read> Read for Vec<T> {
    fn read(json: &str) -> Self {
        let mut list = Vec::new();
        for item in items(json) {
            list.push(T::read(item.get()));
        }
        list
    }
}

impl<T: Read> Read for Option<T> {
    fn read(json: &str) -> Self {
        (json != "null").then(|| T::read(json))
    }
}

impl Read for Value {
    #[inline(never)]
    fn read(json: &str) -> Self {
        let mut parser = serde_json::Deserializer::from_str(json);
        // The host bounds the depth of a server's messages, which the report then nests deeper.
        parser.disable_recursion_limit();
        Self::deserialize(&mut parser).unwrap_or_default()
    }
}

/// JSON that few reports need parsed.
#[derive(Default)]
pub struct Unparsed(String);

impl Unparsed {
    pub fn parse(&self) -> Value {
        Value::read(&self.0)
    }
}

impl Read for Unparsed {
    fn read(json: &str) -> Self {
        Self(json.into())
    }
}

impl Read for String {
    #[inline(never)]
    fn read(json: &str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }
}

impl Read for bool {
    fn read(json: &str) -> Self {
        json == "true"
    }
}

impl Read for u64 {
    fn read(json: &str) -> Self {
        json.parse().unwrap_or_default()
    }
}

impl Read for f64 {
    fn read(json: &str) -> Self {
        Value::read(json).as_f64().unwrap_or_default()
    }
}
