//! The entry point for `evals/fuzz`.

use crate::{File, OpenApi, Sources, Tool, interpreter};

/// It works in this process, so that a panic is seen.
pub fn parse(text: &str) {
    for path in ["server.ts", "server.py"] {
        let files = vec![File { path: path.into(), text: text.into() }];
        let tools = || vec![Tool { name: "a".into(), parameters: vec!["x".into()] }];
        interpreter::analyse(&Sources { files, entry: None }, tools);
    }
    if let (Ok(api), Ok(url)) = (OpenApi::parse(text, "api.yaml"), "http://a.example/a/1".parse()) {
        OpenApi::look_up([&api].into_iter(), "GET", &url);
    }
}
