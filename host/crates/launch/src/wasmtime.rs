//! Commands that start a Wasm file: `FILE.wasm ARGS...` and `wasmtime [OPTIONS] FILE.wasm ARGS...`.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use crate::{MountArg, command::program_name};

#[derive(Debug, Default)]
pub struct WasmCommand {
    pub module: PathBuf,
    pub args: Vec<String>,
    /// From `--dir`.
    pub mounts: Vec<MountArg>,
    /// From `--env NAME=VALUE`. A variable that is passed by name alone is left out.
    pub env: Vec<(String, String)>,
}

/// `None` for any other command. Other options of wasmtime are dropped, since our engine runs it.
pub fn wasm_command(words: &[String]) -> Result<Option<WasmCommand>> {
    let module = words.iter().position(|word| word.ends_with(".wasm"));
    let Some(at) = module.filter(|at| *at == 0 || program_name(&words[0]) == "wasmtime") else {
        return Ok(None);
    };
    let (module, args) = (PathBuf::from(&words[at]), words[at + 1..].to_vec());
    let mut command = WasmCommand { module, args, ..WasmCommand::default() };
    let mut flags = words[..at].iter().map(String::as_str);
    while let Some(word) = flags.next() {
        let (flag, attached) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        let mut value = || attached.or_else(|| flags.next()).unwrap_or_default();
        match flag {
            "--dir" => {
                let mount = format!("{}:rw", value()).parse();
                command.mounts.push(mount.map_err(|why| anyhow!("its --dir is unusable: {why}"))?);
            }
            "--env" => {
                command.env.extend(value().split_once('=').map(|(a, b)| (a.into(), b.into())));
            }
            _ => {}
        }
    }
    Ok(Some(command))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<WasmCommand> {
        wasm_command(&shell_words::split(line).unwrap()).unwrap()
    }

    #[test]
    fn only_the_options_before_the_module_are_wasmtimes() {
        let command = parse("wasmtime run --dir=a::/b --env A=1 --env B s.wasm --dir c").unwrap();
        assert_eq!((command.module, command.args.join(" ")), ("s.wasm".into(), "--dir c".into()));
        assert_eq!(command.env, [("A".into(), "1".into())]);
        let [mount] = &command.mounts[..] else { panic!("{:?}", command.mounts) };
        assert_eq!((mount.guest.as_deref(), mount.writable), (Some("/b"), true));
        assert!(parse("s.wasm").is_some() && parse("node host.js s.wasm").is_none());
    }
}
