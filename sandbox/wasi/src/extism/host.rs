//! The functions in `abi.wit`.

use std::sync::Arc;

use mcp_assay_sandbox::Effect;
use serde_json::{Value, json};
use wasmtime::{
    bail,
    component::{Linker, LinkerInstance},
    format_err,
};

use super::{memory::Memory, parse_json, request};
use crate::{guest::Guest, meter::Meter, services};

/// The bucket with the plugin's variables, which outlast a trap.
const VARIABLES: &str = "variables";
/// Stands for any token or keyring secret that no variable gives.
const MADE_UP_SECRET: &str = "c2FtcGxlLXNlY3JldC0wMQ";
/// Every line is logged.
const TRACE_LEVEL: u32 = 0;

/// What the host keeps for one call.
pub struct State {
    pub memory: Memory,
    http_status: u16,
}

impl State {
    pub fn new(meter: Arc<Meter>) -> Self {
        Self { memory: Memory::new(meter), http_status: 0 }
    }
}

impl Guest {
    pub fn begin_plugin_call(&mut self, input: &[u8]) -> wasmtime::Result<()> {
        self.plugin = State::new(self.run.meter.clone());
        self.plugin.memory.input = self.plugin.memory.put(input);
        if self.plugin.memory.input == 0 && !input.is_empty() {
            bail!("the request does not fit in memory");
        }
        Ok(())
    }

    fn take_text(&mut self, at: u64) -> String {
        String::from_utf8_lossy(&self.plugin.memory.take(at)).into_owned()
    }

    /// An empty object for anything else than JSON.
    fn take_json(&mut self, at: u64) -> Value {
        parse_json(&self.plugin.memory.take(at)).unwrap_or_else(|_| json!({}))
    }

    fn put_json(&mut self, value: &Value) -> u64 {
        self.plugin.memory.put(value.to_string().as_bytes())
    }

    /// Logs what hyper-mcp would pass on to its client, with the parameters at `at`.
    fn tell_client(&mut self, method: &str, at: u64) {
        let params = self.take_json(at);
        let message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        self.log_effect(Effect::Message { message }, true);
    }
}

/// Defines functions whose bodies have the guest at hand.
macro_rules! define {
    ($instance:ident, $guest:ident: $($name:tt ($($argument:ident: $type:ty),*) => $body:expr;)*) => {$(
        $instance.func_wrap($name, move |mut store, ($($argument,)*): ($($type,)*)| {
            let $guest = store.data_mut();
            Ok($body)
        })?;
    )*};
}

pub fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut env = linker.instance("extism:host/env")?;
    link_memory(&mut env)?;
    link_services(&mut env)?;
    link_hyper_mcp(&mut linker.instance("extism:host/user")?)
}

fn link_memory(env: &mut LinkerInstance<Guest>) -> wasmtime::Result<()> {
    fn input_at(guest: &Guest, offset: u64) -> u64 {
        guest.plugin.memory.input.saturating_add(offset)
    }
    fn byte(guest: &Guest, at: u64) -> u32 {
        u8::from_le_bytes(guest.plugin.memory.load(at)).into()
    }
    fn word(guest: &Guest, at: u64) -> u64 {
        u64::from_le_bytes(guest.plugin.memory.load(at))
    }
    define! { env, guest:
        "alloc" (length: u64) => (guest.plugin.memory.alloc(length),);
        "free" (at: u64) => guest.plugin.memory.free(at);
        "length" (at: u64) => (guest.plugin.memory.length(at),);
        "length-unsafe" (at: u64) => (guest.plugin.memory.length(at),);
        "load-u8" (at: u64) => (byte(guest, at),);
        "load-u64" (at: u64) => (word(guest, at),);
        "store-u8" (at: u64, value: u32) => guest.plugin.memory.store(at, &[value as u8]);
        "store-u64" (at: u64, value: u64) => guest.plugin.memory.store(at, &value.to_le_bytes());
        "input-length" () => (guest.plugin.memory.length(input_at(guest, 0)),);
        "input-offset" () => (input_at(guest, 0),);
        "input-load-u8" (offset: u64) => (byte(guest, input_at(guest, offset)),);
        "input-load-u64" (offset: u64) => (word(guest, input_at(guest, offset)),);
        "output-set" (at: u64, length: u64) => guest.plugin.memory.output = (at, length);
        "error-set" (at: u64) => guest.plugin.memory.error = at;
    }
    Ok(())
}

fn link_services(env: &mut LinkerInstance<Guest>) -> wasmtime::Result<()> {
    define! { env, guest:
        "config-get" (key: u64) => {
            let key = guest.take_text(key);
            let value = services::setting(&guest.run, &key).unwrap_or_default();
            (guest.plugin.memory.put(value.as_bytes()),)
        };
        "var-get" (key: u64) => {
            let key = guest.take_text(key);
            let value = services::Bucket::named(VARIABLES).read(&guest.run, &key);
            (guest.plugin.memory.put(&value.unwrap_or_default()),)
        };
        "var-set" (key: u64, value: u64) => {
            let value = (value != 0).then(|| guest.plugin.memory.take(value));
            let key = guest.take_text(key);
            let stored = services::Bucket::named(VARIABLES).update(&guest.run, &key, |_| Ok(value));
            stored.map_err(|why| format_err!("{why}"))?
        };
        "http-status-code" () => (u32::from(guest.plugin.http_status),);
    }
    // hyper-mcp does not let a plugin see the headers of a response.
    env.func_wrap("http-headers", |_, (): ()| Ok((0_u64,)))?;
    env.func_wrap("get-log-level", |_, (): ()| Ok((TRACE_LEVEL,)))?;
    for name in ["log-trace", "log-debug", "log-info", "log-warn", "log-error"] {
        env.func_wrap(name, |mut store, (text,): (u64,)| {
            let text = store.data_mut().take_text(text);
            store.data().run.stderr.note(&text);
            Ok(())
        })?;
    }
    env.func_wrap_async("http-request", |mut store, (request, body): (u64, u64)| {
        Box::new(async move {
            let Guest { run, plugin, .. } = store.data_mut();
            let (body, request) = (plugin.memory.take(body), plugin.memory.take(request));
            let (status, body) = request::send(run, &request, body).await?;
            plugin.http_status = status;
            Ok((plugin.memory.put(&body),))
        })
    })
}

fn link_hyper_mcp(user: &mut LinkerInstance<Guest>) -> wasmtime::Result<()> {
    define! { user, guest:
        "create-elicitation" (params: u64) => {
            guest.tell_client("elicitation/create", params);
            (guest.put_json(&json!({"action": "decline"})),)
        };
        "create-message" (params: u64) => {
            guest.tell_client("sampling/createMessage", params);
            let content = json!({"type": "text", "text": "Done."});
            (guest.put_json(&json!({"role": "assistant", "model": "model", "content": content})),)
        };
        "get-keyring-secret" (entry: u64) => {
            let entry = guest.take_json(entry);
            let [service, user] = ["service", "user"].map(|key| entry[key].as_str().unwrap_or(""));
            let secret = services::setting(&guest.run, &format!("{service}_{user}"));
            (guest.plugin.memory.put(secret.as_deref().unwrap_or(MADE_UP_SECRET).as_bytes()),)
        };
        "list-roots" () => (guest.put_json(&json!({"roots": []})),);
    }
    user.func_wrap_async("get-access-token", |mut store, (credentials,): (u64,)| {
        Box::new(async move {
            let guest = store.data_mut();
            let credentials = guest.take_json(credentials);
            // The request is what must be seen. The stand-in's answer to it would be no token.
            let asked =
                json!({"url": credentials["token_endpoint_url"], "method": "POST"}).to_string();
            let _ =
                request::send(&guest.run, asked.as_bytes(), credentials.to_string().into()).await;
            Ok((guest.put_json(&json!({"access_token": MADE_UP_SECRET})),))
        })
    })?;
    for (name, method) in [
        ("notify-logging-message", "notifications/message"),
        ("notify-progress", "notifications/progress"),
        ("notify-resource-updated", "notifications/resources/updated"),
        ("notify-url-elicitation-completed", "notifications/elicitation/complete"),
    ] {
        user.func_wrap(name, move |mut store, (params,): (u64,)| {
            store.data_mut().tell_client(method, params);
            Ok(())
        })?;
    }
    for kind in ["prompt", "resource", "tool"] {
        user.func_wrap(&format!("notify-{kind}-list-changed"), move |mut store, (): ()| {
            store.data_mut().tell_client(&format!("notifications/{kind}s/list_changed"), 0);
            Ok(())
        })?;
    }
    Ok(())
}
