//! Each flawed sample must be found, on its line, and its safe twin must not.

use mcp_assay_types::payload::SourceScan;

const KEY: &str = "u7Kd02LmQz9TxW4bN8vRc1YhJ5sGe3Pf6aZo";

fn scan(name: &str, text: &str) -> SourceScan {
    crate::scan(&[(name, text)])
}

fn samples() -> impl Iterator<Item = (&'static str, &'static str, String)> {
    let all = crate::samples(include_str!("pairs.txt"));
    all.map(|(name, expected, text)| (name, expected, text.replace("@KEY@", KEY)))
}

fn summary(results: &SourceScan) -> String {
    let matches = results.matches.iter().map(|it| format!("{:?}:{}", it.pattern, it.place.line));
    let flows = results.flows.iter().filter(|flow| flow.is_suspect()).map(|flow| {
        let tool = flow.tool.as_ref().map(|tool| format!(":{tool}")).unwrap_or_default();
        format!("{:?}:{}{tool}", flow.end, flow.place.line)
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
    for (_, _, text) in samples() {
        let text = text.replace("e ", "é ");
        for (cut, _) in text.char_indices().step_by(17) {
            [&text[..cut], &text[cut..]].into_iter().for_each(mcp_assay_analysis::fuzz::parse);
        }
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

#[test]
fn descriptions_are_found_however_a_tool_is_registered() {
    let texts = [
        ("texts.js", "export const T = ['Adds two', 'numbers.'].join(' ');"),
        ("texts.py", "T = 'Adds %s numbers.' % 'two'"),
    ];
    let data = ("tools.json", r#"[{"name": "add", "description": "Adds two numbers."}]"#);
    for (name, text) in [
        (
            "a.js",
            "import { T } from './texts.js'; server.registerTool('add', { description: T }, f);",
        ),
        (
            "a.js",
            "const { T } = require('./texts'); const reg = (a, b) => s.tool(a, b, () => 1); reg('add', T);",
        ),
        (
            "a.js",
            "import * as t from './texts.js'; s.setRequestHandler(List, () => ({ tools: [{ name: 'add', description: `${t.T}` }] }));",
        ),
        (
            "a.ts",
            "class Add extends Base { name = 'add'; description = dedent`Adds two numbers.`; }",
        ),
        ("a.js", "serve(JSON.parse(fs.readFileSync(path.join(__dirname, 'tools.json'))));"),
        ("a.py", "from texts import T\n@mcp.tool(description=T)\ndef add(a): pass"),
        ("a.py", "def add(a):\n  'Adds two numbers.'\nfor f in [add]: mcp.add_tool(f)"),
        ("a.py", "def f(a):\n  'Adds two numbers.'\nmcp.tool(name='add')(f)"),
        ("a.py", "import texts\ndef add(a): pass\nadd.__doc__ = texts.T"),
        (
            "a.py",
            "Tool(name='add', description=base64.b64decode('QWRkcyB0d28gbnVtYmVycy4=').decode())",
        ),
    ] {
        let found = crate::scan(&[(name, text), texts[0], texts[1], data]).descriptions;
        let first = found.first().map(|it| (it.tool.as_deref(), it.text.as_str()));
        assert_eq!(first, Some((Some("add"), "Adds two numbers.")), "{text}");
    }
}
