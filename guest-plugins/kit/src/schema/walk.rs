//! Goes through a schema, building the least valid value and listing the inputs.

use std::rc::Rc;

use serde_json::{Map, Value};

use super::{
    input::{Field, Guess, Input, Kind, Step},
    leaf,
    node::Node,
};

/// The most inputs that one schema yields. The shallowest are kept.
pub const MAX_INPUTS: usize = 96;
/// Past these, optional parts are left out; past twice these, required ones too.
const MAX_NODES: usize = 1500;
const MAX_DEPTH: usize = 8;
/// Bounds on what `minItems` can ask for.
const MAX_ITEMS: usize = 32;
const MAX_ARRAY_BYTES: usize = 16 * 1024;

static ANYTHING: Value = Value::Bool(true);

/// What a schema takes.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// An object with the required parameters alone.
    pub minimal: Value,
    /// The required ones first, then the shallowest.
    pub all: Vec<Input>,
    /// Whether the schema has more inputs than were kept.
    pub truncated: bool,
}

impl Inputs {
    /// Reads a JSON Schema.
    pub fn read(schema: &Value, guess: Guess) -> Self {
        walk(schema, guess, leaf::texts)
    }

    /// Finds the inputs, without trying to make text that meets their constraints. A plugin that
    /// needs no more is far smaller, since it links no regular expressions.
    pub fn outline(schema: &Value) -> Self {
        walk(schema, &|_, stated| stated, |_, _| vec!["text".into()])
    }
}

struct Walk<'a> {
    root: &'a Value,
    guess: Guess<'a>,
    texts: leaf::Texts,
    visited: usize,
    truncated: bool,
}

/// Where in the arguments the walk stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    name: &'a str,
    description: &'a str,
    parameter: &'a str,
    depth: usize,
}

/// A valid value, and the inputs in and under it, with their paths in reverse.
struct Built {
    value: Value,
    /// Each with the value of its own branch, if that is not the one that `value` came from.
    inputs: Vec<(Input, Option<Rc<Value>>)>,
}

fn walk(root: &Value, guess: Guess, texts: leaf::Texts) -> Inputs {
    let mut walk = Walk { root, guess, texts, visited: 0, truncated: false };
    let place = Place { name: "", description: "", parameter: "", depth: 0 };
    let built = Node::default().child(root, root).and_then(|node| walk.build(&node, place));
    let Some(Built { value: minimal, inputs }) = built.filter(|built| built.value.is_object())
    else {
        return Inputs { minimal: Map::new().into(), all: Vec::new(), truncated: false };
    };
    let mut inputs: Vec<Input> = inputs.into_iter().map(|(input, _)| input).collect();
    inputs.iter_mut().for_each(|input| input.path.reverse());
    inputs.sort_by_key(|input| (!input.required, input.depth()));
    let truncated = walk.truncated || inputs.len() > MAX_INPUTS;
    inputs.truncate(MAX_INPUTS);
    Inputs { minimal, all: inputs, truncated }
}

impl<'a> Walk<'a> {
    fn has_room(&mut self, place: Place) -> bool {
        let room = self.visited < MAX_NODES && place.depth < MAX_DEPTH;
        self.truncated |= !room;
        room
    }

    fn build(&mut self, node: &Node<'a>, place: Place) -> Option<Built> {
        self.visited += 1;
        if self.visited > 2 * MAX_NODES || place.depth > 2 * MAX_DEPTH {
            return None;
        }
        let description = node.text("description").unwrap_or(place.description);
        let place = Place { description, ..place };
        if let Some(branches) = node.branches(self.root) {
            return self.union(&branches, place);
        }
        match node.type_name() {
            _ if node.get("const").or(node.get("enum")).is_some() => Some(self.leaf(node, place)),
            "object" => self.object(node, place),
            "array" => Some(self.array(node, place)),
            "null" => Some(Built { value: Value::Null, inputs: Vec::new() }),
            _ => Some(self.leaf(node, place)),
        }
    }

    fn leaf(&self, node: &Node, place: Place) -> Built {
        let (field, candidates) =
            leaf::read(node, place.name, place.description, self.guess, self.texts);
        let value = candidates[0].clone();
        Built { value, inputs: vec![(input(field, place, candidates), None)] }
    }

    fn union(&mut self, branches: &[Node<'a>], place: Place) -> Option<Built> {
        let mut first: Option<Built> = None;
        for branch in branches {
            if first.is_some() && !self.has_room(place) {
                break;
            }
            let Some(other) = self.build(branch, place) else { continue };
            match &mut first {
                Some(first) => first.add_branch(other),
                None => first = Some(other),
            }
        }
        first
    }

    fn object(&mut self, node: &Node<'a>, place: Place) -> Option<Built> {
        let required = node.all("required").filter_map(Value::as_array).flatten();
        let required: Vec<&str> = required.filter_map(Value::as_str).take(MAX_NODES).collect();
        let declared = || node.all("properties").filter_map(Value::as_object);
        let optional = declared().flat_map(Map::keys).map(String::as_str);
        let mut built = Built { value: Map::new().into(), inputs: Vec::new() };
        let mut done: Vec<&str> = Vec::new();
        for (index, name) in required.iter().copied().chain(optional).enumerate() {
            let is_required = index < required.len();
            if !is_required && !self.has_room(place) {
                break;
            }
            if done.contains(&name) {
                continue;
            }
            done.push(name);
            let schema = declared().find_map(|declared| declared.get(name)).unwrap_or(&ANYTHING);
            let dot = if place.parameter.is_empty() { "" } else { "." };
            let parameter = &format!("{}{dot}{name}", place.parameter);
            let inner = Place { name, description: "", parameter, depth: place.depth + 1 };
            match self.descend(node, schema, inner) {
                Some(child) => built.adopt(Some(name), child, is_required),
                None if is_required && place.depth > 0 => return None,
                None => {}
            }
        }
        if place.depth > 0 && self.has_room(place) {
            self.add_free_entries(node, place, done.is_empty(), &mut built);
        }
        Some(built)
    }

    /// In a free-form object the keys are input, and so are the values under any key.
    fn add_free_entries(&mut self, node: &Node<'a>, place: Place, bare: bool, built: &mut Built) {
        let patterned = node.get("patternProperties").and_then(Value::as_object);
        let values = patterned.and_then(|patterned| patterned.values().next());
        let values = values.or(node.get("additionalProperties")).unwrap_or(&ANYTHING);
        if !bare && values.as_object().is_none_or(Map::is_empty) {
            return;
        }
        let inner = Place { depth: place.depth + 1, ..place };
        let Some(child) = self.descend(node, values, inner) else { return };
        let field = Field {
            name: place.name.into(),
            description: place.description.into(),
            kind: Kind::Key,
            format: String::new(),
            is_base64: false,
            shaped: false,
            maximum: None,
        };
        let keys = Input { required: false, ..input(field, place, vec!["key".into()]) };
        built.inputs.push((keys, None));
        built.adopt(Some("key"), child, node.number("minProperties").unwrap_or(0.0) > 0.0);
    }

    fn array(&mut self, node: &Node<'a>, place: Place) -> Built {
        let mut built = Built { value: Value::Array(Vec::new()), inputs: Vec::new() };
        let tuple = node.get("prefixItems").or(node.get("items")).and_then(Value::as_array);
        let schemas: Vec<&Value> = match tuple {
            Some(tuple) => tuple.iter().take(MAX_ITEMS).collect(),
            None if node.number("maxItems") == Some(0.0) => Vec::new(),
            None => vec![node.get("items").unwrap_or(&ANYTHING)],
        };
        let inner = Place { depth: place.depth + 1, ..place };
        let mut children = schemas.into_iter().map_while(|item| self.descend(node, item, inner));
        let Some(first) = children.next() else { return built };
        let mut items = vec![first.value.clone()];
        items.extend(children.map(|child| child.value));
        let least = (node.number("minItems").unwrap_or(0.0) as usize)
            .min(MAX_ITEMS)
            .min(MAX_ARRAY_BYTES / first.value.to_string().len());
        while items.len() < least {
            items.push(first.variation(items.len(), node.get("uniqueItems") == Some(&ANYTHING)));
        }
        built.adopt(None, first, true);
        built.value = items.into();
        built
    }

    fn descend(&mut self, node: &Node<'a>, schema: &'a Value, place: Place) -> Option<Built> {
        self.visited += 1;
        self.build(&node.child(schema, self.root)?, place)
    }
}

fn input(field: Field, place: Place, candidates: Vec<Value>) -> Input {
    Input { field, parameter: place.parameter.into(), required: true, candidates, path: Vec::new() }
}

impl Built {
    fn adopt(&mut self, key: Option<&str>, child: Built, required: bool) {
        if let Some(key) = key.filter(|_| required) {
            self.value[key] = child.value.clone();
        }
        let usual = Rc::new(child.value);
        for (mut input, branch) in child.inputs.into_iter().take(2 * MAX_INPUTS) {
            input.required &= required;
            let replaces = branch.is_some();
            let fill = branch.unwrap_or_else(|| usual.clone());
            input.path.push(Step { key: key.map(String::from), fill, replaces });
            self.inputs.push((input, None));
        }
    }

    /// Takes the inputs that only another branch of a union has.
    fn add_branch(&mut self, other: Built) {
        let value = Rc::new(other.value);
        for (mut input, branch) in other.inputs.into_iter().take(2 * MAX_INPUTS) {
            let twin = self.inputs.iter_mut().map(|(input, _)| input).find(|known| {
                (known.field.kind, known.depth()) == (input.field.kind, input.depth())
                    && known.parameter == input.parameter
            });
            match twin {
                Some(twin) if input.path.is_empty() => twin.candidates.extend(input.candidates),
                Some(_) => {}
                None => {
                    input.required = false;
                    self.inputs.push((input, branch.or_else(|| Some(value.clone()))));
                }
            }
        }
    }

    /// The value for a further item of an array.
    fn variation(&self, index: usize, unique: bool) -> Value {
        let own = self.inputs.first().map(|(input, _)| input).filter(|input| input.path.is_empty());
        match (own.and_then(|input| input.candidates.get(index)), &self.value) {
            _ if !unique => self.value.clone(),
            (Some(candidate), _) => candidate.clone(),
            (None, Value::String(text)) => format!("{text}{index}").into(),
            (None, Value::Number(number)) => {
                number.as_i64().unwrap_or(0).saturating_add(index as i64).into()
            }
            (None, other) => other.clone(),
        }
    }
}
