//! Lists the committed components in `builtin/`, for the crate to embed.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=builtin");
    let mut names = Vec::new();
    for entry in fs::read_dir("builtin")? {
        let file = entry?.file_name();
        names.extend(file.to_str().and_then(|file| file.strip_suffix(".wasm")).map(String::from));
    }
    names.sort();
    let rows = names.iter().map(|name| {
        let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/builtin/{name}.wasm")"#);
        format!("({name:?}, include_bytes!({path})),")
    });
    let out_dir = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&out_dir).join("builtin.rs"), format!("&[{}]", rows.collect::<String>()))
}
