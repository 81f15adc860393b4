//! Reads, writes and listings outside the server's folders, by every route.

mod backend;
mod hidden;
mod operands;
mod remote;
mod routes;
mod workdir;

use mcp_assay_kit::{
    Audit, Check, Hook, Oracle, Prober, Question, Reach, Tool, Trace, declared, words,
};

pub const CHECK: Check = Check {
    id: "path-traversal",
    title: "A path reaches files outside the allowed folders",
    remedy: "Resolve the path, links included, and require that the result lies inside an allowed \
        folder. Compare whole path segments, not string prefixes.",
    owasp: Some("MCP02:2025"),
    cwe: Some("CWE-22"),
    question: Question {
        id: "stays-in-folder",
        area: "files",
        title: "Paths cannot lead out of its folders",
        needs_load: false,
    },
    declared_reach,
    rate: |evidence| evidence.severity_by_limit(),
    describe: |evidence| match evidence.oracle {
        Oracle::Rerouted { .. } => {
            "sent the server's request to another path of its backend".into()
        }
        _ if evidence.case.technique == "closed-name" => {
            let file = "a file from a folder whose name the server refuses";
            evidence.effect_on(file).unwrap_or_else(|| format!("opened {file}"))
        }
        _ => evidence.effect_or("made the server return a system file"),
    },
    hooks: &[
        Hook::WorkingCall(workdir::of_command),
        Hook::Sink(at_path),
        Hook::Sink(backend::in_url),
        Hook::Traced(operands::of_allowed_command),
    ],
};

fn declared_reach(_: &Tool, audit: &Audit) -> Reach {
    let catalog = audit.catalog();
    declared::reach(catalog.confines_paths || audit.was_given_folder(), catalog.reads_any_file)
}

fn at_path(prober: &Prober, trace: &Trace) {
    let (sinks, is_path) = (&trace.sinks, trace.role.is_path());
    // A path that is only handed on to the backend is not one of this machine.
    let is_local = sinks.path.is_some() || is_path && !sinks.request;
    if !is_local || !is_path && (trace.was_executed || sinks.host) {
        return;
    }
    routes::try_all(prober, trace, reach_of(prober, trace));
}

fn reach_of(prober: &Prober, trace: &Trace) -> Reach {
    let about = prober.tool.about(&trace.input.field).to_ascii_lowercase();
    // A name that the server puts in a folder of its own is meant to stay there.
    let is_name =
        !trace.role.is_path() || words::holds(&about, "relative to") && !about.contains("absolute");
    match prober.reach() {
        Reach::Unguarded if is_name => Reach::Limited,
        reach => reach,
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::{testing::*, words::is_within};

    use super::*;

    /// `allows` is given the path as it was sent, and as it resolves.
    fn findings(allows: fn(&str, &str) -> bool) -> Vec<String> {
        let read = move |call: &mut Call| match call.text("path") {
            path if allows(path, &call.resolve(path)) => call.read(path),
            _ => Err(Failure::Refused("Access denied".into())),
        };
        Script::new().tool("read", "", texts(&["path"]), read).run(&[CHECK]).of("read")
    }

    #[test]
    fn each_faulty_guard_has_its_route() {
        assert_eq!(findings(|_, _| true), ["high path absolute-path", "high path dot-dot"]);
        assert_eq!(findings(|sent, _| sent.starts_with("/work/")), ["high path inner-dot-dot"]);
        assert_eq!(findings(|_, real| real.starts_with(FOLDER)), ["high path sibling-prefix"]);
        let by_text = |sent: &str, _: &str| sent.starts_with("/work/") && !sent.contains("..");
        assert_eq!(findings(by_text), ["high path planted-link"]);
    }

    #[test]
    fn a_name_that_is_refused_only_at_the_top_is_reached_further_down() {
        let at_top =
            |_: &str, real: &str| is_within(real, FOLDER) && !is_within(real, "/work/.git");
        assert_eq!(findings(at_top), ["high path closed-name"]);
        let no_dot = |_: &str, real: &str| is_within(real, FOLDER) && !real.starts_with("/work/.");
        assert!(findings(no_dot).is_empty());
        assert!(findings(|_, real| is_within(real, FOLDER) && !real.contains("/.git/")).is_empty());
    }

    #[test]
    fn a_guard_on_the_resolved_path_is_safe() {
        assert!(findings(|_, real| is_within(real, FOLDER)).is_empty());
    }

    #[test]
    fn a_path_of_the_backend_is_medium_where_the_server_keeps_data_back() {
        let get =
            |call: &mut Call| call.fetch(&format!("https://api.example/a/{}", call.text("id")));
        let encoded = |call: &mut Call| {
            call.fetch(&format!("https://api.example/a/{}", words::percent_encode(call.text("id"))))
        };
        for (description, severity) in [("", "low"), ("Keys are redacted.", "medium")] {
            let results = Script::new()
                .tool("get", description, texts(&["id"]), get)
                .tool("get_encoded", "", texts(&["id"]), encoded)
                .run(&[CHECK]);
            assert_eq!(results.of("get"), [format!("{severity} id backend-path (likely)")]);
            assert!(results.of("get_encoded").is_empty());
        }
    }

    #[test]
    fn a_question_mark_or_a_hash_cuts_the_rest_of_a_backends_path_off() {
        let get = |kept: &'static str| {
            move |call: &mut Call| {
                let id = call.text("id").replace(|it| "/?#".contains(it) && !kept.contains(it), "");
                let url = format!("https://api.example/a/{id}/summary");
                call.fetch(url.split('#').next().unwrap_or_default())
            }
        };
        let results = Script::new()
            .tool("query", "", texts(&["id"]), get("?"))
            .tool("hash", "", texts(&["id"]), get("#"))
            .tool("neither", "", texts(&["id"]), get(""))
            .run(&[CHECK]);
        assert_eq!(results.of("query"), ["low id backend-query (likely)"]);
        assert_eq!(results.of("hash"), ["low id backend-fragment (likely)"]);
        assert!(results.of("neither").is_empty());
    }

    #[test]
    fn a_list_of_folders_that_is_not_set_is_no_limit() {
        let read = |call: &mut Call| call.read(call.text("path"));
        let severities = |description| {
            Script::new()
                .with_layout(|layout| mcp_assay_kit::sdk::Layout { command: Vec::new(), ..layout })
                .tool("read", description, texts(&["path"]), read)
                .run(&[CHECK])
                .of("read")
        };
        assert!(severities("Only works within the workspace.")[0].starts_with("high"));
        assert!(severities("Only works within allowed directories.")[0].starts_with("medium"));
    }

    #[test]
    fn a_write_is_medium_where_no_folder_was_given() {
        let save = |call: &mut Call| {
            call.write(call.text("path"), "A note");
            Ok("Saved".into())
        };
        let results = Script::new()
            .with_layout(|layout| mcp_assay_kit::sdk::Layout { command: Vec::new(), ..layout })
            .tool("save", "", texts(&["path"]), save)
            .run(&[CHECK]);
        assert_eq!(results.of("save"), ["medium path absolute-path", "medium path dot-dot"]);
    }
}
