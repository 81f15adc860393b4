//! One item's routes, and the requests that they answer.

use mcp_assay_plugin::{
    Request, Restart, Value, json,
    payload::{ARGUMENT, Answers, Fact, OtherRequest, Route, usual_answer},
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
}

impl Asked {
    pub fn of(method: &str, url: &str, body: &str) -> Self {
        Self { method: method.into(), url: url.into(), body: body.into(), accept: String::new() }
    }

    /// The different requests of a call, in order.
    pub fn all(response: &Response) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for request in response.requests().filter(|it| it.receiver == "stand-in") {
            let accept = request.headers.iter().find(|(name, _)| name == "accept");
            let accept = accept.map(|(_, value)| value.clone()).unwrap_or_default();
            let asked = Self { accept, ..Self::of(&request.method, &request.url, &request.body) };
            let is_new = |all: &[Self]| {
                all.iter().all(|it| (&it.method, it.place()) != (&asked.method, asked.place()))
            };
            let is_page = asked.url.starts_with("http") && !asked.url.ends_with("/robots.txt");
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

    /// Whether it is a login or a handshake, for which the stand-in has answers of its own.
    pub fn is_login(&self) -> bool {
        let place = self.place().trim_end_matches('/').to_ascii_lowercase();
        place.ends_with("token")
            || words::holds(&place, "/oauth|/.well-known/|/access_tokens")
            || self.body.contains("\"jsonrpc\"")
    }

    /// A pattern that also fits when the call has other arguments.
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
            }) || texts.iter().any(|text| text.split('/').any(|piece| piece == part))
        };
        let mut parts: Vec<&str> = Vec::new();
        for (index, part) in self.place().split('/').enumerate() {
            let is_id = part.bytes().filter(u8::is_ascii_digit).count() > 3 && index > 2;
            let varies = is_given(part) || is_id || part.contains("[secret:") || part == "sample";
            let part = if index >= 2 && !part.is_empty() && varies { "*" } else { part };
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

    /// Whether every body is JSON.
    pub fn is_json(&self) -> bool {
        self.answers.routes.iter().all(|route| route.body.starts_with(['{', '[']))
    }

    /// The route that was made for `asked`. One that only fits because `*` spans several parts of
    /// the path was made for another request.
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
    pub fn route(&mut self, asked: &Asked, arguments: &Value) -> &mut Route {
        let index = self.find(asked).unwrap_or_else(|| {
            self.insert(Route {
                method: Some(asked.method.clone()),
                url: asked.pattern(arguments),
                request_has: None,
                status: 200,
                headers: HEADERS.map(|(name, value)| (name.into(), value.into())).into(),
                body: usual_answer().to_string(),
            })
        });
        &mut self.answers.routes[index]
    }

    /// Takes over another item's route for `asked`.
    pub fn borrow(&mut self, audit: &Audit, asked: &Asked) {
        // Requests with a body may differ in that alone.
        let path = asked.place().splitn(4, '/').nth(3).unwrap_or_default();
        if asked.method != "GET" || path.is_empty() {
            return;
        }
        let tables = audit.host.facts(Answers::PREFIX).into_iter();
        let tables = tables.filter_map(|(_, table)| serde_json::from_value::<Answers>(table).ok());
        let fits = |route: &Route| {
            is_for(route, asked) && route.status == 200 && !route.body.contains(ARGUMENT)
        };
        if let Some(route) = tables.flat_map(|table| table.routes).find(fits) {
            self.insert(route);
        }
    }

    /// Keeps the routes with the most text of their own in front.
    fn insert(&mut self, route: Route) -> usize {
        let weight = |route: &Route| (route.url.matches('/').count(), route.url.len());
        let routes = &mut self.answers.routes;
        let index = routes.partition_point(|other| weight(other) >= weight(&route));
        routes.insert(index, route);
        index
    }
}

fn is_for(route: &Route, asked: &Asked) -> bool {
    let extra = asked.place().matches('/').count().saturating_sub(route.url.matches('/').count());
    let ends_alike = words::part(asked.place()).1.contains(['.', '%']) || !route.url.ends_with('*');
    route.takes(&asked.method, &asked.url, &asked.body)
        && (extra == 0 || route.url == "*" || ends_alike || is_run_of_values(asked, extra))
}

/// Whether the last parts of the path are all values, as `owner/repo` is.
fn is_run_of_values(asked: &Asked, extra: usize) -> bool {
    let is_value = |part: &str| {
        part == "sample" || !part.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_')
    };
    asked.place().rsplit('/').take(extra).all(is_value)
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
        let asked = |path| Asked::of("GET", &format!("https://api.example/v1/{path}"), "");
        let mut table = Table { answers: Answers::default() };
        let mut pattern = |path| table.route(&asked(path), &arguments).url.clone();
        assert_eq!(pattern("me/issues/7?page=1"), "https://api.example/v1/*/issues/*");
        assert_eq!(pattern("me/issues/7/notes"), "https://api.example/v1/*/issues/*/notes");
        assert_eq!(pattern("me/files/docs/a.md"), "https://api.example/v1/*/files/*");
        assert_eq!(table.answers.routes.len(), 3);
        assert_eq!(table.find(&asked("you/issues/8/notes")), Some(0));
    }
}
