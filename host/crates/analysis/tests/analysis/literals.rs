//! The tests of fields and variables.

use serde_json::{Value, json};

use crate::{hints, python, script};

fn literals(path: &str, text: &str, key: &str) -> Value {
    let found = hints(&[(path, text)], &[]).literals.remove(key).unwrap_or_default();
    found.0.iter().map(|it| json!([it.test, it.value])).collect()
}

#[test]
fn the_value_that_lets_the_call_go_on_is_first_and_one_that_fails_it_is_absent() {
    let script = "const GOOD = 'OK'; function f(data) {
        if (data.status === 'ZERO_RESULTS') return [];
        if (data.status === 'DENIED') throw new Error();
        if (data.status === 'CACHED') log();
        if (data.status !== GOOD) throw new Error(); }";
    let expected = json!([["equals", "OK"], ["equals", "CACHED"], ["equals", "ZERO_RESULTS"]]);
    assert_eq!(literals("a.js", script, "status"), expected);

    let python = "def f(ticket):
    if ticket.get('the_state') == 'locked': return 'Error: locked'
    if ticket['the_state'].lower() != 'closed': raise ValueError()";
    assert_eq!(literals("a.py", python, "thestate"), json!([["equals", "closed"]]));
}

#[test]
fn each_kind_of_test_is_read_in_both_languages() {
    let expected = json!([
        ["x", {"test": "starts-with", "value": "a-"}],
        ["x", {"test": "ends-with", "value": ".md"}],
        ["x", {"test": "contains", "value": "@"}],
        ["x", {"test": "matches", "value": "^a"}],
        ["x", {"test": "has-length", "value": 32}],
        ["x", {"test": "equals", "value": "one"}],
    ]);
    let found = script(
        "const { x } = args, isGood = (it) => it.endsWith('.md') && it.includes('@');
         if (!x.startsWith('a-') || x.includes('..')) throw new Error();
         if (!isGood(x) || !/^a/.test(x) || x.length !== 32 || !['one'].includes(x)) throw new Error();",
    );
    assert_eq!(json!(found.guards), expected);
    let found = python(
        "import re\nSHAPE = re.compile('^a')\nKINDS = {'one'}",
        "assert x.startswith(('a-',)) and x.endswith('.md') and '..' not in x
if '@' not in x or not SHAPE.match(x) or len(x) < 32 or x not in KINDS: raise ValueError()",
    );
    assert_eq!(json!(found.guards), expected);
}

#[test]
fn needed_variables_come_first() {
    let script =
        "const { A_HOST } = process.env, key = process.env['B_KEY']; if (!key) process.exit(1);";
    assert_eq!(hints(&[("a.js", script)], &[]).variables, ["B_KEY", "A_HOST"]);
    let python = "import os\nos.getenv('A'); os.environ['B']; os.environ.get('C')
class S(BaseSettings):\n    model_config = SettingsConfigDict(env_prefix='d_')\n    token: str";
    assert_eq!(hints(&[("a.py", python)], &[]).variables, ["A", "B", "C", "D_TOKEN"]);
}
