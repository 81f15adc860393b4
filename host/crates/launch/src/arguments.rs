//! Finds the paths among a server's arguments, and gives it private copies of them.

use std::path::Path;

use anyhow::Result;
use mcp_assay_sandbox::WorldSpec;

use crate::{
    LaunchOptions,
    layout::Layout,
    paths::{self, is_provided},
};

/// Returns the arguments as the server must get them.
pub fn grant(layout: &mut Layout, args: &[String]) -> Result<Vec<String>> {
    args.iter().map(|argument| grant_argument(layout, argument)).collect()
}

/// A notice for each variable that names a file which the server does not get.
pub fn unseen_files(request: &LaunchOptions, world: &WorldSpec) -> Vec<String> {
    let is_unseen = |path: &Path| {
        let is_shared = world.shares.iter().any(|share| path.starts_with(&share.host));
        path.is_absolute() && path.is_file() && !is_provided(path) && !is_shared
    };
    let unseen =
        request.env.iter().filter(|(_, value)| value.iter().any(|it| is_unseen(Path::new(it))));
    Vec::from_iter(unseen.map(|(name, _)| {
        format!(
            "{name} names a file that the server cannot see. Show the file with --mount, and pass \
             the variable with --env-plain."
        )
    }))
}

fn grant_argument(layout: &mut Layout, argument: &str) -> Result<String> {
    let (option, value) = match argument.split_once('=') {
        Some((name, value)) if !layout.has(argument) && !name.contains(['/', ' ']) => {
            (&argument[..=name.len()], value)
        }
        _ if argument.starts_with('-') => return Ok(argument.into()),
        _ => ("", argument),
    };
    let (scheme, value) = split_scheme(value);
    if value.contains("://") {
        return Ok(argument.into());
    }
    let is_list = |separator: &char| {
        // On Windows a colon follows a drive's letter.
        (cfg!(unix) || *separator != ':')
            && !layout.has(value)
            && value.contains(*separator)
            && value.split(*separator).any(|part| paths::has_folder(part) && layout.has(part))
    };
    let value = match [',', ':', ';'].into_iter().find(is_list) {
        Some(separator) => {
            let parts = value.split(separator).map(|part| grant_path(layout, part));
            parts.collect::<Result<Vec<_>>>()?.join(&separator.to_string())
        }
        None => grant_path(layout, value)?,
    };
    Ok(format!("{option}{scheme}{value}"))
}

/// Takes off the start of a URL that names a file.
fn split_scheme(value: &str) -> (&str, &str) {
    let length = match value.split_once(":///") {
        Some(("file", _)) => "file://".len(),
        Some((scheme, _)) if scheme.contains(['/', ':']) => 0,
        // In a database URL the third slash only ends the empty host name.
        Some((scheme, _)) if scheme.starts_with("sqlite") || scheme == "duckdb" => {
            let is_absolute = Path::new(&value[scheme.len() + 3..]).is_file()
                && !value[scheme.len() + 4..].starts_with('/');
            scheme.len() + if is_absolute { 3 } else { 4 }
        }
        _ => 0,
    };
    value.split_at(length)
}

fn grant_path(layout: &mut Layout, text: &str) -> Result<String> {
    let named = paths::absolute(&layout.start, text);
    let found = layout.locate(text)?;
    let looks_like_path = ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start))
        || Path::new(text).has_root();
    let path = match found {
        _ if text.is_empty() => return Ok(String::new()),
        _ if looks_like_path && layout.is_mounted(&named) => named.clone(),
        Some(path) if is_provided(&path) => return Ok(text.into()),
        Some(path) if path.is_dir() || path.is_file() => {
            layout.grant(&path)?;
            path
        }
        Some(_) => {
            layout.notice(format!(
                "{text} is a socket, pipe or device, so the server cannot see it."
            ));
            return Ok(text.into());
        }
        None if is_provided(&named) && named.exists() => return Ok(text.into()),
        None if named.parent().is_some_and(Path::is_dir)
            && (looks_like_path || paths::has_folder(text)) =>
        {
            layout.launch.world.outputs.push(paths::guest(&named));
            named.clone()
        }
        None => {
            if looks_like_path && !text.contains(char::is_whitespace) {
                layout
                    .notice(format!("{text} does not exist here, so the server will not find it."));
            }
            return Ok(text.into());
        }
    };
    // A WASI guest has no working folder, and `~` inside is another home.
    let keeps_meaning =
        path == named && !layout.wasm && !text.starts_with('~') && !paths::is_windows_only(text);
    Ok(if keeps_meaning || text.starts_with('/') { text.into() } else { paths::guest(&path) })
}
