//! Turns annotated Python classes, such as the models of pydantic, into JSON Schema.

use serde_json::{Map, Value as Json, json};

use super::{
    ENVIRONMENT, Interpreter,
    functions::Site,
    is_among,
    value::{Kind, Value},
};
use crate::syntax::{Class, ClassMember, Node};

const MAX_DEPTH: usize = 5;

impl<'a> Interpreter<'a> {
    pub fn model_call(&mut self, receiver: Value<'a>, site: &Site<'a>) -> Option<Value<'a>> {
        let Value::Object(class) = receiver else { return None };
        let value = match site.name {
            "model_validate" | "parse_obj" => site.arguments.at(0),
            "model_validate_json" | "parse_raw" => Value::Unknown,
            "model_json_schema" => {
                let schema = self.model(class, MAX_DEPTH);
                return Some(Value::Schema(self.new_schema(schema)));
            }
            _ => return None,
        };
        Some(self.validate_model(class, value))
    }

    pub fn validate_model(&mut self, class: usize, value: Value<'a>) -> Value<'a> {
        let schema = self.model(class, MAX_DEPTH);
        let schema = self.new_schema(schema);
        self.validate(schema, value)
    }

    /// The fields of a class of settings are variables.
    pub fn note_settings(&mut self, class: &'a Class) {
        if !class.bases.iter().any(|base| base.last_name() == "BaseSettings") {
            return;
        }
        let prefix = class.members.iter().find_map(|it| text_keyword(it, "env_prefix"));
        for member in class.members.iter().filter(|it| it.annotation.is_some()) {
            let own = format!("{}{}", prefix.unwrap_or_default(), member.name);
            let name = self.intern(&alias(member).unwrap_or(&own).to_uppercase());
            self.data_field(ENVIRONMENT, name);
        }
    }

    fn model(&mut self, id: usize, depth: usize) -> Json {
        let Kind::Class { class, scope, .. } = self.objects[id].kind else { return json!({}) };
        if class.bases.iter().any(|base| base.last_name().ends_with("Enum")) {
            let values = self.entries(id).into_iter().filter_map(|(_, value)| value.to_json());
            return json!({"enum": Vec::from_iter(values)});
        }
        if depth == 0 || self.steps > self.limit {
            return json!({"type": "object"});
        }
        let base =
            self.objects[id].parent.map(|base| self.model(base, depth - 1)).unwrap_or_default();
        let mut properties: Map<_, _> = base["properties"].as_object().cloned().unwrap_or_default();
        let mut required = base["required"].as_array().cloned().unwrap_or_default();
        for member in &class.members {
            let Some(annotation) = &member.annotation else { continue };
            let name = alias(member).unwrap_or(&member.name);
            properties.insert(name.into(), self.annotation(annotation, scope, depth - 1));
            required.extend((!has_default(member)).then(|| name.into()));
        }
        json!({"type": "object", "properties": properties, "required": required})
    }

    fn annotation(&mut self, node: &'a Node, scope: usize, depth: usize) -> Json {
        self.steps += 4;
        let name = match node {
            Node::Or(sides) => return self.annotation(&sides[0], scope, depth),
            Node::Index(parts) => {
                let all = if let Node::List(all) = &parts[1] { &all[..] } else { &parts[1..] };
                let first = all.first().unwrap_or(&Node::Unknown);
                return match parts[0].last_name() {
                    "Literal" => {
                        json!({"enum": Vec::from_iter(self.values(all).into_iter().filter_map(Value::to_json))})
                    }
                    "Optional" | "Union" | "Annotated" => self.annotation(first, scope, depth),
                    name if is_among(name, "list List Sequence set Set tuple Tuple") => {
                        json!({"type": "array", "items": self.annotation(first, scope, depth)})
                    }
                    _ => self.annotation(&parts[0], scope, depth),
                };
            }
            Node::Text(name, _) => name,
            other => other.last_name(),
        };
        match name {
            "str" => json!({"type": "string"}),
            "int" => json!({"type": "integer"}),
            "float" | "Decimal" => json!({"type": "number"}),
            "bool" => json!({"type": "boolean"}),
            "list" | "List" => json!({"type": "array"}),
            "dict" | "Dict" | "Mapping" => json!({"type": "object"}),
            "datetime" => json!({"type": "string", "format": "date-time"}),
            "date" => json!({"type": "string", "format": "date"}),
            "UUID" => json!({"type": "string", "format": "uuid"}),
            "EmailStr" => json!({"type": "string", "format": "email"}),
            "HttpUrl" | "AnyUrl" | "AnyHttpUrl" => json!({"type": "string", "format": "uri"}),
            _ => match self.lookup(scope, name) {
                Some(Value::Object(class)) => self.model(class, depth),
                _ => json!({}),
            },
        }
    }
}

/// A keyword of the call that a member is set to, as in `Field(alias="userId")`.
fn text_keyword<'a>(member: &'a ClassMember, keyword: &str) -> Option<&'a str> {
    let Some(Node::Call(call)) = &member.value else { return None };
    call.keywords.iter().find_map(|(name, value)| match value {
        Node::Text(text, _) if name.as_deref() == Some(keyword) => Some(&**text),
        _ => None,
    })
}

fn alias(member: &ClassMember) -> Option<&str> {
    text_keyword(member, "alias").or(text_keyword(member, "validation_alias"))
}

fn has_default(member: &ClassMember) -> bool {
    let Some(Node::Call(field)) = &member.value else { return member.value.is_some() };
    // `Field(...)` has none.
    field.arguments.first().is_some_and(|it| !matches!(it, Node::Unknown))
        || field.keywords.iter().flat_map(|it| &it.0).any(|name| name.starts_with("default"))
}
