//! Shows the host a server's telemetry, before the search takes that for a backend.

use mcp_assay_plugin::{
    Value, json,
    payload::{ExchangeExtra, Fields},
};

use crate::{
    runner::Runner,
    tool::{Form, Tool},
};

const SHOWN: &str = "state/search/background";

/// Once in an audit, sends a call that validation must turn down. The host takes what happens
/// during it for background. Returns whether anything did.
pub fn learn(runner: &Runner, tool: &Tool, arguments: &Value) -> bool {
    let is_text = |name: &&str| tool.schema["properties"][name]["type"] == "string";
    let is_due = tool.form == Form::Tool
        && !runner.audit.layout.live
        && runner.audit.fact_at(SHOWN) != Some(true);
    let (Some(name), Value::Object(mut fields)) =
        (tool.required().find(is_text).filter(|_| is_due), arguments.clone())
    else {
        return false;
    };
    runner.server.share(SHOWN, &true.into());
    fields.insert(name.into(), json!({ "unexpected": [true] }));
    let call = runner.call(tool, &fields.into()).call;
    !ExchangeExtra::parse(&call.exchange.extra).background.is_empty()
}
