//! Each way to register a tool, with a second tool whose sink must not be mixed in.

use serde_json::json;

use crate::{hints, python, script, sinks};

const SCRIPTS: &[&str] = &[
    "server.tool('run_it', 'Runs', {}, async ({ cmd }) => go(cmd));
     server.registerTool('read_it', {}, wrap((args) => read(args.file)));
     function wrap(f) { return async (...all) => { try { return await f(...all); } catch {} }; }",
    "for (const tool of [{ name: 'run_it', execute: (a) => go(a.cmd) }, { name: 'read_it', execute: (a) => read(a.file) }])
       server.addTool(tool);",
    "server.setRequestHandler(CallToolRequestSchema, async (request) => {
       const { name, arguments: args } = request.params;
       switch (name) { case 'run_it': return go(args.cmd); case 'read_it': { return read(args.file); } }
     });",
    "const N = { A: 'run_it', B: 'read_it' };
     s.on('line', (e) => { const m = JSON.parse(e); answer(m); });
     function answer(m) { if (m.params.name === N.A) go(m.params.arguments.cmd); else if (N.B == m.params.name) read(m.params.arguments.file); }",
    "const table = { run_it: (a) => go(a.cmd), read_it: (a) => read(a.file) };",
    "class Base { constructor(tool) { this.tool = tool; } }
     class A extends Base { constructor() { super({ name: 'run_it' }); } process(a) { return this.start(a.cmd); } start(c) { go(c); } }
     class B { name = 'read_it'; async execute({ file: f }) { read(f); } }
     register(new A());",
];

const PYTHON: &[&str] = &[
    "@mcp.tool()\nasync def run_it(ctx, cmd): go(cmd)\n@mcp.tool(name='read_it')\ndef other(file): read(file)",
    "def a(cmd): go(cmd)\ndef read_it(file): read(file)\nmcp.tool(name='run_it')(a)\nmcp.add_tool(read_it)",
    "from enum import Enum
class Names(str, Enum):
    A = 'run_it'
    B = 'read_it'
def serve():
    @server.call_tool()
    async def call(name, arguments):
        match name:
            case Names.A: go(arguments['cmd'])
            case Names.B: read(arguments.get('file'))",
    "class Handler:
    def __init__(self, name): self.name = name
class A(Handler):
    def __init__(self): super().__init__('run_it')
    def run_tool(self, args): go(args['cmd'])
class B(Handler):
    def __init__(self): super().__init__('read_it')
    def run_tool(self, args): read(args['file'])",
];

fn assert_found(files: &[(&str, &str)], line: u32) {
    let found = hints(files, &["run_it cmd", "read_it file"]).tools;
    let both =
        Vec::from_iter(["run_it", "read_it"].iter().flat_map(|it| found.get(*it)).map(sinks));
    assert_eq!(both, [["shell cmd"], ["path file"]], "{}", files[0].1);
    let sink = &found["run_it"].sinks[0];
    assert_eq!((sink.file.as_str(), sink.line), (files[1].0, line));
}

#[test]
fn a_script_handler_is_found_however_it_is_registered() {
    let library = "const { exec } = require('node:child_process'), fs = require('fs/promises');
        exports.go = (text) => require('util').promisify(exec)(`ls ${text}`);
        module.exports.read = (name) => fs.readFile(require('path').join('/data', name));";
    for server in SCRIPTS {
        let server = format!("import {{ go, read }} from './lib/index.js';\n{server}");
        assert_found(&[("server.mjs", &server), ("lib/index.js", library)], 2);
    }
}

#[test]
fn a_python_handler_is_found_however_it_is_registered() {
    let library = "import subprocess as sp\nfrom pathlib import Path
def go(text): sp.run(f'ls {text}', shell=True)
def read(name): return (Path('/data') / name).read_text()";
    for server in PYTHON {
        let server = format!("from .lib import go, read\n{server}");
        assert_found(&[("app/server.py", &server), ("app/lib.py", library)], 3);
    }
}

#[test]
fn a_minified_bundle_is_read() {
    let bundle = r#"var a=(e,n)=>e,q=a(require("child_process"),1);function z(e){return(0,q.execSync)("ls "+e)}s.tool("t",{},async({x:e})=>!e.startsWith("id-")?{isError:!0}:z(e));"#;
    let source = &hints(&[("cli.js", bundle)], &["t x"]).tools["t"];
    assert_eq!(sinks(source), ["shell x"]);
    assert_eq!(json!(source.guards), json!([["x", {"test": "starts-with", "value": "id-"}]]));
}

#[test]
fn only_what_input_reaches_is_a_sink() {
    let source = script(
        "const cp = require('child_process'); cp.exec('ls'); cp.exec(`sleep ${Number(args.x)}`);
         cp.execFile('git', ['log', args.x]); db.query('SELECT $1', [args.x]);
         await fetch(`https://api.example/${args.x}`); eval(args.hidden);",
    );
    assert_eq!(sinks(&source), ["argument x", "request x", "evaluator hidden"]);
    assert_eq!(source.parameters, ["hidden", "x"]);
    let source = python("import httpx", "httpx.get(x)\ncursor.execute('SELECT %s' % x)");
    assert_eq!(sinks(&source), ["host x", "request x", "sql x"]);
}

#[test]
fn a_dispatcher_has_inner_tools() {
    let inner = |source: mcp_assay_types::payload::ToolSource| {
        json!(Vec::from_iter(source.inner_tools.iter().map(|it| json!([
            it.selector,
            it.name,
            it.schema
        ]))))
    };
    let by_switch = script(
        "switch (args.action) { case 'get': return get(args.data.id); case 'list': return list(); default: throw new Error(); }
         if (args.format === 'a') one(args.x); else if (args.format === 'b') other();",
    );
    let schema = json!({"type": "object", "properties": {"id": {}}});
    assert_eq!(inner(by_switch), json!([["action", "get", schema], ["action", "list", null]]));

    let by_list = script(
        "const all = [{ name: 'a', schema: z.object({ n: z.number() }), run() {} }, { name: 'b', run() {} }];
         all.find((it) => it.name === args.tool).run(args.x);",
    );
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]});
    assert_eq!(inner(by_list), json!([["tool", "a", schema], ["tool", "b", null]]));
}
