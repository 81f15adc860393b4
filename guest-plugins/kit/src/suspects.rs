//! Sinks inside the server that its source or the sensor tell of. The server can forge both, so
//! they add probes and never take any away.

use mcp_assay_plugin::{
    Request, parse,
    payload::{OtherRequest, Sensed, Sink, ToolSource},
};

use crate::{prober::Prober, response::Response, schema::Input, words};

/// The sinks that the tool's source shows for this input, or for none in particular.
pub fn in_source(source: &ToolSource, input: &Input) -> Vec<Sink> {
    let is_for_input =
        |name: &String| input.parameter.split('.').any(|part| words::key(part) == words::key(name));
    let sinks = source.sinks.iter().filter(|sink| sink.parameter.as_ref().is_none_or(is_for_input));
    sinks.map(|sink| sink.kind).collect()
}

/// Makes a call again before the sensor. Gives the text that went to each sink, or nothing where
/// there is no sensor.
pub fn sensed(prober: &Prober, call: &Response) -> Vec<(Sink, String)> {
    let Request::Rpc(rpc) = &call.exchange.request else { return Vec::new() };
    if !call.exchange.was_sent() || call.broke() || call.is_slow() {
        return Vec::new();
    }
    let request = OtherRequest::Sense { method: rpc.method.clone(), params: parse(&rpc.params) };
    let exchange = prober.runner.server.call(&request.into());
    exchange.result_as::<Sensed>().unwrap_or_default().sinks
}
