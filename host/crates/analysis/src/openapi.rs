//! Looks requests up in OpenAPI 3 and Swagger 2 files.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use mcp_assay_types::payload::Operation;
use serde_json::{Map, Value, json};
use url::Url;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_BUNDLED_BYTES: u64 = 64 << 20;
/// Bounds on one answer's schema. What lies beyond keeps only its type.
pub const MAX_DEPTH: usize = 8;
pub const MAX_NODES: usize = 2_000;
const MAX_REFERENCES: usize = 16;
const MAX_VALUE_BYTES: usize = 2_000;
/// The keywords that are copied as they are. Descriptions would be most of the size.
const KEYWORDS: [&str; 12] = [
    "type",
    "format",
    "enum",
    "const",
    "default",
    "required",
    "pattern",
    "minimum",
    "maximum",
    "minLength",
    "minItems",
    "xml",
];

/// The description of an HTTP API.
#[derive(Debug)]
pub struct OpenApi(Value);

impl OpenApi {
    /// Reads a file that the user named.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&mcp_assay_files::read_text(path)?, &path.display().to_string())
    }

    /// Errors start with `name`.
    pub fn parse(text: &str, name: &str) -> Result<Self> {
        let document: Value = match serde_json::from_str(text) {
            Ok(document) => document,
            Err(_) => mcp_assay_files::parse_yaml(text, name)?,
        };
        let version = match document.get("openapi").or(document.get("swagger")) {
            Some(Value::String(version)) => version.clone(),
            Some(Value::Number(version)) => version.to_string(),
            _ => bail!(
                "{name}: it has no `openapi` or `swagger` key; give an OpenAPI 3 or Swagger 2 file"
            ),
        };
        ensure!(
            matches!(version.split('.').next(), Some("2" | "3")),
            "{name}: its version is not known; give an OpenAPI 3 or Swagger 2 file"
        );
        ensure!(
            document["paths"].as_object().is_some_and(|paths| paths.values().any(has_operation)),
            "{name}: it has no operations under `paths`; if they are in other files, bundle them into one"
        );
        Ok(Self(document))
    }

    /// Those among a package's files, which are given with their sizes.
    pub fn bundled(
        mut files: Vec<(String, u64)>,
        read: impl Fn(&str) -> Option<Vec<u8>>,
    ) -> Vec<Self> {
        let mut room = MAX_BUNDLED_BYTES;
        files.retain(|(path, size)| {
            [".json", ".yaml", ".yml"].iter().any(|ending| path.ends_with(ending))
                && *size <= MAX_FILE_BYTES
                && room.checked_sub(*size).map(|left| room = left).is_some()
        });
        let parse = |(path, _): &(String, u64)| {
            let text = mcp_assay_files::decode(&read(path)?, path).ok()?;
            let is_likely =
                (text.contains("openapi") || text.contains("swagger")) && text.contains("paths");
            is_likely.then(|| Self::parse(&text, path).ok())?
        };
        files.iter().filter_map(parse).collect()
    }

    /// The answer of the operation that fits best in any of `apis`; of equals, the first.
    pub fn look_up<'a>(
        apis: impl Iterator<Item = &'a Self>,
        method: &str,
        url: &Url,
    ) -> Option<Operation> {
        let (method, segments) = (method.to_ascii_lowercase(), segments(url.path()));
        let mut best = None;
        for api in apis {
            let (bases, is_home) = api.servers(url);
            for (template, item) in api.0["paths"].as_object().into_iter().flatten() {
                let Some(operation) = api.resolve(item).get(&method) else { continue };
                if let Some(fit) = fit(template, &segments, &bases).map(|fit| (is_home, fit))
                    && best.is_none_or(|(known, _, _)| fit > known)
                {
                    best = Some((fit, api, operation));
                }
            }
        }
        best.map(|(_, api, operation)| api.answer(operation))
    }

    /// The base paths, and whether the file names the host of `url`.
    fn servers(&self, url: &Url) -> (Vec<Vec<&str>>, bool) {
        let servers = self.0["servers"].as_array().into_iter().flatten().take(50);
        let servers = servers.filter_map(|server| server["url"].as_str()).map(|address| {
            match address.split_once("//") {
                Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
                None => ("", address),
            }
        });
        let [host, base] = ["host", "basePath"].map(|key| self.0[key].as_str().unwrap_or_default());
        let (hosts, bases): (Vec<_>, Vec<_>) = servers.chain([(host, base)]).unzip();
        let is_home = hosts.iter().any(|host| host.split(':').next() == url.host_str());
        (bases.into_iter().map(segments).collect(), is_home)
    }

    /// Follows references within the file.
    fn resolve<'a>(&'a self, mut value: &'a Value) -> &'a Value {
        for _ in 0..MAX_REFERENCES {
            let Some(reference) = value["$ref"].as_str() else { return value };
            let pointer = percent_encoding::percent_decode_str(reference).decode_utf8_lossy();
            value =
                pointer.strip_prefix('#').and_then(|it| self.0.pointer(it)).unwrap_or(&Value::Null);
        }
        &Value::Null
    }

    fn answer(&self, operation: &Value) -> Operation {
        let responses = operation["responses"].as_object().into_iter().flatten();
        let success = responses.filter(|(code, _)| code.starts_with('2') || *code == "default");
        let (status, response) =
            success.min_by_key(|(code, _)| *code).map_or((200, &Value::Null), |(code, it)| {
                (
                    code.parse().ok().filter(|it| (200..300).contains(it)).unwrap_or(200),
                    self.resolve(it),
                )
            });
        // Swagger lists the types apart from the schema.
        let produces = operation.get("produces").unwrap_or(&self.0["produces"]).as_array();
        let produces =
            produces.into_iter().flatten().filter_map(|it| Some((it.as_str()?, response)));
        let content = response["content"].as_object().into_iter().flatten();
        let (content_type, media) =
            (content.map(|(name, media)| (name.as_str(), media)).chain(produces))
                .min_by_key(|(name, _)| !name.contains("json"))
                .unwrap_or(("*/*", response));

        let mut schema = self.expand(&media["schema"], MAX_DEPTH, &mut { MAX_NODES });
        let named = media["examples"].as_object().and_then(|all| all.values().next());
        let example =
            media.get("example").or(named.map(|it| self.resolve(it).get("value").unwrap_or(it)));
        if let Some(example) = example.filter(|it| it.to_string().len() <= 32 * MAX_VALUE_BYTES) {
            schema["examples"] = json!([example]);
        }
        let content_type =
            if content_type.contains('*') { "application/json" } else { content_type };
        Operation { status, content_type: content_type.into(), schema }
    }

    /// The schema without references. The parts of an `allOf` are merged.
    fn expand(&self, schema: &Value, depth: usize, room: &mut usize) -> Value {
        let schema = self.resolve(schema);
        let is_small = |value: &&Value| value.to_string().len() <= MAX_VALUE_BYTES;
        let is_cut = depth == 0 || *room == 0;
        *room = room.saturating_sub(1);
        let kept = KEYWORDS.iter().take(if is_cut { 1 } else { KEYWORDS.len() });
        let kept = kept
            .filter_map(|key| Some((key.to_string(), schema.get(key).filter(is_small)?.clone())));
        let mut expanded = Value::Object(kept.collect());
        if is_cut {
            return expanded;
        }
        if let Some(example) = schema.get("example").or(schema["examples"].get(0)).filter(is_small)
        {
            expanded["examples"] = json!([example]);
        }
        if let Some(properties) = schema["properties"].as_object() {
            expanded["properties"] =
                share(properties.iter(), room, |it, room| self.expand(it, depth - 1, room));
        }
        for key in
            ["items", "additionalProperties"].into_iter().filter(|key| schema[key].is_object())
        {
            expanded[key] = self.expand(&schema[key], depth - 1, room);
        }
        for key in ["oneOf", "anyOf"] {
            if let Some(options) = schema[key].as_array() {
                expanded[key] =
                    options.iter().take(4).map(|it| self.expand(it, depth - 1, room)).collect();
            }
        }
        for part in schema["allOf"].as_array().into_iter().flatten().take(MAX_REFERENCES) {
            merge(&mut expanded, self.expand(part, depth - 1, room));
        }
        expanded
    }
}

/// Expands each of an object's fields with a fair share of the room, so that none is left out for
/// the sake of a large one before it.
pub fn share<'a>(
    fields: impl ExactSizeIterator<Item = (&'a String, &'a Value)>,
    room: &mut usize,
    mut expand: impl FnMut(&Value, &mut usize) -> Value,
) -> Value {
    let (count, mut expanded) = (fields.len().min(*room), Map::new());
    for (position, (name, field)) in fields.take(count).enumerate() {
        let given = (*room).saturating_sub(count - position).div_ceil(2) + 1;
        let mut left = given;
        expanded.insert(name.clone(), expand(field, &mut left));
        *room = room.saturating_sub(given - left);
    }
    expanded.into()
}

fn merge(whole: &mut Value, part: Value) {
    let Value::Object(part) = part else { return };
    for (key, value) in part {
        match (&mut whole[&key], value) {
            (Value::Object(known), Value::Object(more)) if key == "properties" => {
                known.extend(more)
            }
            (Value::Array(known), Value::Array(more)) if key == "required" => known.extend(more),
            (known @ Value::Null, value) => *known = value,
            _ => {}
        }
    }
}

fn has_operation(item: &Value) -> bool {
    ["get", "put", "post", "delete", "patch", "head"]
        .iter()
        .any(|method| item.get(method).is_some())
        || item["$ref"].as_str().is_some_and(|it| it.starts_with('#'))
}

pub fn segments(path: &str) -> Vec<&str> {
    let path = path.split(['?', '#']).next().unwrap_or_default();
    path.split('/').filter(|it| !it.is_empty()).collect()
}

/// How well `template` fits the end of a path: by its fixed segments, and then by what comes before.
pub fn fit(template: &str, path: &[&str], bases: &[Vec<&str>]) -> Option<(usize, bool, usize)> {
    let template = segments(template);
    let (before, end) = path.split_at(path.len().checked_sub(template.len())?);
    let fixed = template.iter().filter(|it| !it.starts_with('{') || !it.ends_with('}')).count();
    let has_base = bases.iter().any(|base| matches(base, before));
    // A template of variables alone would fit the end of any path.
    (matches(&template, end) && (has_base || fixed > 0)).then_some((
        fixed,
        has_base,
        template.len(),
    ))
}

fn matches(template: &[&str], path: &[&str]) -> bool {
    let fits = |(template, segment): (&&str, &&str)| match (
        template.split_once('{'),
        template.rsplit_once('}'),
    ) {
        (Some((start, _)), Some((_, end))) => segment.starts_with(start) && segment.ends_with(end),
        _ => template == segment,
    };
    template.len() == path.len() && template.iter().zip(path).all(fits)
}
