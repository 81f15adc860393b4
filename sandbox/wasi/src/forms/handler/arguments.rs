//! From the parameters of a request to WIT values. Each runtime has types of its own, so the parts
//! are placed by name, and what the request does not give is empty.

use serde_json::Value;
use wasmtime::component::{Type, Val, types::ComponentFunc};

const PROTOCOL: &str = "2025-11-25";
/// Types share parts, so a small component can declare a value that is huge when written out.
const MAX_VALUES: usize = 5_000;

/// `None` if a parameter needs a resource.
pub fn of(function: &ComponentFunc, params: &Value) -> Option<Vec<Val>> {
    let mut filler = Filler { params, values_left: MAX_VALUES };
    function.params().map(|(name, ty)| filler.value(name, &ty)).collect()
}

struct Filler<'a> {
    params: &'a Value,
    values_left: usize,
}

impl Filler<'_> {
    /// What the request has for a parameter or field of this name.
    fn text(&self, name: &str) -> Option<String> {
        let given = match name {
            "name" | "tool" | "tool-name" => self.params.get("name"),
            "uri" | "cursor" => self.params.get(name),
            "arguments" | "args" | "input" | "params" | "parameters" => {
                return Some(self.params.get("arguments").map_or("{}".into(), Value::to_string));
            }
            "request" => return Some(self.params.to_string()),
            "protocol-version" => return Some(PROTOCOL.into()),
            _ => None,
        }?;
        given.as_str().map(Into::into)
    }

    fn value(&mut self, name: &str, ty: &Type) -> Option<Val> {
        self.values_left = self.values_left.checked_sub(1)?;
        Some(match ty {
            Type::String => Val::String(self.text(name).unwrap_or_default()),
            Type::List(list) if list.ty() == Type::U8 => {
                Val::List(self.text(name).unwrap_or_default().bytes().map(Val::U8).collect())
            }
            Type::List(_) => Val::List(Vec::new()),
            Type::Option(option) => {
                let inner = self.text(name).and_then(|_| self.value(name, &option.ty()));
                Val::Option(inner.map(Box::new))
            }
            Type::Record(record) => {
                let fields = record.fields();
                let fields = fields.map(|it| Some((it.name.into(), self.value(it.name, &it.ty)?)));
                Val::Record(fields.collect::<Option<_>>()?)
            }
            Type::Tuple(tuple) => {
                Val::Tuple(tuple.types().map(|ty| self.value("", &ty)).collect::<Option<_>>()?)
            }
            Type::Variant(variant) => {
                let first = variant.cases().next()?;
                let payload = match &first.ty {
                    Some(ty) => Some(Box::new(self.value(name, ty)?)),
                    None => None,
                };
                Val::Variant(first.name.into(), payload)
            }
            Type::Enum(names) => Val::Enum(names.names().next()?.into()),
            Type::Flags(_) => Val::Flags(Vec::new()),
            Type::Bool => Val::Bool(false),
            Type::U32 => Val::U32(0),
            Type::S32 => Val::S32(0),
            Type::U64 => Val::U64(0),
            Type::S64 => Val::S64(0),
            _ => return None,
        })
    }
}
