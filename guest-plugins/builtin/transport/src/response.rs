//! The answer to a probe of the transport.

use mcp_assay_plugin::{Exchange, Value, parse, payload::HttpResponse};

pub struct Response(HttpResponse);

impl Response {
    /// A probe that got no answer has the status 0.
    pub fn of(exchange: &Exchange) -> Self {
        Self(exchange.result_as().unwrap_or_default())
    }

    pub fn status(&self) -> u16 {
        self.0.status
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.headers.iter().find_map(|pair| match &pair[..] {
            [found, value] if found == name => Some(value.as_str()),
            _ => None,
        })
    }

    /// Whether the request carried credentials of the user's.
    pub fn had_credentials(&self) -> bool {
        self.0.credentials
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status())
    }

    pub fn is_denial(&self) -> bool {
        matches!(self.status(), 401 | 403)
    }

    /// Whether the MCP server itself took the request, and not a login page in front of it.
    pub fn was_served(&self) -> bool {
        let is_stream =
            self.header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream"));
        self.is_success()
            && match self.message() {
                Value::Object(message) => message.contains_key("result"),
                // Its first event may be empty, and a long reply is cut short.
                _ => is_stream || self.body().contains("\"result\""),
            }
    }

    /// Whether the reply is a JSON-RPC error or a tool's error.
    pub fn reports_error(&self) -> bool {
        let message = self.message();
        message["error"].is_object() || message["result"]["isError"] == true
    }

    /// On HTTP+SSE, the address that takes the session's messages stands for its id.
    pub fn session_id(&self) -> Option<&str> {
        let names_endpoint = self.field("event") == Some("endpoint");
        self.header("mcp-session-id").or(self.field("data").filter(|_| names_endpoint))
    }

    fn body(&self) -> &str {
        &self.0.body
    }

    fn field(&self, name: &str) -> Option<&str> {
        let values =
            self.body().lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        values.map(str::trim).find(|value| !value.is_empty())
    }

    fn message(&self) -> Value {
        parse(self.field("data").unwrap_or(self.body()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn response(status: u16, kind: &str, body: &str) -> Response {
        let headers = vec![vec!["content-type".into(), kind.into()]];
        Response(HttpResponse { status, headers, body: body.into(), credentials: false })
    }

    #[test]
    fn only_a_result_or_an_open_stream_counts_as_served() {
        for (status, kind, body, expected) in [
            (200, "application/json", r#"{"result":{}}"#, true),
            (200, "text/event-stream", "event: message\r\ndata: {\"result\":{}}\r\n\r\n", true),
            (200, "text/event-stream", "id: 1\ndata:\n\n", true),
            (200, "text/event-stream", "data: {\"error\":{}}\n\n", false),
            (200, "application/json", r#"{"error":{"message":"no \"result\""}}"#, false),
            (200, "text/html", "<h1>Sign in</h1>", false),
            (403, "application/json", r#"{"result":{}}"#, false),
        ] {
            assert_eq!(response(status, kind, body).was_served(), expected, "{body}");
        }
    }

    #[test]
    fn only_an_endpoint_event_names_a_session() {
        let stream = |body| response(200, "text/event-stream", body);
        assert_eq!(stream("event: endpoint\ndata: /m?s=1\n\n").session_id(), Some("/m?s=1"));
        assert_eq!(stream("event: message\ndata: {}\n\n").session_id(), None);
    }
}
