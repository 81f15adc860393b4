//! Goes through a schema, building the least valid value and listing the slots.

use std::rc::Rc;

use serde_json::{Map, Value};

use crate::{Field, Guess, Inputs, Kind, MAX_SLOTS, Slot, leaf, node::Node, slot::Step};

/// Past these, optional parts are left out; past twice these, required ones too.
const MAX_NODES: usize = 1500;
const MAX_DEPTH: usize = 8;
/// Bounds on what `minItems` can ask for.
const MAX_ITEMS: usize = 32;
const MAX_ARRAY_BYTES: usize = 16 * 1024;

static ANYTHING: Value = Value::Bool(true);

struct Walk<'a> {
    root: &'a Value,
    guess: Guess<'a>,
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

/// A valid value, and the slots in and under it, with their paths in reverse.
struct Built {
    value: Value,
    /// Each with the value of its own branch, if that is not the one that `value` came from.
    slots: Vec<(Slot, Option<Rc<Value>>)>,
}

pub fn walk(root: &Value, guess: Guess) -> Inputs {
    let mut walk = Walk { root, guess, visited: 0, truncated: false };
    let place = Place { name: "", description: "", parameter: "", depth: 0 };
    let built = Node::default().child(root, root).and_then(|node| walk.build(&node, place));
    let Some(Built { value: minimal, slots }) = built.filter(|built| built.value.is_object())
    else {
        return Inputs { minimal: Map::new().into(), slots: Vec::new(), truncated: false };
    };
    let mut slots: Vec<Slot> = slots.into_iter().map(|(slot, _)| slot).collect();
    slots.iter_mut().for_each(|slot| slot.path.reverse());
    slots.sort_by_key(|slot| (!slot.required, slot.depth()));
    let truncated = walk.truncated || slots.len() > MAX_SLOTS;
    slots.truncate(MAX_SLOTS);
    Inputs { minimal, slots, truncated }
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
            "null" => Some(Built { value: Value::Null, slots: Vec::new() }),
            _ => Some(self.leaf(node, place)),
        }
    }

    fn leaf(&self, node: &Node, place: Place) -> Built {
        let (field, candidates) = leaf::read(node, place.name, place.description, self.guess);
        let value = candidates[0].clone();
        Built { value, slots: vec![(slot(field, place, candidates), None)] }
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
        let mut built = Built { value: Map::new().into(), slots: Vec::new() };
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
            shaped: false,
            maximum: None,
        };
        let keys = Slot { required: false, ..slot(field, place, vec!["key".into()]) };
        built.slots.push((keys, None));
        built.adopt(Some("key"), child, node.number("minProperties").unwrap_or(0.0) > 0.0);
    }

    fn array(&mut self, node: &Node<'a>, place: Place) -> Built {
        let mut built = Built { value: Value::Array(Vec::new()), slots: Vec::new() };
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

fn slot(field: Field, place: Place, candidates: Vec<Value>) -> Slot {
    Slot { field, parameter: place.parameter.into(), required: true, candidates, path: Vec::new() }
}

impl Built {
    fn adopt(&mut self, key: Option<&str>, child: Built, required: bool) {
        if let Some(key) = key.filter(|_| required) {
            self.value[key] = child.value.clone();
        }
        let usual = Rc::new(child.value);
        for (mut slot, branch) in child.slots.into_iter().take(2 * MAX_SLOTS) {
            slot.required &= required;
            let replaces = branch.is_some();
            let fill = branch.unwrap_or_else(|| usual.clone());
            slot.path.push(Step { key: key.map(String::from), fill, replaces });
            self.slots.push((slot, None));
        }
    }

    /// Takes the slots that only another branch of a union has.
    fn add_branch(&mut self, other: Built) {
        let value = Rc::new(other.value);
        for (mut slot, branch) in other.slots.into_iter().take(2 * MAX_SLOTS) {
            let twin = self.slots.iter_mut().map(|(slot, _)| slot).find(|known| {
                (known.field.kind, known.depth()) == (slot.field.kind, slot.depth())
                    && known.parameter == slot.parameter
            });
            match twin {
                Some(twin) if slot.path.is_empty() => twin.candidates.extend(slot.candidates),
                Some(_) => {}
                None => {
                    slot.required = false;
                    self.slots.push((slot, branch.or_else(|| Some(value.clone()))));
                }
            }
        }
    }

    /// The value for a further item of an array.
    fn variation(&self, index: usize, unique: bool) -> Value {
        let own = self.slots.first().map(|(slot, _)| slot).filter(|slot| slot.path.is_empty());
        match (own.and_then(|slot| slot.candidates.get(index)), &self.value) {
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
