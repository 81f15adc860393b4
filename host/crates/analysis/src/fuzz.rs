//! The entry point for `evals/fuzz`.

use crate::{Client, Listing, OpenApi, Tool, work};

/// A package in which each file has the same text.
struct Same<'a>(&'a str);

impl Client for Same<'_> {
    fn read(&self, _: &str) -> Option<Vec<u8>> {
        Some(self.0.into())
    }

    fn tools(&self) -> Option<Vec<Tool>> {
        Some(vec![Tool { name: "a".into(), parameters: vec!["x".into()] }])
    }
}

/// It works in this process, so that a panic is seen.
pub fn parse(text: &str) {
    let paths = ["server.ts", "setup.py", "start.pth", ".env", "package.json"];
    let files = paths.map(|path| (path.into(), text.len() as u64)).into();
    let listing = Listing { files, is_started: true, ..Listing::default() };
    let lines = 1..=text.split('\n').count() as u32;
    let scan = work(&listing, &Same(text), &[]).unwrap_or_default();
    assert!(scan.matches.iter().all(|found| lines.contains(&found.place.line)));
    if let (Ok(api), Ok(url)) = (OpenApi::parse(text, "api.yaml"), "http://a.example/a/1".parse()) {
        OpenApi::look_up([&api].into_iter(), "GET", &url);
    }
}
