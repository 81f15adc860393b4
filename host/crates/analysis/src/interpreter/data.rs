//! Data from outside. Each part comes into being when code reads it, so its shape is what the code
//! expects.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::{
    ENVIRONMENT, Interpreter, conditions::Outcome, is_among, mentions, plain, value::Value,
};

/// The key of a list's items.
pub const ITEMS: &str = "[]";
const MAX_DEPTH: usize = 12;
const MAX_FIELDS: usize = 300;
/// What the arguments are wrapped in on their way to a handler.
const WRAPPERS: &str = "params arguments args input parameters";
const FLAGS: &str = "ok success succeeded successful valid active enabled found exists ready done";
/// Fields of an HTTP client's response, as opposed to those of its body.
const RESPONSE_FIELDS: &str = "ok statusText statusCode status_code headers stdout stderr";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Environment,
    Input,
    /// Parsed JSON.
    Body,
    /// What an unknown call gave. It may have a body under `data`.
    Response,
    /// What a dependency gave: a response, or the body itself.
    Dependency,
}

pub struct Data<'a> {
    pub origin: Origin,
    pub root: usize,
    /// The keys that lead here from the root.
    pub path: Vec<&'a str>,
    pub fields: BTreeMap<&'a str, usize>,
    /// The JSON type that its use implies.
    pub kind: Option<&'static str>,
    /// The validator that it is given to.
    pub schema: Option<usize>,
    /// What follows if it is present and true.
    pub outcome: Outcome,
    /// The best value that it is compared with.
    pub expected: Option<(Outcome, Json)>,
    pub has_length: bool,
    /// It is the name of the called tool, and no argument.
    pub is_tool_name: bool,
}

impl<'a> Data<'a> {
    /// The name of its field, or of the list that it is in.
    pub fn name(&self) -> &'a str {
        self.path.iter().rev().find(|key| **key != ITEMS).copied().unwrap_or_default()
    }

    /// As a finding names a parameter.
    pub fn parameter(&self) -> String {
        Vec::from_iter(self.path.iter().copied().filter(|key| *key != ITEMS)).join(".")
    }
}

impl<'a> Interpreter<'a> {
    pub fn new_data(&mut self, origin: Origin) -> usize {
        self.steps += 8;
        self.data.push(Data {
            origin,
            root: self.data.len(),
            path: Vec::new(),
            fields: BTreeMap::new(),
            kind: None,
            schema: None,
            outcome: Outcome::Neutral,
            expected: None,
            has_length: false,
            is_tool_name: false,
        });
        self.data.len() - 1
    }

    pub fn new_answer(&mut self, origin: Origin) -> Value<'a> {
        let id = self.new_data(origin);
        if let Some(run) = self.run.as_mut().filter(|_| !self.is_failing) {
            run.answers.push(id);
        }
        Value::Data(id)
    }

    /// What the call of a dependency gave, now that it is read as data.
    pub fn result_of(&mut self, path: &'a str) -> Value<'a> {
        let module = path.split(['.', '(']).next().unwrap_or_default();
        let is_local = "fs fs-extra child_process execa Promise sqlite3 open os json yaml pandas bs4 lxml xml cheerio";
        let Some(run) = self.run.as_ref().filter(|_| !is_among(module, is_local)) else {
            return Value::External(path);
        };
        // Each call makes a new path, so its address stands for the call.
        let call = path.as_ptr().addr();
        let known = run.results.get(&call).copied();
        let result = known.unwrap_or_else(|| self.new_answer(Origin::Dependency));
        self.run.iter_mut().for_each(|run| _ = run.results.insert(call, result));
        result
    }

    pub fn is_input(&self, id: usize) -> bool {
        let data = &self.data[id];
        !data.is_tool_name && self.run.as_ref().is_some_and(|run| run.input == data.root)
    }

    /// A parameter that is not listed gets nothing when the arguments are spread.
    pub fn may_have(&self, id: usize, key: &str) -> bool {
        let run = self.run.as_ref().filter(|run| run.input == id);
        run.is_none_or(|run| run.lists(key) || run.parameters.is_empty() && key != "ctx")
    }

    pub fn data_field(&mut self, id: usize, key: &'a str) -> Value<'a> {
        let run = self.run.as_ref().filter(|run| run.input == id);
        if run.is_some_and(|run| !run.lists(key) && is_among(key, WRAPPERS)) {
            return Value::Data(id);
        }
        let Data { origin, root, path, fields, .. } = &self.data[id];
        let field = match fields.get(key) {
            Some(field) => *field,
            None if self.is_failing && *origin != Origin::Environment && !self.is_input(id) => {
                return Value::Unknown;
            }
            None if path.len() >= MAX_DEPTH || fields.len() >= MAX_FIELDS => return Value::Unknown,
            None => {
                let (root, path) = (*root, [&path[..], &[key]].concat());
                let field = self.new_data(*origin);
                (self.data[field].root, self.data[field].path) = (root, path);
                self.data[id].fields.insert(key, field);
                field
            }
        };
        self.note_read(field);
        Value::Data(field)
    }

    /// `data[key]`, for a key that is not one known text.
    pub fn entry_of(&mut self, id: usize, key: Value<'a>) -> Value<'a> {
        let keys = key.alternatives().iter().filter_map(|it| it.text());
        let fields = Vec::from_iter(keys.map(|key| self.data_field(id, key)));
        if fields.is_empty() { self.derive(&[Value::Data(id)]) } else { self.join(fields) }
    }

    pub fn note_kind(&mut self, value: Value<'a>, kind: &'static str) {
        value.data().into_iter().for_each(|id| _ = self.data[id].kind.get_or_insert(kind));
    }

    pub fn note_length(&mut self, id: usize) -> Value<'a> {
        self.data[id].has_length = true;
        Value::Unknown
    }

    /// The JSON Schema of the body in an answer, if the code reads any of it.
    pub fn answer_schema(&self, root: usize) -> Option<Json> {
        let Data { origin, fields, .. } = &self.data[root];
        let is_response = fields.keys().any(|key| is_among(key, RESPONSE_FIELDS));
        let body = match (origin, fields.get("data")) {
            (Origin::Body, _) => root,
            (_, Some(body)) => *body,
            (Origin::Dependency, None) if !is_response => root,
            _ => return None,
        };
        let schema = self.shape(body);
        (schema.get("properties").is_some() || schema["type"] == "array").then_some(schema)
    }

    /// Fields whose presence makes the call fail, such as `error`, are left out.
    pub fn shape(&self, id: usize) -> Json {
        let data = &self.data[id];
        if let Some(schema) = data.schema {
            return self.schemas[schema].clone();
        }
        let is_wanted = |(key, field): &(&&str, &usize)| {
            let outcome = self.data[**field].outcome;
            let is_error = is_among(&plain(key), "error errors errormessage errorcode errmsg");
            **key != ITEMS && outcome != Outcome::Fails && !is_error && !is_paging(key)
        };
        let fields = data.fields.iter().filter(is_wanted);
        let fields = fields.map(|(key, field)| (key.to_string(), self.shape(*field)));
        let properties = serde_json::Map::from_iter(fields);
        let items = data.fields.get(ITEMS).filter(|_| data.kind != Some("string"));
        let name = data.name();
        match (&data.expected, data.kind) {
            _ if !properties.is_empty() && (items.is_none() || data.kind != Some("array")) => {
                let required = Vec::from_iter(properties.keys().cloned());
                json!({"type": "object", "properties": properties, "required": required})
            }
            _ if let Some(items) = items => json!({"type": "array", "items": self.shape(*items)}),
            (Some((outcome, value)), _) if *outcome < Outcome::Neutral => json!({"const": value}),
            (Some((Outcome::Neutral, value)), _) if value.is_string() => {
                json!({"examples": [value]})
            }
            (_, Some(kind)) => json!({"type": kind}),
            (Some((_, value)), _) if value.is_number() => json!({"type": "number"}),
            _ if data.outcome <= Outcome::Neutral && is_flag(name) => {
                json!({"const": true})
            }
            _ if data.has_length && (name.is_empty() || name.ends_with('s')) => {
                json!({"type": "array"})
            }
            _ => json!({}),
        }
    }

    /// Those that the server cannot do without come first.
    pub fn variables(&self) -> Vec<String> {
        let is_name = |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        let mut all = Vec::from_iter(&self.data[ENVIRONMENT].fields);
        all.retain(|(name, _)| !name.is_empty() && name.len() <= 100 && is_name(name));
        all.sort_by_key(|(_, id)| self.data[**id].outcome);
        all.into_iter().map(|(name, _)| name.to_string()).collect()
    }
}

/// Whether a field of this name is true or false.
pub fn is_flag(name: &str) -> bool {
    is_among(&plain(name), FLAGS)
}

/// An answer with such a field makes a server ask for the next page, for ever.
fn is_paging(key: &str) -> bool {
    key == "next"
        || mentions(&plain(key), &["nextpage", "nextcursor", "nexttoken", "hasmore", "nextlink"])
}
