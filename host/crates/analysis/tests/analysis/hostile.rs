//! Source that is made to break the analysis.

use crate::{hints, sinks, try_hints};

#[test]
fn nesting_that_overflows_a_parser_is_an_error_and_not_a_crash() {
    let error = try_hints(&[("a.js", &"[".repeat(4_000_000))], &["t"]).unwrap_err();
    assert!(error.to_string().contains("nested too deeply"), "{error}");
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
    assert_eq!(sinks(&hints(&[("a.js", &text)], &["t x"]).tools["t"]), ["evaluator x"]);
}

#[test]
fn a_broken_file_hides_no_other() {
    let good = "@mcp.tool()\ndef t(x): eval(x)";
    let found = hints(&[("a.js", "function ("), ("b.py", "def ((:\n"), ("c.py", good)], &["t x"]);
    assert_eq!(sinks(&found.tools["t"]), ["evaluator x"]);
}
