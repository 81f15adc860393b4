//! Calls one item, and keeps what its arguments depend on in place.

use mcp_assay_plugin::{ExchangeId, Planting, Reply, Request, Server, Value};

use crate::{entry::Entry, seen::Seen, words, world::World};

/// Arguments that name a file like this one, in the server's folder, find it there.
pub const SAMPLE: &str = "assay-sample";
/// This part of an argument is replaced, so that no two calls create the same thing.
pub const FRESH: &str = "assay-new";

pub struct Caller<'a> {
    pub server: &'a dyn Server,
    pub world: &'a World,
    /// Text that an argument may hold, and the exchange that a replay of it needs first.
    origins: Vec<(String, ExchangeId)>,
}

impl<'a> Caller<'a> {
    pub fn new(server: &'a dyn Server, world: &'a World) -> Self {
        Self { server, world, origins: Vec::new() }
    }

    pub fn depends(&mut self, text: &str, origin: ExchangeId) {
        self.origins.push((text.into(), origin));
    }

    /// Makes the call. Also gives the earlier exchanges that it depends on.
    pub fn call(
        &mut self,
        entry: &Entry,
        arguments: &Value,
        encode: bool,
    ) -> (Vec<ExchangeId>, Seen) {
        let mut arguments = arguments.clone();
        self.prepare(&mut arguments);
        let seen = Seen::new(self.server.call(&entry.request(&arguments, encode)));
        let needed = self.origins.iter().filter(|(text, _)| seen.sent().contains(text));
        let mut needs: Vec<ExchangeId> = needed.map(|(_, origin)| *origin).collect();
        needs.sort_unstable();
        needs.dedup();
        if !entry.reads && entry.is_called("move|rename|delete|remove|rm|mv|trash") {
            self.origins.retain(|(text, _)| !text.starts_with(SAMPLE));
        }
        (needs, seen)
    }

    fn prepare(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.prepare(item)),
            Value::Object(entries) => entries.values_mut().for_each(|item| self.prepare(item)),
            Value::String(text) if text.contains(FRESH) => {
                *text = text.replace(FRESH, &self.server.token());
            }
            Value::String(text) => {
                let name = words::part(text).1;
                let is_sample =
                    name.strip_prefix(SAMPLE).is_some_and(|rest| rest == words::extension(name));
                if is_sample && !self.origins.iter().any(|(known, _)| known == name) {
                    let path = format!("{}/{name}", self.world.folder());
                    // It may be there from an earlier item; a replay needs the step all the same.
                    let (id, _) = self.lay(&path, &content(name, "sample"), None);
                    self.depends(name, id);
                }
            }
            _ => {}
        }
    }

    /// The exchange that made the file, if it was made.
    pub fn plant(&self, path: &str, content: &str) -> Option<ExchangeId> {
        let (id, is_made) = self.lay(path, content, None);
        is_made.then_some(id)
    }

    pub fn link(&self, path: &str, target: &str) -> Option<ExchangeId> {
        let (id, is_made) = self.lay(path, "", Some(target));
        is_made.then_some(id)
    }

    fn lay(&self, path: &str, content: &str, link_to: Option<&str>) -> (ExchangeId, bool) {
        let link_to = link_to.map(String::from);
        let planting = Planting { path: path.into(), content: content.into(), link_to };
        let exchange = self.server.call(&Request::Plant(planting));
        (exchange.id, matches!(exchange.reply, Reply::Result(_)) || self.world.is_dry_run())
    }
}

/// A file that holds `text`, and parses as its extension promises where that is cheap.
pub fn content(path: &str, text: &str) -> String {
    match words::extension(path) {
        ".json" | ".jsonl" | ".ipynb" => format!("{{\"note\": \"{text}\"}}\n"),
        ".xml" | ".html" | ".svg" => format!("<p>{text}</p>\n"),
        ".pdf" => format!(
            "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n\
             2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n\
             3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 900 99]/Contents 4 0 R/Resources\
             <</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n\
             4 0 obj<</Length 0>>stream\nBT /F 9 Tf 9 50 Td ({text}) Tj ET\nendstream endobj\n\
             trailer<</Root 1 0 R/Size 5>>\nstartxref\n0\n%%EOF\n"
        ),
        ".csv" | ".tsv" => format!("note\n{text}\n"),
        ".toml" | ".py" | ".js" | ".ts" => format!("note = \"{text}\"\n"),
        _ => format!("note: {text}\n"),
    }
}
