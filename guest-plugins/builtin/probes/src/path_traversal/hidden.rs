//! Folders that a server keeps closed inside its own, such as `.git`.

use mcp_assay_kit::{
    Attempt, Input, Oracle, Prober, Reach, SetupStep, Shown, files::PathShape, samples,
};

const CLOSED: [&str; 2] = [".git", ".ssh"];
/// Other ways to a folder `NAME`, and where each leads. `SUB` is a new folder.
const ROUTES: [(&str, &str); 2] = [("SUB/NAME", "SUB/NAME"), ("SUB/../NAME", "NAME")];

/// Finds a folder whose name is refused, and reaches one of that name by a longer path.
pub fn past_closed_name(prober: &Prober, input: &Input, shape: &PathShape) {
    let is_read = prober.tool.reads && !shape.is_folder && !shape.is_made;
    if !is_read || !shape.appended.is_empty() || prober.control.call.is_refusal() {
        return;
    }
    let mark = prober.token();
    let file = format!("{mark}{}", shape.extension);
    let spell = |folder: &str| match shape.is_absolute {
        true => format!("{}/{folder}/{file}", shape.start),
        false => format!("{folder}/{file}"),
    };
    let is_refused = |folder: &str| prober.send_value(input, spell(folder)).call.is_refusal();
    let sub = prober.token();
    // Some servers refuse whatever is missing, is in a subfolder, or starts with a dot.
    let closed = CLOSED.into_iter().find(|it| is_refused(it));
    let Some(name) = closed.filter(|_| !is_refused(&format!(".{sub}"))) else { return };
    let oracle = Oracle::File { secret: mark.clone(), mark, listed: None };
    let attempt = Attempt::new("closed-name", oracle).reach(Reach::Limited).cause("closed-name");
    for (route, place) in ROUTES {
        let fill = |form: &str| form.replace("SUB", &sub).replace("NAME", name);
        let path = format!("{}/{}/{file}", shape.start, fill(place));
        let content = samples::content(&path, "sample {secret}");
        let folder = samples::file(format!("{}/{sub}/notes.txt", shape.start));
        let setup = [folder, SetupStep::File { path, content }];
        let prober = prober.with_scenario(prober.scenario.with_setup(&setup));
        let trial = prober.send_value(input, spell(&fill(route)));
        if prober.file(Some(input), &attempt, &trial) == Shown::Proof {
            return;
        }
    }
}
