//! Source that is made to break the analysis.

use mcp_assay_types::payload::Unread;

use crate::{hints, scan, sinks, try_analyse};

#[test]
fn nesting_that_overflows_a_parser_costs_only_its_file() {
    let (deep, good) = ("[".repeat(4_000_000), "server.tool('t', (args) => eval(args.x));");
    let (hints, scan) = try_analyse(&[("a.js", &deep), ("b.js", good)], &["t x"]).unwrap();
    assert_eq!(sinks(&hints.tools["t"]), ["evaluator x"]);
    assert_eq!(
        (scan.unread[0].why, &scan.unread[0].paths[..]),
        (Unread::NotParsed, &["a.js".into()][..])
    );
    assert_eq!(scan.flows.len(), 1);

    let files = ["a.js", "b.js", "c.js", "d.js"].map(|path| (path, deep.as_str()));
    let error = try_analyse(&files, &[]).unwrap_err();
    assert!(error.to_string().contains("nested too deeply"), "{error}");
}

#[test]
fn what_is_too_deep_or_broken_to_be_read_is_named() {
    let deep = format!("{}eval(x){}", "[".repeat(200), "]".repeat(200));
    for file in [("a.js", &*deep), ("a.py", &deep), ("a.js", "function ("), ("a.py", "def ((:")] {
        assert_eq!(scan(&[file]).unread[0].why, Unread::NotParsed, "{file:?}");
    }
}

#[test]
fn deep_recursive_and_doubling_code_leaves_the_rest_readable() {
    let deep = format!("{}1{}", "[".repeat(2_000), "]".repeat(2_000));
    let doubling = String::from_iter((1..60).map(|n| {
        let before = n - 1;
        format!("function f{n}(a) {{ f{before}(a); f{before}(a); }} const s{n} = z.object({{ a: s{before}, b: s{before} }}), t{n} = t{before} + t{before};")
    }));
    let text = format!(
        "{deep}; const t0 = 'a'; {doubling} const loop = {{}}; loop.loop = loop; function again(a) {{ again([a, a]); }}
         server.tool('t', (args) => {{ f59(args); again(args); fetch(loop); eval(args.x); }});"
    );
    let (hints, scan) = try_analyse(&[("a.js", &text)], &["t x"]).unwrap();
    assert_eq!(sinks(&hints.tools["t"]), ["evaluator x"]);
    assert!(scan.flows.iter().any(|flow| flow.is_suspect()));
}

#[test]
fn a_broken_file_hides_no_other() {
    let good = "@mcp.tool()\ndef t(x): eval(x)";
    let found = hints(&[("a.js", "function ("), ("b.py", "def ((:\n"), ("c.py", good)], &["t x"]);
    assert_eq!(sinks(&found.tools["t"]), ["evaluator x"]);
}
