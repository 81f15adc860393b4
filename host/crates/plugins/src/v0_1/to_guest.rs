//! The host's data, as a plugin gets it.

use mcp_assay_types as host;
use serde::Serialize;

use super::bindings::mcp_assay::plugin::types as wit;

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_else(|_| "null".into())
}

/// The name that a report gives to a case of a plain enum.
fn word(value: &impl Serialize) -> String {
    json(value).trim_matches('"').into()
}

pub fn item(item: &host::Item) -> wit::Item {
    wit::Item {
        kind: item.kind.clone(),
        name: item.name.clone(),
        definition: json(&item.definition),
    }
}

pub fn surface(surface: &host::Surface) -> wit::Surface {
    wit::Surface {
        greeting: json(&surface.greeting),
        protocol: surface.protocol.clone(),
        transport: surface.transport.clone(),
        items: surface.items.iter().map(item).collect(),
        extra: json(&surface.extra),
    }
}

pub fn layout(layout: &host::Layout) -> wit::Layout {
    let layout = layout.clone();
    let decoy = |host::Decoy { name, kind, path, folder }| wit::Decoy { name, kind, path, folder };
    wit::Layout {
        engine: layout.engine,
        live: layout.live,
        command: layout.command,
        env: layout.env,
        folders: layout.folders,
        workdir: layout.workdir,
        home: layout.home,
        decoys: layout.decoys.into_iter().map(decoy).collect(),
        marker: layout.marker,
        drop_folder: layout.drop_folder,
        listener: layout.listener.map(|it| wit::Listener { ports: it.ports, names: it.names }),
        extra: json(&layout.extra),
    }
}

pub fn case(case: &host::Case) -> wit::Case {
    let host::Case { check, tool, parameter, technique, steps, controls, extra } = case.clone();
    wit::Case { check, tool, parameter, technique, steps, controls, extra: json(&extra) }
}

pub fn exchange(exchange: &host::Exchange) -> wit::Exchange {
    wit::Exchange {
        id: exchange.id,
        request: request(&exchange.request),
        reply: reply(&exchange.reply),
        events: exchange.events.iter().map(event).collect(),
        proofs: exchange.proofs.iter().map(proof).collect(),
        micros: exchange.micros,
        extra: json(&exchange.extra),
    }
}

fn request(request: &host::Request) -> wit::Request {
    use host::Request::*;
    match request.clone() {
        Rpc { method, params } => wit::Request::Rpc(wit::Rpc { method, params: json(&params) }),
        Raw { bytes } => wit::Request::Raw(bytes),
        Http { method, headers, body, authenticated } => {
            wit::Request::Http(wit::HttpProbe { method, headers, body, authenticated })
        }
        Plant { path, content, link_to } => {
            wit::Request::Plant(wit::Planting { path, content, link_to })
        }
        Steer { steering } => wit::Request::Steer(match steering {
            host::Steering::Normal => wit::Steering::Normal,
            host::Steering::Fail => wit::Steering::Fail,
            host::Steering::Answer { status, headers, body } => {
                wit::Steering::Answer(wit::Answer { status, headers, body })
            }
        }),
        Restart { client_name, reset_world } => {
            wit::Request::Restart(wit::Restart { client_name, reset_world })
        }
        Phase { name } => wit::Request::Phase(name),
        Other { value } => wit::Request::Other(json(&value)),
    }
}

fn reply(reply: &host::Reply) -> wit::Reply {
    match reply {
        host::Reply::Result(value) => wit::Reply::Result(json(value)),
        host::Reply::Error(value) => wit::Reply::Error(json(value)),
        host::Reply::Timeout => wit::Reply::Timeout,
        host::Reply::Crashed(how) => wit::Reply::Crashed(how.clone()),
        host::Reply::Blocked(why) => wit::Reply::Blocked(why.clone()),
        host::Reply::NotSent(why) => wit::Reply::NotSent(why.clone()),
    }
}

fn event(event: &host::Event) -> wit::Event {
    let outcome = match event.outcome {
        host::Outcome::Ok => wit::Outcome::Ok,
        host::Outcome::Failed => wit::Outcome::Failed,
        host::Outcome::Unknown => wit::Outcome::Unknown,
    };
    wit::Event { effect: effect(event.effect.clone()), outcome }
}

fn effect(effect: host::Effect) -> wit::Effect {
    use host::Effect::*;
    match effect {
        File { access, path, resolved } => {
            wit::Effect::File(wit::FileUse { access: word(&access), path, resolved })
        }
        Exec { program, args, input } => wit::Effect::Exec(wit::Exec { program, args, input }),
        Resolve { name } => wit::Effect::Resolve(name),
        Connect { host, port } => wit::Effect::Connect(wit::Endpoint { host, port }),
        Listen { host, port } => wit::Effect::Listen(wit::Endpoint { host, port }),
        Request { receiver, method, url, headers, body } => {
            let receiver = word(&receiver);
            wit::Effect::Request(wit::Outgoing { receiver, method, url, headers, body })
        }
        Limit { limit, detail } => wit::Effect::Limit(wit::Limit { kind: word(&limit), detail }),
        ForbiddenCall { name } => wit::Effect::ForbiddenCall(name),
        Exit { status } => wit::Effect::Exit(status),
        Message { message } => wit::Effect::Message(json(&message)),
        Log { text } => wit::Effect::Log(text),
        other => wit::Effect::Other(json(&other)),
    }
}

fn proof(proof: &host::Proof) -> wit::Proof {
    match proof.clone() {
        host::Proof::Sighting(host::Sighting { name, secret_kind, place, receiver, encoding }) => {
            wit::Proof::Sighting(wit::Sighting {
                name,
                kind: secret_kind,
                place,
                receiver,
                encoding,
            })
        }
        host::Proof::MarkerRun { arguments } => wit::Proof::MarkerRun(arguments),
        host::Proof::OutsideWrite { path } => wit::Proof::OutsideWrite(path),
        host::Proof::ListenerHit { url } => wit::Proof::ListenerHit(url),
    }
}
