//! Reading items and exchanges.

use serde::de::DeserializeOwned;

use crate::{
    Batch, Citation, Exchange, ExchangeId, Item, Proof, Reply, Request, Rpc, Value, parse,
    payload::{ExchangeExtra, Fields, OtherRequest},
};

impl Item {
    /// Whether it is a tool, rather than a resource or a prompt.
    pub fn is_tool(&self) -> bool {
        self.kind == "tool"
    }

    /// The entry as the server listed it.
    pub fn json(&self) -> Value {
        parse(&self.definition)
    }
}

impl Request {
    /// An MCP request.
    pub fn rpc(method: &str, params: &Value) -> Self {
        Self::Rpc(Rpc { method: method.into(), params: params.to_string() })
    }
}

impl From<OtherRequest> for Request {
    fn from(request: OtherRequest) -> Self {
        Self::Other(serde_json::to_string(&request).unwrap_or_default())
    }
}

impl Exchange {
    /// What the host noted in `extra`, such as how far the call got.
    pub fn notes(&self) -> ExchangeExtra {
        ExchangeExtra::parse(&self.extra)
    }

    /// The `result`, if there was one of this type.
    pub fn result_as<T: DeserializeOwned>(&self) -> Option<T> {
        match &self.reply {
            Reply::Result(result) => serde_json::from_str(result).ok(),
            _ => None,
        }
    }

    /// The parameters that were sent, if this was an MCP request.
    pub fn params(&self) -> Option<Value> {
        match &self.request {
            Request::Rpc(rpc) => Some(parse(&rpc.params)),
            _ => None,
        }
    }

    /// The JSON-RPC `result`, if there was one.
    pub fn result(&self) -> Option<Value> {
        match &self.reply {
            Reply::Result(result) => Some(parse(result)),
            _ => None,
        }
    }

    /// Whether the request reached the server.
    pub fn was_sent(&self) -> bool {
        !matches!(self.reply, Reply::Blocked(_) | Reply::NotSent(_))
    }

    /// Whether there was a result, and it is not marked `isError`.
    pub fn succeeded(&self) -> bool {
        self.result().is_some_and(|result| result["isError"] != true)
    }

    /// The text in a result or an error, one line for each string. Labels such as a content
    /// block's `type` are left out.
    pub fn text(&self) -> String {
        let (Reply::Result(json) | Reply::Error(json)) = &self.reply else { return String::new() };
        let reply = parse(json);
        let mut strings = Vec::new();
        collect_text(&reply, &mut strings);
        strings.join("\n")
    }

    /// Citations of the proofs that `wanted` picks.
    pub fn cite(&self, wanted: impl Fn(&Proof) -> bool) -> Vec<Citation> {
        let proofs = (0..).zip(&self.proofs).filter(|(_, proof)| wanted(proof));
        proofs.map(|(index, _)| Citation::Proof((self.id, index))).collect()
    }
}

fn collect_text<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(values) => values.iter().for_each(|value| collect_text(value, strings)),
        Value::Object(fields) => {
            for (key, value) in fields {
                if !matches!(key.as_str(), "type" | "mimeType" | "role" | "resultType" | "_meta") {
                    collect_text(value, strings);
                }
            }
        }
        _ => {}
    }
}

impl Batch {
    /// The exchange that a case cites.
    pub fn exchange(&self, id: ExchangeId) -> Option<&Exchange> {
        self.exchanges.iter().find(|exchange| exchange.id == id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;

    fn answered(reply: Reply) -> Exchange {
        Exchange {
            id: 7,
            request: Request::rpc("ping", &json!({})),
            reply,
            events: Vec::new(),
            proofs: vec![Proof::MarkerRun("a".into()), Proof::ListenerHit("b".into())],
            micros: 0,
            extra: "{}".into(),
        }
    }

    #[test]
    fn text_holds_content_without_its_labels() {
        let result = json!({ "content": [{ "type": "text", "text": "one" }], "more": ["two"] });
        assert_eq!(answered(Reply::Result(result.to_string())).text(), "one\ntwo");
    }

    #[test]
    fn a_tool_error_is_no_success() {
        assert!(answered(Reply::Result("{}".into())).succeeded());
        assert!(!answered(Reply::Result(r#"{"isError":true}"#.into())).succeeded());
        assert!(!answered(Reply::Timeout).succeeded());
    }

    #[test]
    fn a_citation_keeps_the_index_of_its_proof() {
        let cited = answered(Reply::Timeout).cite(|proof| matches!(proof, Proof::ListenerHit(_)));
        assert_eq!(cited, [Citation::Proof((7, 1))]);
    }
}
