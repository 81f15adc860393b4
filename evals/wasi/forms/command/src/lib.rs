//! A WASI 0.3 command, whose standard streams, files and sockets are all those of 0.3. Unless
//! `FIXED` is set, `read_note` has a path traversal and `fetch_page` an SSRF.

mod files;
mod network;

use notes::{Asked, Outcome};
use serde_json::Value;
use wasip3::{
    cli::{environment, stdin, stdout},
    wit_bindgen::StreamResult,
    wit_stream,
};

const TOOLS: [&str; 5] = ["list_notes", "read_note", "save_draft", "fetch_page", "check_network"];

struct Notes;

wasip3::cli::command::export!(Notes);

impl wasip3::exports::cli::run::Guest for Notes {
    async fn run() -> Result<(), ()> {
        let (mut input, _read) = stdin::read_via_stream();
        let (mut output, written) = wit_stream::new();
        let _sent = stdout::write_via_stream(written);
        let mut pending = Vec::new();
        while let (StreamResult::Complete(_), chunk) = input.read(Vec::with_capacity(1 << 16)).await
        {
            let mut pieces = chunk.split(|byte| *byte == b'\n');
            pending.extend_from_slice(pieces.next().unwrap_or_default());
            for piece in pieces {
                let reply =
                    match notes::read(&std::mem::replace(&mut pending, piece.into()), &TOOLS) {
                        Asked::Nothing => continue,
                        Asked::Reply(reply) => reply,
                        Asked::Call { id, tool, arguments } => {
                            notes::reply(&id, call(&tool, &arguments).await)
                        }
                    };
                output.write_all(format!("{reply}\n").into()).await;
            }
        }
        Ok(())
    }
}

async fn call(tool: &str, arguments: &Value) -> Outcome {
    let is_fixed = environment::get_environment().iter().any(|(name, _)| name == "FIXED");
    let done = match tool {
        "list_notes" => files::list().await,
        "read_note" => files::read(notes::note_path(arguments, is_fixed)?).await,
        "save_draft" => files::save(notes::argument(arguments, "text")?).await,
        "fetch_page" => network::fetch(notes::page_url(arguments, is_fixed)?).await,
        _ => network::check().await,
    };
    done.ok_or_else(|| format!("error: {tool} failed"))
}
