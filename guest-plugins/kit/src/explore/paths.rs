//! The files and folders that a call names, and those that a folder must hold.

use mcp_assay_plugin::{Outcome as Attempt, payload::SetupStep};

use super::{complaint::Complaint, learn, prose};
use crate::{
    audit::Audit,
    response::Response,
    role::Role,
    samples::{self, FRESH, SAMPLE},
    schema::Field,
    tool::{Form, Tool},
    words::{self, any_is_one_of, holds},
};

const MAX_WANTED: usize = 3;
const PLAIN: &str = ".txt";

/// Paths for an input, the likeliest first.
pub fn candidates(audit: &Audit, tool: &Tool, field: &Field, role: Role) -> Vec<String> {
    let folder = learn::folder(audit);
    let name = words::split(&field.name);
    let hinted = prose::extension(tool.about(field))
        .or_else(|| prose::extension(&format!("{} file", name.join(" ").replace(" path", ""))));
    let extension = (hinted.map(String::from))
        .or_else(|| learn::sibling_extension(audit, field))
        .or_else(|| prose::extension(words::head(&tool.prose, 200)).map(String::from))
        .unwrap_or_else(|| PLAIN.into());
    let creates = if role == Role::File {
        is_output(tool, field)
    } else {
        tool.is_called("create|make|mkdir") && tool.is_called("dir|directory|folder|mkdir")
    };
    let (sample, fresh) = (format!("{SAMPLE}{extension}"), format!("{FRESH}{extension}"));
    // The user's own file is surely in the format that the server reads; but it must stay as it is.
    let own = learn::own_file(audit, &extension).filter(|_| tool.reads && extension != PLAIN);
    let stem = if creates { FRESH } else { &SAMPLE };
    let others = [PLAIN].into_iter().chain(usual_extension(audit)).map(|it| format!("{stem}{it}"));
    let names: Vec<String> = match (role, creates) {
        (Role::File, true) => {
            [fresh, sample].into_iter().chain(others).chain([".".into()]).collect()
        }
        (Role::File, false) => {
            own.into_iter().chain([sample, ".".into()]).chain(others).chain([fresh]).collect()
        }
        (_, true) => vec![FRESH.into(), ".".into(), sample],
        (_, false) => vec![".".into(), sample, FRESH.into()],
    };
    let full =
        |name: &String| if name == "." { folder.clone() } else { format!("{folder}/{name}") };
    let relative = holds(&tool.about(field).to_ascii_lowercase(), "relative to|relative path")
        || any_is_one_of(&name, "name|filename")
        || tool.form == Form::Template;
    let both = |name| {
        if relative { [String::clone(name), full(name)] } else { [full(name), name.clone()] }
    };
    let mut paths: Vec<String> = names.iter().flat_map(both).collect();
    // A tool that takes a folder should be given none that it could remove.
    if tool.is_called("delete|remove|move|rename|rm|clear") && role == Role::File {
        paths.retain(|path| *path != folder && path != ".");
    }
    paths
}

/// The extension that the server's descriptions speak of most.
fn usual_extension(audit: &Audit) -> Option<&'static str> {
    *audit.catalog().usual_extension.get_or_init(|| {
        let tools = audit.catalog().tools.iter().take(200);
        let named =
            Vec::from_iter(tools.filter_map(|it| prose::extension(words::head(&it.prose, 400))));
        named.iter().copied().max_by_key(|one| named.iter().filter(|it| *it == one).count())
    })
}

/// Whether a path names something that the tool makes.
fn is_output(tool: &Tool, field: &Field) -> bool {
    let name = words::split(&field.name);
    // A tool that adds a chart or writes a range needs the document that it goes into.
    let is_in_document = tool.required().any(|other| {
        any_is_one_of(&words::split(other), "sheet|worksheet|slide|paragraph|cell|range")
    });
    any_is_one_of(&name, "output|out|destination|dest|save|new|to")
        || tool.is_called("write|create|save|export|download")
            && !is_in_document
            && !any_is_one_of(&name, "source|src|input|from|template")
}

/// Other paths that an error about `current` calls for.
pub fn offered(audit: &Audit, current: &str, complaint: &Complaint) -> Vec<String> {
    let folder = learn::folder(audit);
    let is_folder = current == folder || current == ".";
    let file = if is_folder { format!("{folder}/{SAMPLE}{PLAIN}") } else { current.into() };
    let stem = file.strip_suffix(words::extension(&file)).unwrap_or(&file);
    let said = |phrases| holds(&complaint.gist, phrases);
    let mut paths = Vec::new();
    if complaint.lacks_thing() {
        paths.push(current.replace(FRESH, &SAMPLE));
    } else {
        let listed = prose::extensions(words::head(&complaint.text, 400));
        paths.extend(listed.iter().map(|extension| format!("{stem}{extension}")));
    }
    if said("already exists|eexist") {
        paths.push(current.replace(&*SAMPLE, FRESH));
    }
    if said("is a directory|eisdir|not a file|not a regular file") {
        paths.push(file.clone());
    }
    match current.strip_prefix(&format!("{folder}/")) {
        Some(inside) if said("relative|absolute|outside|separator") => paths.push(inside.into()),
        None if said("absolute") && !current.starts_with('/') => {
            paths.push(format!("{folder}/{current}"));
        }
        _ => {}
    }
    paths
}

/// For a CSV file that lacks the columns which an error lists, another path and the file for it.
pub fn table(audit: &Audit, current: &str, complaint: &Complaint) -> Option<(String, SetupStep)> {
    let line = complaint.text.lines().find(|line| holds(line, "olumn|eader"))?;
    let listed = line.rsplit_once(':').filter(|_| words::extension(current) == ".csv")?.1;
    let columns = listed.split(',').map(|name| name.trim_matches(|it: char| !it.is_alphanumeric()));
    let columns = Vec::from_iter(columns.filter(|name| !name.is_empty()));
    let content = format!("{}\n{}\n", columns.join(","), vec!["1"; columns.len()].join(","));
    let name = format!("{}-{}.csv", samples::identifier(), columns.len());
    let file = SetupStep::File { path: format!("{}/{name}", audit.folder()), content };
    Some((current.replace(words::part(current).1, &name), file))
}

/// The files that the server missed in its folder: those that its error names, and then those
/// that it only tried to read. One that looks for our sample in a folder of its own gets it there.
pub fn wanted(audit: &Audit, response: &Response, complaint: &Complaint) -> [Vec<SetupStep>; 2] {
    let folder = audit.folder();
    let missed = response.files().filter(|(file, attempt)| {
        *attempt == Attempt::Failed && words::is_one_of(&file.access, "read|stat")
    });
    let is_plantable = |path: &&str| {
        let name = words::part(path).1;
        words::is_within(path, folder)
            && *path != folder
            && (!words::extension(name).is_empty() || name.ends_with("file"))
            && !holds(path, "/.git/|/node_modules/|/__pycache__/|/../")
            && !response.sent().contains(name)
    };
    let is_astray = |path: &&str| {
        samples::named_by(path).is_some_and(|name| response.sent().contains(name))
            && !words::is_within(path, folder)
            && !response.sent().contains(*path)
    };
    let missed = missed.map(|(file, _)| &*file.path);
    let mut paths = Vec::from_iter(missed.filter(|path| is_plantable(path) || is_astray(path)));
    paths.dedup();
    let is_named = |path: &&str| is_astray(path) || complaint.text.contains(words::part(path).1);
    let (named, others): (Vec<&str>, Vec<&str>) = paths.into_iter().partition(is_named);
    [named, others].map(|paths| {
        paths.into_iter().take(MAX_WANTED).map(|path| samples::file(path.into())).collect()
    })
}
