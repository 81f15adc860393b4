//! Feeds each input to every parser of the target that `FUZZ_TARGET` names. See `run.sh`.
#![no_main]

// Plugins are components, which cannot be linked here.
#[path = "../../../guest-plugins/builtin/transport/src/address.rs"]
#[allow(dead_code, reason = "the plugin reads the fields")]
mod address;
#[allow(dead_code, reason = "the probes use the rest")]
#[path = "../../../guest-plugins/kit/src/explore/complaint.rs"]
mod complaint;
#[path = "../../../guest-plugins/kit/src/explore/constraints.rs"]
mod constraints;
#[path = "../../../guest-plugins/kit/src/explore/prose.rs"]
mod prose;
#[allow(dead_code, reason = "the probes use the rest")]
#[path = "../../../guest-plugins/kit/src/quoting.rs"]
mod quoting;
#[allow(dead_code, unused_imports, reason = "the probes use the rest")]
#[path = "../../../guest-plugins/kit/src/schema/mod.rs"]
mod schema;
#[path = "../../../guest-plugins/kit/src/uri.rs"]
mod uri;
#[allow(dead_code, reason = "the probes use the rest")]
#[path = "../../../guest-plugins/kit/src/words.rs"]
mod words;

use std::sync::{Arc, LazyLock};

use mcp_assay_package::{Package, Source};
use mcp_assay_plugins::{Grant, PluginFile};
use mcp_assay_sandbox::{World, WorldSpec};
use serde_json::Value;

static TARGET: LazyLock<fn(&[u8])> =
    LazyLock::new(|| match std::env::var("FUZZ_TARGET").unwrap_or_default().as_str() {
        "replies" => replies,
        "syscalls" => syscalls,
        "databases" => mcp_assay_databases::fuzz::parse,
        "settings" => settings,
        "lists" => lists,
        "wasm" => wasm,
        "source" => source,
        "schemas" => schemas,
        other => panic!("there is no target `{other}`; run.sh lists them"),
    });

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));

/// What a server or a model's provider says, and what a plugin would send.
fn replies(bytes: &[u8]) {
    mcp_assay_client::fuzz::parse(bytes);
    mcp_assay_model::fuzz::parse(bytes);
    mcp_assay_audit::fuzz::parse(&String::from_utf8_lossy(bytes));
}

/// What comes out of a sandbox.
fn syscalls(bytes: &[u8]) {
    static WORLD: LazyLock<Arc<World>> =
        LazyLock::new(|| World::build(&WorldSpec::default()).expect("a scratch folder"));
    mcp_assay_native::fuzz::parse(bytes, &WORLD);
}

/// Command lines, references, policies, lock files, advisories and rule packs.
fn settings(bytes: &[u8]) {
    let Ok(text) = mcp_assay_files::decode(bytes, "input") else { return };
    let _ = mcp_assay_files::parse_json::<Value>(&text, "input");
    let _ = PluginFile::parse(bytes.into(), "rules.yaml");
    mcp_assay_launch::fuzz::parse(&text);
    mcp_assay_oci::fuzz(bytes);
    mcp_assay_policy::fuzz(&text);
    mcp_assay_package::fuzz::parse(&text);
    if let Ok(grant) = text.parse::<Grant>() {
        assert_eq!(grant.to_string().parse().ok(), Some(grant), "a stored grant reads back");
    }
    mcp_assay_secrets::fuzz::parse(&text);
}

/// Configurations, lists of servers, and the members of archives.
fn lists(bytes: &[u8]) {
    mcp_assay_package::fuzz::unpack(bytes);
    if let Ok(text) = mcp_assay_files::decode(bytes, "input") {
        mcp_assay::cli::fuzz::parse(&text);
    }
}

fn wasm(bytes: &[u8]) {
    mcp_assay_wasi::fuzz::parse(bytes);
    let _ = PluginFile::parse(bytes.into(), "plugin.wasm");
    let _ = Package::open(&Source::Wasm { name: "server.wasm".into(), bytes: bytes.into() });
}

/// Source code, and descriptions.
fn source(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    mcp_assay_analysis::fuzz::parse(&text);
    for order in poison::examine(&text, &poison::Context::default()) {
        order.in_words();
    }
    let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
    let texts = [("get_note", first), ("send_note", second)].map(|(name, text)| poison::Text {
        item: Some(name),
        parameter: None,
        text,
        is_tool: true,
    });
    assert_eq!(poison::examine_listing("notes", &texts).len(), texts.len());
}

/// Schemas, and the descriptions and errors from which arguments are learned.
fn schemas(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    prose::examples(&text);
    prose::extension(&text);
    prose::harmless(&text);
    prose::missing_parameters(&text);
    prose::assigned(&text, "name");
    prose::extensions(&text);
    prose::json_example(&text);
    prose::first_url(&text);
    constraints::satisfy("core", &constraints::demanded(&text));
    constraints::in_format(&text);
    let said = complaint::Complaint::new(&text, &words::head(&text, 8).into());
    said.mention(words::head(&text, 12));
    said.signature();
    complaint::finds_nothing(&text, &"a".into());
    said.repeats(&Value::Null);
    let _ = [said.is_doubtful(), said.wants_more(), said.wants_less()];
    let _ = [said.lacks_thing(), said.lacks_state()];
    words::key(&text);
    quoting::quote_after(&text);
    address::Address::parse(&text).map(|address| address.is_local());
    uri::with_parts(uri::split_uri(&text).0, &|name| Some(name.into()));
    uri::variables_of(&text).count();
    uri::expand(&text, &str::to_owned);

    let Ok(schema) = serde_json::from_slice(bytes) else { return };
    let inputs = schema::Inputs::read(&schema, &|_, stated| stated);
    for input in &inputs.all {
        let (mut arguments, value) = (inputs.minimal.clone(), input.candidates[0].clone());
        input.put(&mut arguments, value);
        input.get(&arguments);
    }
}
