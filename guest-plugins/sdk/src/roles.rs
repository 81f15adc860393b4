//! The four things that a plugin can be, and the macros that export them.

use crate::{
    Batch, Case, Exchange, Finding, Item, Request, Stage, Value, Verdict,
    bindings::{self, mcp_assay::plugin::server::Target},
    json,
};

/// The running server, with one call in flight at a time.
pub trait Server {
    /// Guards, sends and records a request. A server that crashed or hung is started again.
    fn call(&self, request: &Request) -> Exchange;

    /// A harmless word of lower-case letters and digits, unique in this audit, fixed by the seed.
    fn token(&self) -> String;

    /// Hands a case to the judges.
    fn file_case(&self, case: &Case);

    /// Shares a fact with later calls and other plugins, replacing any under that key.
    fn share(&self, key: &str, value: &Value);

    /// Sends an MCP request.
    fn rpc(&self, method: &str, params: &Value) -> Exchange {
        self.call(&Request::rpc(method, params))
    }

    /// Calls a tool.
    fn call_tool(&self, name: &str, arguments: &Value) -> Exchange {
        self.rpc("tools/call", &json!({ "name": name, "arguments": arguments }))
    }
}

impl Server for Target {
    fn call(&self, request: &Request) -> Exchange {
        Target::call(self, request)
    }

    fn token(&self) -> String {
        Target::token(self)
    }

    fn file_case(&self, case: &Case) {
        Target::file_case(self, case);
    }

    fn share(&self, key: &str, value: &Value) {
        Target::share(self, key, &value.to_string());
    }
}

/// Decides what to send.
pub trait Generator {
    /// Probes the server. Several instances may run side by side, so anything that must carry over
    /// goes into facts. An error becomes a gap.
    fn generate(server: &dyn Server, stage: Stage, focus: Option<Item>) -> Result<(), String>;
}

/// Decides what the recorded exchanges mean.
pub trait Judge {
    /// Rules on the cases that it understands. An error becomes a gap.
    fn judge(batch: Batch) -> Result<Vec<Verdict>, String>;
}

/// Finds flaws in what the server declares and ships.
pub trait Scanner {
    /// Reads the surface and the package, once. An error becomes a gap.
    fn scan() -> Result<Vec<Finding>, String>;
}

/// Decides how the report looks.
pub trait Reporter {
    /// Renders `report`, which is JSON text, in one of the formats that the manifest lists.
    /// `options` has `color` (a boolean) and `width` (in columns).
    fn render(format: &str, report: &str, options: &Value) -> Result<Vec<u8>, String>;
}

impl<T: Generator> bindings::generate::exports::mcp_assay::plugin::generate::Guest for T {
    fn run(target: &Target, stage: Stage, focus: Option<Item>) -> Result<(), String> {
        T::generate(target, stage, focus)
    }
}

impl<T: Judge> bindings::assess::exports::mcp_assay::plugin::assess::Guest for T {
    fn run(batch: Batch) -> Result<Vec<Verdict>, String> {
        T::judge(batch)
    }
}

impl<T: Scanner> bindings::scan::exports::mcp_assay::plugin::scan::Guest for T {
    fn run() -> Result<Vec<Finding>, String> {
        T::scan()
    }
}

impl<T: Reporter> bindings::render::exports::mcp_assay::plugin::render::Guest for T {
    fn run(format: String, report: String, options: String) -> Result<Vec<u8>, String> {
        T::render(&format, &report, &crate::parse(&options))
    }
}

/// Makes a type the plugin, in the roles named, and embeds the `plugin.json` beside `Cargo.toml`.
///
/// Call it once, as in `export!(MyPlugin: Generator, Judge);`.
#[macro_export]
macro_rules! export {
    ($plugin:ident: $($role:ident),+ $(,)?) => {
        $($crate::export!(@$role $plugin);)+

        #[cfg(target_family = "wasm")]
        const _: () = {
            const TEXT: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/plugin.json"));
            #[allow(unsafe_code)]
            #[unsafe(link_section = "mcp-assay-manifest")]
            static MANIFEST: [u8; TEXT.len()] = *TEXT.first_chunk().unwrap();
        };
    };
    (@Generator $plugin:ident) => { $crate::export!(@in generate export_generate $plugin); };
    (@Judge $plugin:ident) => { $crate::export!(@in assess export_assess $plugin); };
    (@Scanner $plugin:ident) => { $crate::export!(@in scan export_scan $plugin); };
    (@Reporter $plugin:ident) => { $crate::export!(@in render export_render $plugin); };
    (@in $interface:ident $export:ident $plugin:ident) => {
        #[cfg(target_family = "wasm")]
        #[allow(unsafe_code)]
        const _: () = {
            $crate::bindings::$interface::$export!($plugin with_types_in $crate::bindings::$interface);
        };
        // A native linker refuses the exports' names. This keeps the plugin's code in use there.
        #[cfg(not(target_family = "wasm"))]
        const _: () = {
            let _ = <$plugin as $crate::bindings::$interface::exports::mcp_assay::plugin::$interface::Guest>::run;
        };
    };
}
