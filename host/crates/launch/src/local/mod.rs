//! Servers that are on this machine already: scripts, modules and binaries.

pub mod node;
pub mod project;
pub mod python;
pub mod runtime;
pub mod shims;
pub mod wrapper;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::{
    arguments,
    command::{SHELLS, is_shell, program_name},
    layout::Layout,
    paths,
};

const INTERPRETERS: [&str; 7] = ["node", "nodejs", "bun", "deno", "ruby", "perl", "php"];

/// Shows the program and what it needs, and returns its command line inside the sandbox.
pub fn start(layout: &mut Layout, words: &[String]) -> Result<Vec<String>> {
    let (word, args) = (&words[0], &words[1..]);
    // An interpreter for macOS or Windows cannot run in a container, so the image's takes its place.
    let is_foreign = !cfg!(target_os = "linux") && is_interpreter(program_name(word));
    let word = if is_foreign && layout.has(word) { program_name(word) } else { word.as_str() };
    if layout.image
        && !(paths::has_folder(word) && layout.locate(word)?.is_some_and(|p| !paths::is_system(&p)))
    {
        let args = pass_arguments(layout, args, is_interpreter(program_name(word)))?;
        return Ok([vec![word.to_owned()], args].concat());
    }
    let program = runtime::find(layout, word)?;
    start_program(layout, &program, args)
}

pub fn start_program(layout: &mut Layout, program: &Path, args: &[String]) -> Result<Vec<String>> {
    runtime::ensure_own(layout, program)?;
    let Some(mut interpreter) = shebang(program).or_else(|| implied_interpreter(program)) else {
        return start_binary(layout, program, args);
    };
    let found = match python::environment_of(program) {
        Some(environment) if interpreter[0].contains("python") => {
            layout.ensure_no_link_out(&environment.join("bin/python"))?;
            environment.join("bin/python")
        }
        _ if layout.image => PathBuf::from(program_name(&interpreter[0])),
        _ => runtime::find_for(layout, program, &interpreter[0])?,
    };
    interpreter[0] = if found.is_absolute() {
        runtime::show(layout, &found)
    } else {
        found.display().to_string()
    };
    let script = paths::real(program);
    let installed = python::show_command(layout, &found, &script)?;
    if !installed {
        project::show(layout, &script, true);
    }
    if is_shell(&interpreter[0]) {
        wrapper::show_named_by(layout, &script)?;
        runtime::show_usual(layout)?;
    }
    interpreter.push(paths::guest(&script));
    interpreter.extend(pass_arguments(layout, args, false)?);
    python::note_dependencies(layout, &found);
    Ok(interpreter)
}

fn start_binary(layout: &mut Layout, program: &Path, args: &[String]) -> Result<Vec<String>> {
    let name = program_name(paths::name(program));
    let mut argv = vec![runtime::show(layout, program)];
    if SHELLS.contains(&name) {
        runtime::show_usual(layout)?;
    }
    let interprets = is_interpreter(name);
    if interprets {
        python::show_search_path(layout, program)?;
    }
    argv.extend(pass_arguments(layout, args, interprets)?);
    if let Some(module) = python::module_of(args).filter(|_| name.starts_with("python")) {
        python::describe_module(layout, program, module);
    }
    python::note_dependencies(layout, program);
    Ok(argv)
}

fn is_interpreter(name: &str) -> bool {
    let is_version = |rest: &str| ["", "w"].contains(&rest) || rest.starts_with(char::is_numeric);
    name.strip_prefix("python").is_some_and(is_version)
        || INTERPRETERS.contains(&name)
        || SHELLS.contains(&name)
}

/// Tells the server's code from its data. After an interpreter the first path is code; otherwise
/// only a source file that is no option's value is, as in `tsx server.ts`.
pub fn pass_arguments(
    layout: &mut Layout,
    args: &[String],
    interprets: bool,
) -> Result<Vec<String>> {
    let mut passed = args.to_vec();
    let mut data_from = 0;
    for (at, argument) in args.iter().enumerate() {
        let previous = at.checked_sub(1).map_or("", |before| args[before].as_str());
        if interprets && ["-m", "-c", "-e", "--eval"].contains(&previous) {
            show_inline(layout, previous, argument)?;
            data_from = at + 1;
            break;
        }
        // `server.py:app` names an object in the file.
        let text = argument
            .split_once(".py:")
            .map_or(&**argument, |(stem, _)| &argument[..stem.len() + 3]);
        let is_source = paths::has_extension(Path::new(text), &project::SOURCE);
        let is_operand = !argument.starts_with('-') && !takes_value(previous, interprets);
        let found = match layout.locate(text)? {
            None if interprets => layout.locate(&format!("{text}.js"))?,
            found => found,
        };
        match found {
            Some(path) if is_operand && (interprets || is_source && path.is_file()) => {
                let script = paths::real(&path);
                project::show(layout, &script, true);
                if paths::has_extension(&script, &["sh"]) {
                    wrapper::show_named_by(layout, &script)?;
                }
                if script != paths::absolute(&layout.start, text) || paths::is_windows_only(text) {
                    passed[at] = paths::guest(&script) + &argument[text.len()..];
                }
                let before = arguments::grant(layout, &args[..at])?;
                passed.splice(..at, before);
                data_from = at + 1;
                break;
            }
            None if is_operand
                && interprets
                && is_source
                && !layout.image
                && !text.contains("://")
                && !layout.is_mounted(&paths::absolute(&layout.start, text)) =>
            {
                bail!(
                    "there is no file {text} in {}; check the path, or build the server first",
                    layout.start.display()
                )
            }
            _ => {}
        }
    }
    let data = arguments::grant(layout, &args[data_from..])?;
    passed.splice(data_from.., data);
    Ok(passed)
}

fn takes_value(option: &str, interprets: bool) -> bool {
    const OF_INTERPRETERS: [&str; 8] =
        ["-r", "--require", "--import", "--loader", "--env-file", "--config", "-W", "-X"];
    match interprets {
        true => OF_INTERPRETERS.contains(&option),
        false => option.starts_with('-') && !option.contains('='),
    }
}

/// Shows what a module name or a piece of code on the command line refers to.
fn show_inline(layout: &mut Layout, option: &str, text: &str) -> Result<()> {
    if option == "-m" {
        let file = python::module_file(&layout.start, text).unwrap_or_default();
        if let Some(file) = layout.locate(&file)? {
            project::show_module(layout, &file);
        }
        return Ok(());
    }
    wrapper::show_named(layout, text, None)?;
    let words = text.split(|c: char| c.is_whitespace() || "'\"();&|".contains(c));
    for word in words.filter(|word| paths::has_extension(Path::new(word), &project::SOURCE)) {
        if let Some(script) = layout.locate(word)? {
            project::show(layout, &paths::real(&script), true);
        }
    }
    Ok(())
}

/// The interpreter that a script names, with its options.
pub fn shebang(script: &Path) -> Option<Vec<String>> {
    let head = paths::head(script, 1024)?;
    let mut lines = head.strip_prefix("#!")?.lines();
    let mut words: Vec<String> = lines.next()?.split_whitespace().map(Into::into).collect();
    // Python installers write this where the interpreter's path is long or has a space.
    if let Some(line) = lines.next().and_then(|line| line.strip_prefix("'''exec' ")) {
        let named = shell_words::split(line).ok()?.into_iter().next()?;
        return Some(vec![if named.contains('$') { "python3".into() } else { named }]);
    }
    if program_name(words.first()?) == "env" {
        words = words
            .into_iter()
            .skip(1)
            .skip_while(|word| word.starts_with('-') || word.contains('='))
            .collect();
    }
    Some(words).filter(|words| !words.is_empty())
}

fn implied_interpreter(script: &Path) -> Option<Vec<String>> {
    let name = match script.extension()?.to_str()? {
        "js" | "mjs" | "cjs" => "node",
        "py" => "python3",
        "sh" => "sh",
        _ => return None,
    };
    Some(vec![name.into()])
}
