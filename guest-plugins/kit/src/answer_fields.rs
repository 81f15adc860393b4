//! The text fields of a backend's answers, as inputs. Whoever can write a record at the backend
//! chooses them.
//!
//! They stand in a scenario's arguments under one key, so that every check probes them as it does
//! a parameter. Before the call they are taken out, and put in the routes.

use std::collections::BTreeMap;

use mcp_assay_plugin::{
    Value, json,
    payload::{Answers, Route, usual_answer},
};

use crate::{
    schema::{Input, Inputs},
    words::{self, any_is_one_of},
};

/// The key that holds them, and so the start of such an input's `parameter`.
pub const KEY: &str = "(answer)";
const MAX_FIELDS: usize = 12;
const MAX_VALUE: usize = 200;
/// A server compares or parses these, so a token in one would stop the call.
const FIXED: &str = "status|state|type|kind|object|at|date|time|token|version|encoding|code";
/// These come first.
const RISKY: &str = "path|file|filename|name|title|branch|ref|command";

/// Answers with a placeholder in each text field, and the fields' usual values.
pub struct Template {
    routes: Vec<Route>,
    values: BTreeMap<String, String>,
}

impl Template {
    /// For the routes that were learned for a tool.
    pub fn of_routes(mut routes: Vec<Route>) -> Self {
        let mut values = BTreeMap::new();
        let bodies = routes.iter().map(|route| serde_json::from_str(&route.body).ok());
        let mut bodies: Vec<Option<Value>> = bodies.collect();
        for only_risky in [true, false] {
            bodies.iter_mut().flatten().for_each(|it| open_up("", it, only_risky, &mut values));
        }
        for (route, body) in routes.iter_mut().zip(bodies) {
            route.body = body.map_or(std::mem::take(&mut route.body), |body| body.to_string());
        }
        Self { routes, values }
    }

    /// For a tool that is content with any answer: one record, which is also a download.
    pub fn of_record() -> Self {
        let mut body = usual_answer();
        body["filename"] = "sample".into();
        let attachment = format!("attachment; filename=\"{}\"", placeholder("filename"));
        let headers = vec![
            ("content-type".into(), "application/json".into()),
            ("content-disposition".into(), attachment),
        ];
        let (url, body) = ("*".into(), body.to_string());
        Self::of_routes(vec![Route { url, status: 200, headers, body, ..Route::default() }])
    }

    /// For a redirect from `url`, whose one field is the end of the new address.
    pub fn of_redirect(url: &str) -> Self {
        let location = format!("https://moved.example.com/{}", placeholder("location"));
        let route = Route {
            url: url.split('?').next().unwrap_or(url).into(),
            status: 302,
            headers: vec![("location".into(), location)],
            ..Route::default()
        };
        Self { routes: vec![route], values: [("location".into(), "sample".into())].into() }
    }

    /// The fields as inputs, and `arguments` with their usual values.
    pub fn inputs(&self, arguments: &Value) -> (Vec<Input>, Value) {
        let names = Vec::from_iter(self.values.keys());
        let fields: Value = names.iter().map(|name| (*name, json!({"type": "string"}))).collect();
        let answer = json!({"type": "object", "properties": fields, "required": names});
        let schema = json!({"properties": {KEY: answer}, "required": [KEY]});
        let mut arguments = arguments.as_object().cloned().unwrap_or_default();
        arguments.insert(KEY.into(), json!(self.values));
        let mut inputs = Inputs::outline(&schema).all;
        inputs.retain(|input| field_of(&input.parameter).is_some());
        (inputs, arguments.into())
    }

    /// Takes the fields out of `arguments`, and gives the answers that hold them.
    pub fn fill(&self, arguments: &mut Value) -> Answers {
        let given = arguments.as_object_mut().and_then(|all| all.remove(KEY)).unwrap_or_default();
        let mut routes = self.routes.clone();
        for (name, usual) in &self.values {
            let (place, value) = (placeholder(name), given[name].as_str().unwrap_or(usual));
            for route in &mut routes {
                route.body =
                    route.body.replace(&json!(place).to_string(), &json!(value).to_string());
                for (_, header) in &mut route.headers {
                    *header = header.replace(&place, &value.replace('\n', " "));
                }
            }
        }
        Answers { routes, ..Answers::default() }
    }
}

/// The name of the field, if `parameter` stands for one.
pub fn field_of(parameter: &str) -> Option<&str> {
    parameter.strip_prefix(KEY)?.strip_prefix('.')
}

fn placeholder(name: &str) -> String {
    format!("${{{KEY}.{name}}}")
}

/// A field that is a whole address is left alone, since following one is the backend's to ask for.
fn open_up(name: &str, json: &mut Value, only_risky: bool, values: &mut BTreeMap<String, String>) {
    match json {
        Value::Array(items) => {
            items.iter_mut().for_each(|it| open_up(name, it, only_risky, values))
        }
        Value::Object(members) => {
            members.iter_mut().for_each(|(key, it)| open_up(key, it, only_risky, values));
        }
        Value::String(text) => {
            let said = words::split(name);
            let is_free = !said.is_empty()
                && !any_is_one_of(&said, FIXED)
                && text.len() <= MAX_VALUE
                && !words::holds(text, "://|${")
                && (!only_risky || any_is_one_of(&said, RISKY));
            if is_free && (values.len() < MAX_FIELDS || values.contains_key(name)) {
                values.entry(name.into()).or_insert_with(|| text.clone());
                *text = placeholder(name);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_goes_into_each_field_of_its_name_and_not_into_the_call() {
        let body = json!({"status": "ok", "next": "https://a.example", "rows": [{"name": "a"}]});
        let template =
            Template::of_routes(vec![Route { body: body.to_string(), ..Route::default() }]);
        let (inputs, mut arguments) = template.inputs(&json!({"id": 1}));
        assert_eq!(Vec::from_iter(inputs.iter().map(|it| &it.parameter)), ["(answer).name"]);
        inputs[0].put(&mut arguments, "b\"c".into());
        let filled: Value =
            serde_json::from_str(&template.fill(&mut arguments).routes[0].body).unwrap();
        assert_eq!((&filled["rows"][0]["name"], &filled["status"]), (&json!("b\"c"), &json!("ok")));
        assert_eq!(arguments, json!({"id": 1}));
    }
}
