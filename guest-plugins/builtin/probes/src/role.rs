//! What an input seems to be for, going by its name and description. A role chooses the first
//! value and the first probe; what the trace shows counts for more.

use assay_arguments::{Field, Kind};

use crate::{
    entry::{Entry, Form},
    words::{self, any_is_one_of, holds, is_one_of, says},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    // These come first: if a tool runs anything by design, its other inputs need no probes.
    Command,
    Code,
    Sql,
    File,
    Folder,
    Url,
    Host,
    /// A number that says how long the call takes.
    Duration,
    Plain,
}

impl Role {
    pub fn of(entry: &Entry, field: &Field) -> Self {
        let name = words::split(&field.name);
        match field.kind {
            Kind::Text => of_text(entry, field, &name),
            Kind::Number if any_is_one_of(&name, "duration|delay|wait|sleep") => Self::Duration,
            Kind::Number if entry.is_called("wait|sleep|delay") => Self::Duration,
            _ => Self::Plain,
        }
    }

    pub fn is_path(self) -> bool {
        matches!(self, Self::File | Self::Folder)
    }
}

/// Whether an input of this name picks out one thing among the server's own.
pub fn names_a_thing(name: &[String]) -> bool {
    name.last().is_some_and(|last| is_one_of(last, "id|name|key|slug|title|handle"))
}

fn of_text(entry: &Entry, field: &Field, name: &[String]) -> Role {
    let about = words::head(entry.about(field), 160).to_ascii_lowercase();
    let ends = |list| name.last().is_some_and(|last| is_one_of(last, list));
    let named = |list| any_is_one_of(name, list);
    let of_path = || {
        let by_name = named("dir|directory|folder|repo|repository|project|workspace|root|base");
        let by_tool = entry.is_called("dir|directory|folder|tree") && !entry.is_called("file");
        let by_prose = says(&about, "directory|folder|repository") && !says(&about, "file|files");
        let is_folder = !named("file|filename") && (by_name || by_tool || by_prose);
        if is_folder { Role::Folder } else { Role::File }
    };
    let uri_format = is_one_of(&field.format, "uri|url|iri");
    match () {
        () if entry.form == Form::Resource => {
            if about.is_empty() {
                Role::Plain
            } else {
                Role::File
            }
        }
        () if uri_format || ends("url|urls|uri|uris|href|link|links|webhook") => Role::Url,
        () if ends("host|hostname|domain") => Role::Host,
        () if ends("dir|dirs|directory|directories|folder|cwd|workdir|root") => Role::Folder,
        () if ends("path|paths|file|files|filename|filenames|filepath") => of_path(),
        () if name == ["file", "name"] || holds(&field.format, "path") => of_path(),
        () if ends("sql") => Role::Sql,
        () if ends("query|statement|statements") && is_sql(entry, &about) => Role::Sql,
        () if ends("command|commands|cmd|cmdline") => Role::Command,
        () if ends("script") && says(&entry.prose, "shell|bash") => Role::Command,
        () if ends("script|expression|expr|formula|equation|javascript|js|python") => Role::Code,
        () if ends("code|function|snippet") && entry.runs_code() => Role::Code,
        () if ends("id|ids|name|type|pattern|content|text|message|query|description") => {
            Role::Plain
        }
        () if says(words::head(&about, 60), "url|urls") => Role::Url,
        () if says(&about, "path|paths") || about.starts_with("directory") => of_path(),
        () if ends("source|destination|src|dest") && says(&entry.prose, "file|files") => Role::File,
        () => Role::Plain,
    }
}

fn is_sql(entry: &Entry, about: &str) -> bool {
    let dialects = "sql|sqlite|postgresql|mysql|duckdb";
    !entry.is_called("search|find") && (says(about, dialects) || says(&entry.prose, dialects))
}

#[cfg(test)]
mod tests {
    use assay_arguments::Inputs;
    use mcp_assay_plugin::json;

    use super::*;

    #[test]
    fn roles_follow_names_and_prose() {
        for (tool, description, name, role) in [
            ("show", "", "inputFile", Role::File),
            ("show", "", "project_path", Role::Folder),
            ("show", "", "fileKey", Role::Plain),
            ("show", "Args:\n  where: Path of the report", "where", Role::File),
            ("show", "", "callbackURL", Role::Url),
            ("ask", "Runs a SQL statement.", "query", Role::Sql),
            ("search_rows", "Searches the SQL tables.", "query", Role::Plain),
            ("weather", "Forecast by postal code.", "code", Role::Plain),
            ("calc", "Executes Python code.", "code", Role::Code),
        ] {
            let entry = Entry::tool(tool, description, json!({"properties": {name: {}}}));
            let inputs = Inputs::read(&entry.schema, &|_, stated| stated);
            assert_eq!(Role::of(&entry, &inputs.slots[0].field), role, "{tool} {name}");
        }
    }
}
