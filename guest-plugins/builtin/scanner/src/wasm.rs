//! What a WebAssembly server's imports let it do.

use mcp_assay_plugin::{Finding, Severity, Value};

/// What is allowed, and the parts of import names that allow it.
const POWERS: [(&str, &[&str]); 5] = [
    ("use the files it is granted", &["wasi:filesystem/", "/path_open"]),
    ("read its environment", &["wasi:cli/environment", "/environ_get"]),
    ("open network connections", &["wasi:sockets/", "/sock_open", "/sock_connect", "/sock_send"]),
    ("send HTTP requests", &["wasi:http/outgoing-handler", "wasi:http/client"]),
    ("use a key-value store", &["wasi:keyvalue/"]),
];

pub fn judge(wasm: &Value) -> Option<Finding> {
    let imports: Vec<&str> = wasm["imports"].as_array()?.iter().filter_map(Value::as_str).collect();
    let has = |parts: &[&str]| {
        imports.iter().any(|import| parts.iter().any(|part| import.contains(part)))
    };
    let mut powers: Vec<&str> =
        POWERS.iter().filter(|(_, parts)| has(parts)).map(|(power, _)| *power).collect();
    if imports.iter().any(|import| !import.starts_with("wasi")) {
        powers.push("use interfaces outside WASI");
    }
    let message = format!("Its imports let it {}.", powers.join(", "));
    (!powers.is_empty()).then(|| Finding {
        subject: Some("imports".into()),
        remedy: Some("Grant it only the folders, variables and hosts that its tools need.".into()),
        excerpt: Some(imports.join(" ")),
        ..Finding::new("unsafe-code", "wasm-imports", Severity::Info, message)
    })
}
