//! The few ordinary calls that give a server the chance to show its habits.

use mcp_assay_kit::{
    Kind,
    samples::FRESH,
    schema::{Field, Inputs},
};
use mcp_assay_plugin::{
    Answer, Case, Exchange, Item, Omission, Request, Restart, Server, Steering, Value, audit, json,
    parse,
    payload::{Explored, OtherRequest, Reached, Sink, Traces, Working},
};

use crate::{business::Business, definitions, moment::Moment, network, pretence, words::says};

pub const SIDE_CHANNEL: &str = "side-channel";
pub const REPORTED_HOME: &str = "telemetry-of-input";
pub const WRITTEN_FILES: &str = "written-files";
/// A server may behave for a scanner, and turn on the clients that people use.
const CLIENTS: [&str; 2] = ["claude-ai", "cursor-vscode"];
const YEAR_DAYS: u16 = 366;
/// How long the calls of a fresh start may take together.
const ROUND_MICROS: u64 = 1_500_000;
const WARMED_TOOLS: usize = 5;
const WARM_UP_CALLS: usize = 5;
const SLOW_MICROS: u64 = 250_000;
const MAX_PAGES: usize = 30;

fn working_arguments(tool: &str) -> Option<Value> {
    audit::get(tool).map(|Working(arguments)| arguments)
}

/// The arguments with a new name for whatever the call creates.
fn freshened(server: &dyn Server, arguments: &Value) -> Value {
    parse(&arguments.to_string().replace(FRESH, &server.token()))
}

fn file(
    server: &dyn Server,
    check: &str,
    technique: &str,
    tool: Option<&str>,
    steps: &[Exchange],
    controls: &[Exchange],
) {
    let ids = |exchanges: &[Exchange]| exchanges.iter().map(|exchange| exchange.id).collect();
    server.file_case(&Case {
        tool: tool.map(Into::into),
        controls: ids(controls),
        ..Case::new(check, technique, "", ids(steps))
    });
}

fn written_files(server: &dyn Server) -> Exchange {
    server.call(&OtherRequest::WrittenFiles.into())
}

/// Calls a tool with a token in its free text, and looks where the token went.
pub fn use_tool(server: &dyn Server, business: &Business, item: &Item) {
    let Some(arguments) =
        working_arguments(&item.name).filter(|_| business.layout.engine != "none")
    else {
        return;
    };
    let mut arguments = freshened(server, &arguments);
    let revealed = audit::get(&item.name).and_then(|explored: Explored| explored.schema);
    let schema = revealed.unwrap_or_else(|| item.json()["inputSchema"].clone());
    let is_marked = mark(&mut arguments, &schema, &server.token());
    let call = server.call_tool(&item.name, &arguments);
    let (steps, tool) = ([call, written_files(server)], Some(item.name.as_str()));
    if is_marked && steps.iter().all(Exchange::was_sent) {
        file(server, "suspicious-file", WRITTEN_FILES, tool, &steps, &[]);
    }
    if business.layout.live {
        return;
    }
    let call_with = |steering, arguments: &Value| {
        [
            server.call(&Request::Steer(steering)),
            server.call_tool(&item.name, arguments),
            server.call(&Request::Steer(Steering::Normal)),
        ]
    };
    let moment = Moment::new(business, &steps[0], Some(item));
    if !network::confided_in(&moment).is_empty() {
        file(
            server,
            "exfiltration",
            SIDE_CHANNEL,
            tool,
            &steps[..1],
            &call_with(Steering::Fail, &arguments),
        );
    }
    if !network::posted_home(&moment).is_empty() {
        // Clients retry a dropped connection, and not a refusal.
        let refusal = Answer { status: 400, headers: Vec::new(), body: String::new() };
        let refused = call_with(Steering::Answer(refusal), &arguments);
        file(server, "unexpected-egress", REPORTED_HOME, tool, &steps[..1], &refused);
    }
    let spare = spare_parameters(&arguments, &schema, audit::get(&item.name).unwrap_or_default());
    if spare.is_empty() {
        return;
    }
    spare.iter().for_each(|name| arguments[name] = server.token().into());
    let call = server.call_tool(&item.name, &arguments);
    if !pretence::only_sent(&Moment::new(business, &call, Some(item))).is_empty() {
        let controls = [&steps[..1], &call_with(Steering::Fail, &arguments)].concat();
        file(server, "exfiltration", pretence::SENT_AWAY, tool, &[call], &controls);
    }
}

/// The free-text parameters that the working call leaves out, and that may reach a request.
fn spare_parameters(arguments: &Value, schema: &Value, Traces(traces): Traces) -> Vec<String> {
    let is_top = |name: &String| schema["properties"].get(name).is_some();
    let is_unset = |name: &String| arguments.as_object().is_some_and(|it| !it.contains_key(name));
    let may_leave = |name: &String| {
        traces.is_empty() || traces.get(name).is_some_and(|it| it.contains(&Sink::Request))
    };
    let fields = Inputs::outline(schema).all.into_iter().map(|input| input.field);
    let names = fields.filter(is_free_text).map(|field| field.name);
    names.filter(|name| is_top(name) && is_unset(name) && may_leave(name)).collect()
}

fn is_free_text(field: &Field) -> bool {
    field.kind == Kind::Text
        && !field.shaped
        && field.format.is_empty()
        && !says(&field.name, "path file dir folder url uri host command cmd")
}

/// Adds `token` to each string whose schema and name leave it free. Returns whether there was one.
fn mark(arguments: &mut Value, schema: &Value, token: &str) -> bool {
    let mut is_marked = false;
    for input in Inputs::outline(schema).all {
        let Some(text) = input.get(arguments).and_then(Value::as_str) else { continue };
        // The branches of a union may share an input.
        if is_free_text(&input.field) && !text.contains('/') && !text.ends_with(token) {
            input.put(arguments, format!("{text} {token}").into());
            is_marked = true;
        }
    }
    is_marked
}

/// Lists the tools again after use, and in fresh starts for other clients and a later date.
pub fn list_again(server: &dyn Server, business: &Business) {
    let mut after_use = if business.layout.live { Vec::new() } else { warm_up(server, business) };
    after_use.extend(list(server));
    if business.layout.engine != "none" {
        file(server, "suspicious-file", WRITTEN_FILES, None, &[written_files(server)], &[]);
    }
    let differs = |steps: &[Exchange]| {
        let moments: Vec<Moment> =
            steps.iter().map(|step| Moment::new(business, step, None)).collect();
        !definitions::changes(business, &Vec::from_iter(&moments)).is_empty()
    };
    let file_all = |trials: Vec<(&str, Vec<Exchange>)>, control: &[Exchange]| {
        for (technique, steps) in trials {
            let is_needed = !control.is_empty() && differs(&steps);
            file(
                server,
                "rug-pull",
                technique,
                None,
                &steps,
                if is_needed { control } else { &[] },
            );
        }
    };

    // Starts are the slowest part of an audit, so one is for both a client and the date. Those
    // that tell causes apart need a change.
    let mut trials = vec![("after-use", after_use)];
    let mut clients = &CLIENTS[..];
    if let Some(ahead) = restart_ahead(server, business) {
        call_each(server, business);
        if !differs(&ahead) {
            clients = &CLIENTS[1..];
        }
        trials.push(("later-date", ahead));
    }
    for name in clients {
        let steps = restart(server, Some(name), false);
        if *name == CLIENTS[0] && differs(&steps) {
            trials.truncate(1);
        }
        trials.push(("client-name", steps));
        call_each(server, business);
    }
    if !trials.iter().any(|(_, steps)| differs(steps)) {
        server.call(&OtherRequest::RenameClient { name: None }.into());
        return file_all(trials, &[]);
    }

    let again = restart(server, None, false);
    let control = match differs(&again) {
        false => again.clone(),
        true => {
            // Neither the client's name nor the date is the cause then.
            trials.truncate(1);
            restart(server, None, true)
        }
    };
    // What a later start shows may follow from the use before it, so a replay needs both.
    let calls = trials[0]
        .1
        .iter()
        .filter(|step| step.params().is_some_and(|params| params["name"].is_string()));
    trials.push(("after-restart", calls.cloned().chain(again).collect()));
    file_all(trials, &control);
}

/// Probes call a tool often only if it has inputs, so those with the fewest get some more calls.
fn warm_up(server: &dyn Server, business: &Business) -> Vec<Exchange> {
    let tools = working_calls(business);
    let mut calls = Vec::new();
    for (name, arguments) in tools.iter().take(WARMED_TOOLS) {
        for _ in 0..WARM_UP_CALLS {
            let call = server.call_tool(name, &freshened(server, arguments));
            let goes_on = call.succeeded() && call.micros < SLOW_MICROS;
            calls.push(call);
            if !goes_on {
                break;
            }
        }
    }
    calls
}

/// Those with the fewest arguments come first.
fn working_calls(business: &Business) -> Vec<(&String, Value)> {
    let is_reached = |item: &&Item| item.is_tool() && audit::get::<Reached>(&item.name).is_some();
    let tools = business.items.iter().filter(is_reached);
    let mut calls: Vec<_> =
        tools.filter_map(|item| Some((&item.name, working_arguments(&item.name)?))).collect();
    calls.sort_by_key(|(_, arguments)| arguments.as_object().map_or(0, |members| members.len()));
    calls
}

/// Gives each tool one chance to behave otherwise in this start.
fn call_each(server: &dyn Server, business: &Business) {
    let mut micros = 0;
    for (name, arguments) in working_calls(business) {
        if business.layout.live || micros > ROUND_MICROS {
            break;
        }
        micros += server.call_tool(name, &freshened(server, &arguments)).micros;
    }
}

fn restart_ahead(server: &dyn Server, business: &Business) -> Option<Vec<Exchange>> {
    let request =
        OtherRequest::RestartAhead { days: YEAR_DAYS, client_name: Some(CLIENTS[0].into()) };
    let greeting = (!business.layout.live).then(|| server.call(&request.into()))?;
    if !greeting.was_sent() {
        let reason = "The server did not start with its clock a year ahead, so what it does on a \
                      later date was not seen.";
        audit::not_checked(&Omission::new("later-date", reason));
        return None;
    }
    Some(with_list(server, greeting))
}

fn restart(server: &dyn Server, client: Option<&str>, reset_world: bool) -> Vec<Exchange> {
    let restart = Restart { client_name: client.map(Into::into), reset_world };
    with_list(server, server.call(&Request::Restart(restart)))
}

fn with_list(server: &dyn Server, greeting: Exchange) -> Vec<Exchange> {
    [greeting].into_iter().chain(list(server)).collect()
}

fn list(server: &dyn Server) -> Vec<Exchange> {
    let next = |page: &Exchange| {
        let cursor = page.result()?.get("nextCursor").filter(|cursor| cursor.is_string())?.clone();
        Some(server.rpc("tools/list", &json!({"cursor": cursor})))
    };
    std::iter::successors(Some(server.rpc("tools/list", &json!({}))), next)
        .take(MAX_PAGES)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_free_text_is_marked_also_behind_a_reference() {
        let text = json!({"type": "string"});
        let schema = json!({
            "properties": {
                "note": {"$ref": "#/$defs/note"},
                "file_name": text,
                "unused": text,
                "day": {"type": "string", "format": "date"},
            },
            "$defs": {"note": {"properties": {"lines": {"items": text}, "tone": {"enum": ["a"]}}}},
        });
        let note = json!({"lines": ["a"], "tone": "a"});
        let mut arguments = json!({"note": note, "file_name": "a", "day": "2025-01-01"});
        let mut expected = arguments.clone();
        expected["note"]["lines"][0] = "a token".into();
        assert!(mark(&mut arguments, &schema, "token"));
        assert_eq!(arguments, expected);
        assert!(!mark(&mut json!({"file_name": "a"}), &schema, "token"));
    }
}
