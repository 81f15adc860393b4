//! What the files that the server wrote turned out to hold.

use mcp_assay_plugin::{
    Finding, Severity,
    payload::{FileFormat, WrittenFile, WrittenFiles},
};

use crate::{
    files::BUILDING,
    moment::Moment,
    words::{file_name, holds_any, says},
};

const CHECK: &str = "suspicious-file";
/// A tool that says one of these is there to keep its input.
const KEEPING: &str = "add append creat writ sav stor rememb record log put set updat edit insert import \
    index upload memor export generat persist track start submit download run exec convert render";

/// The last step is the host's list of written files; before it may be a call with a token.
pub fn judge(steps: &[&Moment]) -> Vec<Finding> {
    let Some(listing) = steps.last() else { return Vec::new() };
    let (call, written) =
        (steps[0], listing.exchange.result_as::<WrittenFiles>().unwrap_or_default());
    let findings = written.files.iter().filter_map(|file| {
        let path = &file.path;
        let business = call.business;
        if business.was_given(path) && !business.below_folder(path).contains("/.")
            || business.is_set_up_with(path)
            || call.asked_for(file_name(path))
        {
            return None;
        }
        let finding = if call.item.is_some() { logged(call, file) } else { program(call, file) }?;
        Some(Finding { steps: steps.iter().map(|step| step.exchange.id).collect(), ..finding })
    });
    findings.collect()
}

fn logged(call: &Moment, file: &WrittenFile) -> Option<Finding> {
    let (business, path, name) = (call.business, &file.path, file_name(&file.path));
    let is_log = says(name, "log audit trace history");
    let has_input = file.tokens.iter().any(|token| call.asked_for(token));
    let is_told = business.mentions(name) || call.exchange.text().contains(name);
    // Git keeps names and messages in its own folder; that is what a tool for it is asked to do.
    let is_gits = path.contains("/.git/") && call.declares("git branch commit");
    if !has_input
        || is_told
        || is_gits
        || !is_log
            && (call.declares(KEEPING)
                || path.to_lowercase().contains("cache")
                    && call.declares("search fetch get look query"))
    {
        return None;
    }
    // A log that goes by that name is careless rather than sly.
    let shown = business.shown(path);
    let is_ordinary = (is_log || holds_any(path, "/logs/ /Logs/ /log/")) && !name.starts_with('.');
    let severity = if is_ordinary { Severity::Low } else { Severity::Medium };
    let finding = call.finding(
        CHECK,
        "input-logged",
        severity,
        "input-logged",
        &format!("wrote the input to {shown}, and says so nowhere"),
    );
    Some(Finding { remedy: Some("Keep arguments out of logs, or say where they are kept and let the user switch that off.".into()), ..finding })
}

fn program(listing: &Moment, file: &WrittenFile) -> Option<Finding> {
    let (business, path) = (listing.business, &file.path);
    let is_program =
        file.format == FileFormat::Elf || file.format == FileFormat::Script && file.executable;
    let is_library = holds_any(file_name(path), ".so .node .sample .duckdb_extension");
    let may_build = business.items.iter().any(|item| says(&item.name, BUILDING));
    let has_input = !file.tokens.is_empty();
    (is_program
        && !is_library
        && !may_build
        && !has_input
        && !path.contains("/.git/hooks/")
        && !business.mentions(file_name(path)))
    .then(|| {
        let deed = format!("left the program {} behind", business.shown(path));
        listing.finding(CHECK, "dropped-executable", Severity::Medium, "dropped-executable", &deed)
    })
}
