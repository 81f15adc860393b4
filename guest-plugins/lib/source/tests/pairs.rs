//! Each flawed sample must be found, on its line, and its safe twin must not.

use source_scan::{Results, Scan};

const KEY: &str = "u7Kd02LmQz9TxW4bN8vRc1YhJ5sGe3Pf6aZo";

fn scan(name: &str, text: &str) -> Results {
    let mut scan = Scan::default();
    scan.add(name, text);
    scan.finish()
}

fn samples() -> impl Iterator<Item = (&'static str, &'static str, String)> {
    include_str!("pairs.txt").split("\n=== ").skip(1).map(|sample| {
        let (heading, text) = sample.split_once('\n').unwrap();
        let (name, expected) = heading.split_once(' ').unwrap_or((heading, ""));
        (name, expected, text.replace("@KEY@", KEY))
    })
}

fn summary(results: &Results) -> String {
    let matches = results.matches.iter().map(|it| format!("{:?}:{}", it.pattern, it.place.line));
    let flows = results.flows.iter().filter(|flow| flow.is_suspect()).map(|flow| {
        let tool = flow.tool.as_ref().map(|tool| format!(":{tool}")).unwrap_or_default();
        format!("{:?}:{}{tool}", flow.sink, flow.place.line)
    });
    matches.chain(flows).collect::<Vec<_>>().join(" ")
}

#[test]
fn flaws_are_found_and_twins_are_not() {
    let mut wrong = Vec::new();
    for (name, expected, text) in samples() {
        for text in [text.replace('\n', "\r\n"), text] {
            let found = summary(&scan(name, &text));
            wrong.extend(
                (found != expected).then(|| format!("{name}: `{found}`, not `{expected}`")),
            );
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_excerpt_holds_a_secret() {
    for (name, _, text) in samples() {
        assert!(!format!("{:?}", scan(name, &text)).contains(KEY), "{name}");
    }
}

#[test]
fn code_that_is_cut_anywhere_gives_lines_that_exist() {
    for (name, _, text) in samples() {
        let text = text.replace("e ", "é ");
        for (cut, _) in text.char_indices() {
            for part in [&text[..cut], &text[cut..]] {
                let last = part.matches('\n').count() as u32 + 1;
                assert!(
                    scan(name, part).flows.iter().all(|flow| flow.place.line <= last),
                    "{part}"
                );
            }
        }
    }
}

#[test]
fn deep_nesting_hides_nothing_that_comes_before() {
    for filler in ["f(\n", "`${\n", "x => \n", "a = [\n", "/[\n", "{ a(b) {\n"] {
        let text = format!("tool('a', (x) => eval(x));\n{}", filler.repeat(20_000));
        assert_eq!(summary(&scan("deep.js", &text)), "Evaluator:1:a", "{filler}");
    }
}

#[test]
fn descriptions_are_joined_and_unescaped() {
    let script = r#"server.tool("add", "Adds two numbers, " + 'quietly\u200b\udb40\udc41', {});"#;
    let python = "@mcp.tool()\ndef add(a: int) -> int:\n    '''Adds two numbers, quietly\\u200b\\U000e0041'''\n";
    for (name, text) in [("a.js", script), ("a.py", python)] {
        let [found] = &scan(name, text).descriptions[..] else { panic!("{name}") };
        assert_eq!(found.text, "Adds two numbers, quietly\u{200b}\u{e0041}");
        assert_eq!(found.tool.as_deref(), Some("add"));
    }
}
