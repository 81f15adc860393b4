//! Looks requests to AWS up in the service models that a server's botocore ships.

use std::{
    collections::BTreeMap,
    io::Read,
    path::{Path, PathBuf},
};

use cap_std::{ambient_authority, fs::Dir};
use flate2::read::GzDecoder;
use mcp_assay_types::payload::Operation;
use serde_json::{Value, json};
use url::Url;

use crate::openapi::{MAX_DEPTH, MAX_NODES, fit, segments, share};

const MAX_SERVICES: usize = 1_000;
const MAX_MODEL_BYTES: u64 = 32 << 20;
/// A model starts with its metadata.
const HEAD_BYTES: u64 = 2_000;
/// The services that share an endpoint, and the models that are kept parsed.
const MAX_MODELS: usize = 8;
/// Of those that a service offers, botocore speaks the first in this order.
const PROTOCOLS: [&str; 6] =
    ["json", "rest-json", "rest-xml", "smithy-rpc-v2-cbor", "query", "ec2"];

pub struct ServiceModels {
    data: Dir,
    /// Each model's file, with the prefix of its service's host names.
    files: Vec<(String, PathBuf)>,
    parsed: BTreeMap<usize, Value>,
}

impl ServiceModels {
    /// `folder` is a `site-packages`. No link in it is followed to the outside.
    pub fn open(folder: &Path) -> Option<Self> {
        let data = Dir::open_ambient_dir(folder, ambient_authority())
            .ok()?
            .open_dir("botocore/data")
            .ok()?;
        let names = |path: &Path| {
            let entries = data.read_dir(path).into_iter().flatten().flatten().take(MAX_SERVICES);
            let mut names = Vec::from_iter(entries.map(|entry| path.join(entry.file_name())));
            names.sort();
            names
        };
        let files = names(Path::new(".")).into_iter().filter_map(|service| {
            let latest = names(&service).pop()?;
            let file = ["service-2.json.gz", "service-2.json"].map(|name| latest.join(name));
            let file = file.into_iter().find(|file| data.is_file(file))?;
            let head = read(&data, &file, HEAD_BYTES)?;
            let head = String::from_utf8_lossy(&head);
            Some((head.split_once("\"endpointPrefix\"")?.1.split('"').nth(1)?.to_owned(), file))
        });
        Some(Self { files: files.collect(), data, parsed: BTreeMap::new() })
    }

    /// `action` is the request's `X-Amz-Target` header, or its `Action` parameter.
    pub fn look_up(&mut self, method: &str, url: &Url, action: Option<&str>) -> Option<Operation> {
        let host = format!(".{}", url.host_str()?);
        let serves = |index: &usize| host.contains(&format!(".{}.", self.files[*index].0));
        let mut services = Vec::from_iter((0..self.files.len()).filter(serves));
        services.sort_by_key(|index| std::cmp::Reverse(self.files[*index].0.len()));
        services.into_iter().take(MAX_MODELS).find_map(|index| {
            if self.parsed.len() > MAX_MODELS {
                self.parsed.clear();
            }
            let model = Model(self.parsed.entry(index).or_insert_with(|| {
                let bytes = read(&self.data, &self.files[index].1, MAX_MODEL_BYTES);
                bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
            }));
            let operation = match action.and_then(|it| it.rsplit('.').next()) {
                Some(name) => model.0["operations"].get(name),
                None => model.route(method, url),
            };
            model.answer(operation?)
        })
    }
}

fn read(data: &Dir, path: &Path, most: u64) -> Option<Vec<u8>> {
    let (file, mut bytes) = (data.open(path).ok()?, Vec::new());
    let is_packed = path.extension().is_some_and(|it| it == "gz");
    let file: Box<dyn Read> =
        if is_packed { Box::new(GzDecoder::new(file)) } else { Box::new(file) };
    file.take(most).read_to_end(&mut bytes).ok().map(|_| bytes)
}

struct Model<'a>(&'a Value);

impl<'a> Model<'a> {
    fn protocol(&self) -> &'a str {
        let metadata = &self.0["metadata"];
        let offered = metadata["protocols"].as_array().map_or(&[][..], Vec::as_slice);
        let spoken = PROTOCOLS.into_iter().find(|name| offered.iter().any(|it| it == name));
        spoken.or(metadata["protocol"].as_str()).unwrap_or_default()
    }

    /// The operation of a REST service, by its path and the keys that its query must have.
    fn route(&self, method: &str, url: &Url) -> Option<&'a Value> {
        let mut path = segments(url.path());
        // S3 takes the bucket in the host name.
        if url.host_str()?.contains(".s3.") {
            path.insert(0, "bucket");
        }
        let rate = |operation: &Value| {
            let template = operation["http"]["requestUri"].as_str()?;
            let (template, query) = template.split_once('?').unwrap_or((template, ""));
            let keys = Vec::from_iter(
                query.split('&').filter_map(|it| it.split('=').next()).filter(|it| !it.is_empty()),
            );
            // `{Key+}` takes the rest of the path.
            let length =
                if template.ends_with("+}") { segments(template).len() } else { path.len() };
            let (fixed, is_whole, _) = fit(template, path.get(..length)?, &[Vec::new()])?;
            let has_keys = keys.iter().all(|key| url.query_pairs().any(|(given, _)| given == *key));
            (is_whole && has_keys && operation["http"]["method"] == method)
                .then_some((fixed, keys.len()))
        };
        let operations =
            self.0["operations"].as_object().filter(|_| self.protocol().starts_with("rest"))?;
        let rated = operations.values().rev().filter_map(|it| Some((rate(it)?, it)));
        rated.max_by_key(|(rating, _)| *rating).map(|(_, operation)| operation)
    }

    fn shape(&self, member: &Value) -> &'a Value {
        &self.0["shapes"][member["shape"].as_str().unwrap_or_default()]
    }

    fn answer(&self, operation: &Value) -> Option<Operation> {
        let status =
            operation["http"]["responseCode"].as_u64().filter(|it| (200..300).contains(it));
        let (output, mut room) = (&operation["output"], MAX_NODES);
        let payload = self.shape(output)["payload"].as_str();
        let body = payload.map_or(output, |name| &self.shape(output)["members"][name]);
        let (content_type, schema) = match self.protocol() {
            "json" | "rest-json" => ("application/json", self.schema(body, MAX_DEPTH, &mut room)),
            "query" | "ec2" | "rest-xml" => {
                let content = self.xml(body, MAX_DEPTH, &mut room);
                let content = match output["resultWrapper"].as_str() {
                    Some(wrapper) => element(wrapper, &content),
                    None => content,
                };
                ("text/xml", json!({"type": "string", "const": element("Response", &content)}))
            }
            _ => return None,
        };
        Some(Operation {
            status: status.unwrap_or(200) as u16,
            content_type: content_type.into(),
            schema,
        })
    }

    /// The members of a structure that go in the body, by the names that they have there. A marker of
    /// the next page is left out, or a client would ask for pages for ever.
    fn members(&self, shape: &'a Value) -> Vec<(String, &'a Value)> {
        let members =
            shape["members"].as_object().into_iter().flatten().filter(|(name, member)| {
                let name = name.to_ascii_lowercase();
                let is_paging = name.starts_with("next")
                    || ["marker", "continuationtoken", "lastevaluatedkey"]
                        .iter()
                        .any(|it| name.contains(it));
                member.get("location").is_none() && !is_paging
            });
        let named =
            members.map(|(name, it)| (it["locationName"].as_str().unwrap_or(name).to_owned(), it));
        named.take(if shape["union"] == true { 1 } else { MAX_NODES }).collect()
    }

    fn schema(&self, member: &Value, depth: usize, room: &mut usize) -> Value {
        let shape = self.shape(member);
        let has_room = depth > 0 && *room > 0;
        *room = room.saturating_sub(1);
        match shape["type"].as_str().unwrap_or("structure") {
            "structure" if has_room => {
                let members = self.members(shape);
                let members = members.iter().map(|(name, member)| (name, *member));
                let properties = share(members, room, |it, room| self.schema(it, depth - 1, room));
                json!({"type": "object", "properties": properties, "additionalProperties": false})
            }
            "list" if has_room => {
                json!({"type": "array", "items": self.schema(&shape["member"], depth - 1, room)})
            }
            "map" if has_room => {
                json!({"type": "object", "additionalProperties": self.schema(&shape["value"], depth - 1, room)})
            }
            "structure" | "map" => json!({"const": {}}),
            "list" => json!({"const": []}),
            "string" if shape["enum"].is_array() => json!({"enum": shape["enum"]}),
            "string" if member["jsonvalue"] == true => json!({"const": "{}"}),
            "string" => json!({"type": "string"}),
            "integer" | "long" => json!({"type": "integer"}),
            "float" | "double" => json!({"type": "number"}),
            _ => json!({"const": sample("", shape)}),
        }
    }

    /// The content of a member's element. Each list has one item, and each map none.
    fn xml(&self, member: &Value, depth: usize, room: &mut usize) -> String {
        let shape = self.shape(member);
        *room = room.saturating_sub(1);
        match shape["type"].as_str().unwrap_or("map") {
            "structure" if depth > 0 => {
                String::from_iter(self.members(shape).into_iter().map(|(name, member)| {
                    let inner = self.shape(member);
                    let is_flat = inner["flattened"] == true || member["flattened"] == true;
                    match (inner["type"].as_str(), inner["member"]["locationName"].as_str()) {
                        (Some("map"), _) => String::new(),
                        _ if *room == 0 => String::new(),
                        (Some("list"), own) if is_flat => element(
                            own.unwrap_or(&name),
                            &self.xml(&inner["member"], depth - 1, room),
                        ),
                        (Some("structure" | "list"), _) => {
                            element(&name, &self.xml(member, depth - 1, room))
                        }
                        _ => element(&name, &text_of(&sample(&name, inner))),
                    }
                }))
            }
            "list" if depth > 0 => {
                let item = &shape["member"];
                element(
                    item["locationName"].as_str().unwrap_or("member"),
                    &self.xml(item, depth - 1, room),
                )
            }
            "structure" | "list" | "map" => String::new(),
            _ => text_of(&sample("", shape)),
        }
    }
}

/// A value of a simple shape, for the member `name`.
fn sample(name: &str, shape: &Value) -> Value {
    match shape["type"].as_str().unwrap_or_default() {
        "boolean" => false.into(),
        "integer" | "long" | "float" | "double" => 1.into(),
        "timestamp" => "2024-01-01T00:00:00Z".into(),
        // `{}` in base64.
        "blob" => "e30=".into(),
        _ if shape["enum"][0].is_string() => shape["enum"][0].clone(),
        _ if name.ends_with("Document") => "{}".into(),
        _ if name.ends_with("Arn") => "arn:aws:iam::123456789012:user/sample".into(),
        _ => "sample".into(),
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), |text| text.replace(['<', '&'], ""))
}

fn element(name: &str, content: &str) -> String {
    let name =
        String::from_iter(name.chars().filter(|it| it.is_alphanumeric() || *it == '_').take(100));
    format!("<{name}>{content}</{name}>")
}
