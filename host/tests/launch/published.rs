//! The reference servers, from the real registries and an empty cache.

use super::{command, project, run};

fn starts_both(sandbox: &str) {
    let project = project();
    project.write("data/a.txt", "a");
    for (line, tool) in [
        ("npx -y @modelcontextprotocol/server-filesystem ./data", "list_directory"),
        ("uvx mcp-server-time", "get_current_time"),
    ] {
        let report = run(command(&project, sandbox, line)).report();
        let target = &report["target"];
        assert!(report.to_string().contains(tool), "{report:#}");
        let pin = format!("@{}", target["version"].as_str().unwrap());
        assert!(target["pinned_command"].as_str().unwrap().contains(&pin), "{target:#}");
    }
}

#[test]
#[ignore = "needs gVisor, npm, python3 and the registries"]
fn under_gvisor() {
    starts_both("gvisor");
}

#[test]
#[ignore = "needs Docker, npm, python3 and the registries"]
fn under_docker() {
    starts_both("docker");
}

#[test]
#[ignore = "needs bubblewrap, npm, python3 and the registries"]
fn under_bubblewrap() {
    starts_both("bubblewrap");
}
