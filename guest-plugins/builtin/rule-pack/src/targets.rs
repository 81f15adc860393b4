//! The parameters of a tool that a rule can put a value into.

use mcp_assay_kit::{Audit, Encoding, InjectionPoint, Kind, Scenario, Tool, Variant, points};
use mcp_assay_plugin::{Value, payload::PAYLOAD};

const MAX_DEPTH: usize = 8;

/// An injection point, under the name that rules and their findings give it.
pub struct Target {
    /// Such as `options.path` or `files[]`.
    pub name: String,
    pub point: InjectionPoint,
}

/// The kit's points of the working call and of each other enum value, then what only a rule can
/// name: arguments that the schema does not list, and optional lists and objects as a whole.
pub fn of(audit: &Audit, tool: &Tool, working: &Value) -> Vec<Target> {
    let named = |point: InjectionPoint| {
        let is_wanted = matches!(point.variant, Variant::Plain | Variant::Choice { .. });
        let mut leaves = leaves(&point.scenario.arguments).into_iter();
        let name = leaves.find(|leaf| is_wanted && leaf.value == PAYLOAD)?.name;
        Some(Target { name, point })
    };
    let mut targets = Vec::from_iter(points::of(audit, tool).into_iter().filter_map(named));

    let declared = tool.schema["properties"].as_object().into_iter().flatten();
    let absent = declared.filter(|(name, _)| working.get(name).is_none());
    let absent =
        absent.map(|(name, _)| Leaf { name: name.clone(), pointer: None, value: &Value::Null });
    for leaf in leaves(working).into_iter().chain(absent) {
        if targets.iter().all(|target| target.name != leaf.name) {
            targets.push(leaf.target(working));
        }
    }
    targets
}

struct Leaf<'a> {
    name: String,
    /// `None` for a parameter that the arguments lack.
    pointer: Option<String>,
    value: &'a Value,
}

impl Leaf<'_> {
    fn target(self, working: &Value) -> Target {
        let mut arguments = working.clone();
        match self.pointer.as_ref().and_then(|pointer| arguments.pointer_mut(pointer)) {
            Some(place) => *place = PAYLOAD.into(),
            None => arguments[&self.name] = PAYLOAD.into(),
        }
        let point = InjectionPoint {
            parameter: self.name.clone(),
            description: String::new(),
            kind: Kind::Text,
            required: self.pointer.is_some(),
            variant: Variant::Plain,
            sinks: Vec::new(),
            encoding: Encoding::Plain,
            value: self.value.clone(),
            scenario: Scenario::new(arguments),
        };
        Target { name: self.name, point }
    }
}

/// The plain values in some arguments. Of a list, only the first item counts.
fn leaves(arguments: &Value) -> Vec<Leaf<'_>> {
    fn add<'a>(value: &'a Value, name: &str, pointer: &str, depth: usize, all: &mut Vec<Leaf<'a>>) {
        match value {
            _ if depth > MAX_DEPTH => {}
            Value::Object(fields) => {
                for (key, value) in fields {
                    let name = if depth == 0 { key.clone() } else { format!("{name}.{key}") };
                    let key = key.replace('~', "~0").replace('/', "~1");
                    add(value, &name, &format!("{pointer}/{key}"), depth + 1, all);
                }
            }
            Value::Array(values) => {
                if let Some(first) = values.first() {
                    add(first, &format!("{name}[]"), &format!("{pointer}/0"), depth + 1, all);
                }
            }
            _ => all.push(Leaf { name: name.into(), pointer: Some(pointer.into()), value }),
        }
    }
    let mut all = Vec::new();
    add(arguments, "", "", 0, &mut all);
    all
}
