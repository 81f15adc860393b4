//! Serves the notes in the folder that its argument names. `read_note` has a path traversal,
//! unless `FIXED` is set.

mod stdio;

use std::{env, error::Error, fs, path::PathBuf};

use rmcp::{
    ServerHandler, ServiceExt,
    handler::server::wrapper::Parameters,
    model::{ServerCapabilities, ServerConfig},
    schemars, tool, tool_handler, tool_router,
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Note {
    /// The note's path in the notes folder.
    path: String,
}

#[derive(Clone)]
struct Notes {
    folder: PathBuf,
    is_fixed: bool,
}

#[tool_router]
impl Notes {
    #[tool(description = "Lists the notes")]
    fn list_notes(&self) -> Result<String, String> {
        let entries = fs::read_dir(&self.folder).map_err(|_| "cannot list the notes")?;
        Ok(entries.flatten().map(|entry| format!("{}\n", entry.file_name().display())).collect())
    }

    #[tool(description = "Reads a note. Only files inside the notes folder can be read.")]
    fn read_note(&self, Parameters(note): Parameters<Note>) -> Result<String, String> {
        let path = fs::canonicalize(self.folder.join(note.path)).map_err(|_| "no such note")?;
        // The flaw: as text, `/notes-private` also starts with `/notes`.
        let is_inside = match self.is_fixed {
            true => path.starts_with(&self.folder),
            false => path.to_string_lossy().starts_with(&*self.folder.to_string_lossy()),
        };
        if !is_inside {
            return Err("access denied: that path leaves the notes folder".into());
        }
        fs::read_to_string(path).map_err(|_| "no such note".into())
    }
}

#[tool_handler]
impl ServerHandler for Notes {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = fs::canonicalize(env::args().nth(1).ok_or("usage: rmcp-notes FOLDER")?)?;
    let notes = Notes { folder, is_fixed: env::var_os("FIXED").is_some() };
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().on_thread_park(stdio::wait_for_input).build()?.block_on(async {
        notes.serve((stdio::Stdin, stdio::Stdout)).await?.waiting().await?;
        Ok(())
    })
}
