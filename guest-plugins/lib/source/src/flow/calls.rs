//! What well-known calls do with their arguments.

use super::Sink;
use crate::code::{Call, Code, mentions};

/// What becomes of an argument in a call's result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// The result is a number, a truth or a digest.
    Erases,
    /// The call checks or escapes it.
    Checks,
    /// The result holds it as it was.
    Keeps,
    /// The result is a longer string with it inside.
    Splices,
    Unknown,
}

pub fn effect(name: &str) -> Effect {
    match name {
        "Number" | "parseInt" | "parseFloat" | "Boolean" | "int" | "float" | "bool" | "len"
        | "round" | "floor" | "ceil" | "min" | "max" | "hash" | "md5" | "sha256" | "update"
        | "get" | "isinstance" | "UUID" | "keys" => Effect::Erases,
        "basename" | "encodeURIComponent" | "test" | "match" | "fullmatch" | "startsWith"
        | "startswith" | "is_relative_to" | "relative_to" | "relative" | "commonpath"
        | "includes" | "has" | "isalnum" | "isdigit" | "isidentifier" | "secure_filename"
        | "literal_eval" => Effect::Checks,
        "stringify" | "dumps" | "String" | "str" | "repr" | "dict" | "inspect" | "entries"
        | "items" | "copy" | "text" | "read" | "decode" | "toString" | "slice" | "substring"
        | "trim" | "strip" | "TextContent" | "pformat" => Effect::Keeps,
        "join" | "format" | "concat" => Effect::Splices,
        _ if name.len() >= 5 && is_check(name) => Effect::Checks,
        _ => Effect::Unknown,
    }
}

/// A check of the arguments' types leaves their text as it is.
fn is_check(name: &str) -> bool {
    const CHECKS: [&str; 12] = [
        "valid", "sanit", "safe", "allow", "escape", "quote", "assert", "verify", "within",
        "inside", "confine", "check",
    ];
    mentions(name, &CHECKS)
        && !mentions(
            name,
            &[
                "args",
                "argum",
                "param",
                "schema",
                "model",
                "parse",
                "unsafe",
                "unquote",
                "unescape",
                "check_output",
                "check_call",
                "checkout",
            ],
        )
}

/// The sink that a call's first argument is. `starts_programs` says that the file imports a way to.
pub fn sink(code: &Code, call: &Call, starts_programs: bool) -> Option<Sink> {
    if code.python { python_sink(code, call) } else { script_sink(code, call, starts_programs) }
}

fn script_sink(code: &Code, call: &Call, starts_programs: bool) -> Option<Sink> {
    let Call { name, receiver, is_method, .. } = *call;
    let on = |stems: &[&str]| !is_method || mentions(receiver, stems);
    let imported = || {
        starts_programs
            && (on(&["child", "cp", "shell", "proc"])
                || code
                    .string(call.at.wrapping_sub(3))
                    .is_some_and(|module| module.ends_with("child_process")))
    };
    Some(match name.strip_suffix("Sync").unwrap_or(name) {
        "exec" | "execAsync" | "execPromise" | "execaCommand" if imported() => Sink::Shell,
        "spawn" | "execFile" | "execFileAsync" | "execa" if imported() => program_sink(code, call),
        "eval" | "Function" if !is_method => Sink::Evaluator,
        "runInContext" | "runInNewContext" | "runInThisContext" => Sink::Evaluator,
        "readFile" | "writeFile" | "appendFile" | "createReadStream" | "createWriteStream"
        | "readdir" | "unlink" | "rm" | "rmdir" | "copyFile" | "rename"
            if on(&["fs", "promises"]) =>
        {
            Sink::Path
        }
        "fetch" | "got" | "axios" if !is_method => Sink::Url,
        "get" | "request" if matches!(receiver, "axios" | "got" | "http" | "https") => Sink::Url,
        "query" | "prepare" | "execute" | "exec" | "all" | "raw"
            if is_method && mentions(receiver, &["db", "client", "pool", "conn", "database"]) =>
        {
            Sink::Query
        }
        _ => return None,
    })
}

fn python_sink(code: &Code, call: &Call) -> Option<Sink> {
    Some(match (call.receiver, call.name) {
        ("os", "system" | "popen")
        | (_, "getoutput" | "getstatusoutput" | "create_subprocess_shell") => Sink::Shell,
        ("subprocess" | "sp", "run" | "call")
        | (_, "Popen" | "check_output" | "check_call" | "create_subprocess_exec") => {
            program_sink(code, call)
        }
        (_, "eval" | "exec") if !call.is_method => Sink::Evaluator,
        ("" | "aiofiles" | "io" | "codecs", "open")
        | ("os", "remove" | "unlink" | "listdir" | "rename" | "scandir")
        | ("shutil", "rmtree" | "copy" | "copyfile" | "move")
        | (_, "read_text" | "read_bytes" | "write_text" | "write_bytes" | "unlink" | "iterdir") => {
            Sink::Path
        }
        ("requests" | "httpx" | "client" | "session", "get") | (_, "urlopen") => Sink::Url,
        (_, "execute" | "executescript" | "executemany") if call.is_method => Sink::Query,
        _ => return None,
    })
}

/// A program gets a shell by an option, or is one.
fn program_sink(code: &Code, call: &Call) -> Sink {
    let inside = || (call.open..code.partner(call.open)).take(200);
    let by_option =
        inside().any(|at| matches!(code.name(at), "true" | "True") && code.label(at) == "shell");
    let is_shell = |at| {
        code.string(at)
            .is_some_and(|name| matches!(name.rsplit('/').next(), Some("sh" | "bash" | "zsh")))
    };
    let by_name =
        inside().take(3).any(is_shell) && inside().any(|at| code.string(at) == Some("-c"));
    if by_option || by_name { Sink::Shell } else { Sink::Arguments }
}

/// Whether the call hands a handler to an MCP framework.
pub fn registers(name: &str) -> bool {
    matches!(
        name,
        "tool"
            | "registerTool"
            | "addTool"
            | "add_tool"
            | "defineTool"
            | "resource"
            | "registerResource"
            | "prompt"
            | "registerPrompt"
    )
}

/// Whether a member of this name, beside a `name`, is a tool's handler.
pub fn handles(name: &str) -> bool {
    matches!(name, "handler" | "handle" | "execute" | "run" | "invoke" | "callback" | "call")
}
