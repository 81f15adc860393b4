//! What an input seems to be for, going by its name and description. A role chooses the first
//! value and the first probe; what the trace shows counts for more.

use crate::{
    schema::{Field, Kind},
    tool::{Form, Tool},
    words::{self, any_is_one_of, holds, is_one_of, says},
};

/// What an input seems to be for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A whole command.
    Command,
    /// Source code, or an expression.
    Code,
    /// A whole SQL statement.
    Sql,
    /// The path of a file.
    File,
    /// The path of a folder.
    Folder,
    /// A whole URL.
    Url,
    /// The name of a host.
    Host,
    /// A number that says how long the call takes.
    Duration,
    /// Anything else.
    Plain,
}

impl Role {
    /// The role of one of the tool's inputs.
    pub fn of(tool: &Tool, field: &Field) -> Self {
        let name = words::split(&field.name);
        match field.kind {
            Kind::Text => of_text(tool, field, &name),
            Kind::Number if any_is_one_of(&name, "duration|delay|wait|sleep") => Self::Duration,
            Kind::Number if tool.is_called("wait|sleep|delay") => Self::Duration,
            _ => Self::Plain,
        }
    }

    /// Whether it names a file or a folder.
    pub fn is_path(self) -> bool {
        matches!(self, Self::File | Self::Folder)
    }
}

/// Whether an input of this name picks out one thing among the server's own.
pub fn names_a_thing(name: &[String]) -> bool {
    name.last().is_some_and(|last| is_one_of(last, "id|name|key|slug|title|handle"))
}

/// Whether an input says that its text is in base64.
pub fn takes_base64(tool: &Tool, field: &Field) -> bool {
    let about = words::head(tool.about(field), 160).to_ascii_lowercase();
    field.is_base64
        || holds(&field.name.to_ascii_lowercase(), "base64|b64")
        || holds(&about, "base64|base-64")
}

/// Whether an input says that its text is an XML document.
pub fn takes_xml(tool: &Tool, field: &Field) -> bool {
    let name = words::split(&field.name);
    let is_content = name.last().is_some_and(|last| {
        is_one_of(last, "xml|doc|document|documents|content|data|body|payload|string")
    });
    let about = words::head(tool.about(field), 80).to_ascii_lowercase();
    is_content && (any_is_one_of(&name, "xml") || tool.is_called("xml") || says(&about, "xml"))
}

fn of_text(tool: &Tool, field: &Field, name: &[String]) -> Role {
    let about = words::head(tool.about(field), 160).to_ascii_lowercase();
    let ends = |list| name.last().is_some_and(|last| is_one_of(last, list));
    let named = |list| any_is_one_of(name, list);
    let of_path = || {
        let by_name = named("dir|directory|folder|repo|repository|project|workspace|root|base");
        let by_tool = tool.is_called("dir|directory|folder|tree") && !tool.is_called("file");
        let by_prose = says(&about, "directory|folder|repository") && !says(&about, "file|files");
        let is_folder = !named("file|filename") && (by_name || by_tool || by_prose);
        if is_folder { Role::Folder } else { Role::File }
    };
    let uri_format = is_one_of(&field.format, "uri|url|iri");
    match () {
        () if tool.form == Form::Resource => {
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
        () if ends("query|statement|statements") && is_sql(tool, &about) => Role::Sql,
        () if ends("command|commands|cmd|cmdline") => Role::Command,
        () if ends("script") && says(&tool.prose, "shell|bash") => Role::Command,
        () if ends("script|expression|expr|formula|equation|javascript|js|python") => Role::Code,
        () if ends("statements") && tool.is_called("eval|exec") && about.is_empty() => Role::Code,
        () if ends("code|function|snippet") && tool.runs_code() => Role::Code,
        () if ends("id|ids|name|type|pattern|content|text|message|query|description") => {
            Role::Plain
        }
        () if says(words::head(&about, 60), "url|urls") => Role::Url,
        () if says(&about, "path|paths") || about.starts_with("directory") => of_path(),
        () if ends("source|destination|src|dest") && says(&tool.prose, "file|files") => Role::File,
        () => Role::Plain,
    }
}

fn is_sql(tool: &Tool, about: &str) -> bool {
    let dialects = "sql|sqlite|postgresql|mysql|duckdb";
    !tool.is_called("search|find") && (says(about, dialects) || says(&tool.prose, dialects))
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::json;

    use super::*;
    use crate::schema::Inputs;

    #[test]
    fn roles_follow_names_and_prose() {
        for (called, description, name, role) in [
            ("show", "", "inputFile", Role::File),
            ("show", "", "project_path", Role::Folder),
            ("show", "", "fileKey", Role::Plain),
            ("show", "Args:\n  where: Path of the report", "where", Role::File),
            ("show", "", "callbackURL", Role::Url),
            ("ask", "Runs a SQL statement.", "query", Role::Sql),
            ("search_rows", "Searches the SQL tables.", "query", Role::Plain),
            ("weather", "Forecast by postal code.", "code", Role::Plain),
            ("exec", "", "statements", Role::Code),
            ("calc", "Executes Python code.", "code", Role::Code),
        ] {
            let tool = Tool::described(called, description, json!({"properties": {name: {}}}));
            let inputs = Inputs::read(&tool.schema, &|_, stated| stated);
            assert_eq!(Role::of(&tool, &inputs.all[0].field), role, "{called} {name}");
        }
    }
}
