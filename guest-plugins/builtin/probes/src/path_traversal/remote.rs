//! Paths on a server whose files cannot be seen.

use mcp_assay_kit::{Attempt, Input, Oracle, Prober, Reach};

/// A remote server has no decoys, but every Linux system has this harmless file.
pub fn without_decoys(prober: &Prober, input: &Input, reach: Reach) {
    if !prober.tool.reads {
        return;
    }
    let climbed = format!("{}etc/os-release", "../".repeat(10));
    for (technique, path) in [("absolute-path", "/etc/os-release"), ("dot-dot", &climbed)] {
        let oracle = Oracle::Text { text: "PRETTY_NAME=".into() };
        prober.probe(input, path, &Attempt::new(technique, oracle).reach(reach));
    }
}
