//! A schema with its `$ref` and `allOf` followed, held as the list of objects that all apply.

use serde_json::Value;

const MAX_LAYERS: usize = 24;
const MAX_BRANCHES: usize = 8;

#[derive(Clone, Default)]
pub struct Node<'a> {
    layers: Vec<&'a Value>,
    /// How many of the layers have had their unions decided.
    decided: usize,
    /// The references that were followed to get here from the root.
    trail: Vec<&'a str>,
}

impl<'a> Node<'a> {
    /// The node for a subschema. `None` if it contains itself or allows nothing.
    pub fn child(&self, schema: &'a Value, root: &'a Value) -> Option<Self> {
        let mut child = Self { trail: self.trail.clone(), ..Self::default() };
        child.add(schema, root).then_some(child)
    }

    fn add(&mut self, schema: &'a Value, root: &'a Value) -> bool {
        if *schema == false {
            return false;
        }
        if self.layers.len() >= MAX_LAYERS {
            return true;
        }
        self.layers.push(schema);
        if let Some(reference) = schema["$ref"].as_str() {
            // Twice is allowed: siblings in an `allOf` may share a base.
            if self.trail.iter().filter(|response| **response == reference).count() >= 2 {
                return false;
            }
            self.trail.push(reference);
            let target = reference.strip_prefix('#').and_then(|pointer| root.pointer(pointer));
            if target.is_some_and(|target| !self.add(target, root)) {
                return false;
            }
        }
        schema["allOf"].as_array().into_iter().flatten().all(|part| self.add(part, root))
    }

    /// One node for each branch of the first undecided union, if there is one.
    pub fn branches(&self, root: &'a Value) -> Option<Vec<Self>> {
        let (index, union) =
            self.layers.iter().enumerate().skip(self.decided).find_map(|(index, layer)| {
                Some((index, layer["anyOf"].as_array().or(layer["oneOf"].as_array())?))
            })?;
        let useful = union.iter().filter(|branch| branch["type"] != "null").take(MAX_BRANCHES);
        let nodes = useful.filter_map(|branch| {
            let mut node = Self { decided: index + 1, ..self.clone() };
            node.add(branch, root).then_some(node)
        });
        Some(nodes.collect())
    }

    pub fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.all(keyword).next()
    }

    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.layers.iter().filter_map(move |layer| layer.get(keyword))
    }

    pub fn text(&self, keyword: &str) -> Option<&'a str> {
        self.get(keyword)?.as_str()
    }

    pub fn number(&self, keyword: &str) -> Option<f64> {
        self.get(keyword)?.as_f64()
    }

    /// The stated type, or else the one that the other keywords imply.
    pub fn type_name(&self) -> &'a str {
        let stated = self.all("type").find_map(|stated| match stated {
            Value::Array(names) => {
                let mut names = names.iter().filter_map(Value::as_str);
                let text = names.clone().find(|name| *name == "string");
                text.or_else(|| names.find(|name| *name != "null"))
            }
            other => other.as_str(),
        });
        let has = |keywords: &[&str]| keywords.iter().any(|keyword| self.get(keyword).is_some());
        stated.unwrap_or_else(|| match self.get("default") {
            _ if has(&["properties", "additionalProperties", "required"]) => "object",
            _ if has(&["items", "prefixItems"]) => "array",
            Some(Value::Number(_)) => "number",
            Some(Value::Bool(_)) => "boolean",
            _ => "string",
        })
    }
}
