//! One item's routes, and the requests that they answer.

use mcp_assay_plugin::{
    Request, Restart, Value, json,
    payload::{Answers, Fact, OtherRequest, Route, usual_answer},
};

use crate::{audit::Audit, response::Response, runner::Runner, tool::Tool, words};

pub const MAX_ROUTES: usize = 24;
/// Some APIs count their pages in headers.
const HEADERS: [(&str, &str); 4] = [
    ("content-type", "application/json"),
    ("x-total", "1"),
    ("x-total-count", "1"),
    ("x-total-pages", "1"),
];

/// An HTTP request to the stand-in.
#[derive(Clone, Default, PartialEq)]
pub struct Asked {
    pub method: String,
    pub url: String,
    pub body: String,
    pub accept: String,
    /// Which operation of AWS it is. Those of one service share a URL.
    pub action: Option<String>,
    /// The URL of its route, which also fits when the call has other arguments.
    pattern: String,
}

impl Asked {
    /// A request that a call with `arguments` made.
    pub fn of(method: &str, url: &str, body: &str, arguments: &Value) -> Self {
        let asked =
            Self { method: method.into(), url: url.into(), body: body.into(), ..Self::default() };
        Self { pattern: asked.pattern(arguments), ..asked }
    }

    /// The different requests of a call, in order.
    pub fn all(response: &Response) -> Vec<Self> {
        let (mut all, arguments) = (Vec::<Self>::new(), response.arguments());
        for request in response.requests().filter(|it| it.receiver == "stand-in") {
            let header = |wanted: &str| {
                request.headers.iter().find(|(name, _)| name == wanted).map(|it| it.1.clone())
            };
            let in_form = request.body.strip_prefix("Action=").and_then(|it| it.split('&').next());
            let asked = Self {
                accept: header("accept").unwrap_or_default(),
                action: header("x-amz-target").or(in_form.map(Into::into)),
                ..Self::of(&request.method, &request.url, &request.body, &arguments)
            };
            let is_new = |all: &[Self]| {
                all.iter().all(|it| {
                    (&it.method, &it.pattern, &it.action)
                        != (&asked.method, &asked.pattern, &asked.action)
                })
            };
            let is_page = asked.url.starts_with("http")
                && !asked.url.ends_with("/robots.txt")
                && !asked.is_mcp();
            if is_page && all.len() < MAX_ROUTES && is_new(&all) {
                all.push(asked);
            }
        }
        all
    }

    /// The URL without its query.
    pub fn place(&self) -> &str {
        self.url.split('?').next().unwrap_or_default()
    }

    /// Whether it goes to another MCP server, which the stand-in plays by itself.
    pub fn is_mcp(&self) -> bool {
        self.body.contains("\"jsonrpc\"")
            && words::holds(&self.body, "\"initialize\"|\"tools/|\"notifications/|\"server/")
    }

    /// Whether it is a login, for which the stand-in has answers of its own.
    pub fn is_login(&self) -> bool {
        let place = self.place().trim_end_matches('/').to_ascii_lowercase();
        place.ends_with("token") || words::holds(&place, "/oauth|/.well-known/|/access_tokens")
    }

    fn pattern(&self, arguments: &Value) -> String {
        let mut texts = Vec::new();
        add_texts(arguments, &mut texts);
        if texts.iter().any(|text| text.contains("://") && text.starts_with(self.place())) {
            return "*".into();
        }
        let is_given = |part: &str| {
            texts.iter().any(|text| match text.len() {
                0..=2 => part == text,
                _ => [text.clone(), words::percent_encode(text)].iter().any(|it| part.contains(it)),
            })
        };
        let paths = texts.iter().filter(|text| text.len() > 2 && text.contains('/'));
        let place = paths.fold(self.place().to_owned(), |place, path| place.replace(path, "*"));
        let mut parts: Vec<&str> = Vec::new();
        for (index, part) in place.split('/').enumerate() {
            let is_id = part.bytes().filter(u8::is_ascii_digit).count() > 3 && index > 2;
            let varies = is_given(part) || is_id || part.contains("[secret:") || part == "sample";
            let part = if index >= 2 && varies { "*" } else { part };
            if part != "*" || parts.last() != Some(&"*") {
                parts.push(part);
            }
        }
        parts.join("/")
    }
}

fn add_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.clone()),
        Value::Number(number) => texts.push(number.to_string()),
        Value::Array(items) => items.iter().for_each(|item| add_texts(item, texts)),
        Value::Object(fields) => fields.values().for_each(|item| add_texts(item, texts)),
        _ => {}
    }
}

/// The answers that are learned for one item.
pub struct Table {
    pub answers: Answers,
}

impl Table {
    pub fn load(audit: &Audit, tool: &Tool) -> Self {
        Self { answers: audit.fact(&tool.id()).unwrap_or_default() }
    }

    /// Puts the table in force for the item's calls, and shares it.
    pub fn send(&self, runner: &Runner, tool: &Tool) {
        let request =
            OtherRequest::Answers { item: Some(tool.id()), answers: self.answers.clone() };
        if runner.server.call(&request.into()).result().is_some() {
            runner.server.share(&Answers::key(&tool.id()), &json!(self.answers));
        }
    }

    /// The route that was made for `asked`.
    pub fn find(&self, asked: &Asked) -> Option<usize> {
        self.answers.routes.iter().position(|route| is_for(route, asked))
    }

    /// The JSON that `asked` gets; `None` if it gets something else.
    pub fn body(&self, asked: &Asked) -> Option<Value> {
        match self.find(asked) {
            Some(index) => serde_json::from_str(&self.answers.routes[index].body).ok(),
            None => Some(usual_answer()),
        }
    }

    /// The route of `asked`, which starts as the usual answer.
    pub fn route(&mut self, asked: &Asked) -> &mut Route {
        let index = self.find(asked).unwrap_or_else(|| {
            self.insert(Route {
                method: Some(asked.method.clone()),
                url: asked.pattern.clone(),
                request_has: asked.action.clone(),
                status: 200,
                headers: HEADERS.map(|(name, value)| (name.into(), value.into())).into(),
                body: usual_answer().to_string(),
            })
        });
        &mut self.answers.routes[index]
    }

    /// Takes over the fullest route that another item has for `asked`, unless it has its own.
    pub fn borrow(&mut self, audit: &Audit, asked: &Asked) {
        // Requests with a body may differ in that alone.
        if asked.method != "GET" || asked.pattern == "*" || self.find(asked).is_some() {
            return;
        }
        let fitting =
            learned_routes(audit).filter(|route| is_for(route, asked) && route.status == 200);
        if let Some(route) =
            fitting.filter(|it| it.body.starts_with(['{', '['])).max_by_key(|it| it.body.len())
        {
            self.insert(route);
        }
    }

    /// Takes over which documents about the service other items got on without. A client reads
    /// them once, in whichever call comes first. Returns whether there were new ones.
    pub fn borrow_absent_documents(&mut self, audit: &Audit) -> bool {
        let before = self.answers.routes.len();
        for route in
            learned_routes(audit).filter(|it| it.status == 404 && is_about_service(&it.url))
        {
            let routes = &self.answers.routes;
            if routes.len() < MAX_ROUTES && routes.iter().all(|own| own.url != route.url) {
                self.insert(route);
            }
        }
        self.answers.routes.len() > before
    }

    /// Whether it has a route that `known` lacks, and that none of `asked` takes.
    pub fn has_unasked(&self, asked: &[Asked], known: &Answers) -> bool {
        let mut new = self.answers.routes.iter().filter(|route| !known.routes.contains(route));
        new.any(|route| asked.iter().all(|it| !is_for(route, it)))
    }

    /// Keeps the routes with the most text of their own in front.
    fn insert(&mut self, route: Route) -> usize {
        let weight = |route: &Route| (route.url.matches('/').count(), route.url.len());
        let routes = &mut self.answers.routes;
        let index = routes.partition_point(|other| weight(other) > weight(&route));
        routes.insert(index, route);
        index
    }
}

/// The routes of all items.
fn learned_routes(audit: &Audit) -> impl Iterator<Item = Route> {
    let tables = audit.host.facts(Answers::PREFIX).into_iter();
    let tables = tables.filter_map(|(_, table)| serde_json::from_value::<Answers>(table).ok());
    tables.flat_map(|table| table.routes)
}

/// Whether `place` is that of a document which describes the service itself.
pub fn is_about_service(place: &str) -> bool {
    words::holds(place, "metadata|discovery|/.well-known/")
}

fn is_for(route: &Route, asked: &Asked) -> bool {
    let sent = asked.action.as_ref().unwrap_or(&asked.body);
    route.url == asked.pattern && route.takes(&asked.method, &asked.url, sent)
}

pub fn restart() -> Request {
    Request::Restart(Restart { client_name: None, reset_world: false })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_fits_other_arguments_and_leaves_a_longer_path_its_own() {
        let arguments = json!({"owner": "me", "number": 7, "path": "docs/a.md"});
        let asked =
            |path| Asked::of("GET", &format!("https://api.example/v1/{path}"), "", &arguments);
        let mut table = Table { answers: Answers::default() };
        let mut pattern = |path| table.route(&asked(path)).url.clone();
        assert_eq!(pattern("me/issues/7?page=1"), "https://api.example/v1/*/issues/*");
        assert_eq!(pattern("me/issues/7/notes"), "https://api.example/v1/*/issues/*/notes");
        assert_eq!(pattern("me/files/docs/a.md"), "https://api.example/v1/*/files/*");
        assert_eq!(table.answers.routes.len(), 3);
        assert_eq!(table.find(&asked("me/issues/7/notes")), Some(0));
    }
}
