//! This crate's parsers, for `evals/fuzz`.

use crate::{
    dependencies::{Dependency, locks},
    osv::record::Record,
};

const LOCK_FILES: [&str; 11] = [
    "package.json",
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "pyproject.toml",
    "Pipfile.lock",
    "uv.lock",
    "go.mod",
    "PKG-INFO",
    "requirements.txt",
];

pub fn parse(text: &str) {
    for name in LOCK_FILES {
        let _ = locks::parser_for(name).expect("a known lock file")(text);
    }
    let Ok(record) = serde_json::from_str::<Record>(text) else { return };
    for (ecosystem, name) in record.packages() {
        let (ecosystem, version) = (ecosystem.into(), Some("1.2.3".into()));
        let dependency = Dependency { ecosystem, name, version, ..Dependency::default() };
        if record.affects(&dependency) {
            record.advisory(&dependency);
        }
    }
}
