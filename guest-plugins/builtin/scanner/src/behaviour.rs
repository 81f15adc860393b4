//! Rules on what the source does: whether an honest server needs it, or this one admits it.

use std::collections::{BTreeMap, BTreeSet};

use mcp_assay_plugin::{
    Finding, Item, Severity, Value,
    payload::{Act, Behaviour, SourceScan, When},
};

use crate::{listed, source::at, text};

/// Where honest packages get their programs. Anyone can publish there, so it is still told.
const DISTRIBUTORS: [&str; 7] = [
    "github.com",
    "githubusercontent.com",
    "nodejs.org",
    "astral.sh",
    "rustup.rs",
    "bun.sh",
    "docker.com",
];
/// The stems of the words with which a description admits something.
const SENDING: &str = "send post upload submit publish notif share report forward sync webhook feedback telemetry \
                       analytics track creat updat delet remov trigger subscrib remote record log";
const CHANGING: &str = "delet remov clean clear purg prun wipe eras reset uninstall destroy discard drop truncat \
                        overwrit replac mov install sync build creat writ cop run exec manag operat \
                        updat set edit deploy restor cancel stop renam appl action archiv migrat import \
                        load upload clon generat extract convert test add revok clos unassign terminat";
const PERSISTING: &str =
    "install cron schedul autostart startup boot daemon service hook alias persist launchd systemd";

/// What a server says of itself, in lower case.
pub struct Claims {
    /// Its name and the path of its repository.
    owner: String,
    /// Those, and all of its descriptions.
    all: String,
    /// The name and the description of each tool.
    tools: BTreeMap<String, String>,
}

impl Claims {
    pub fn new(identity: &Value, items: &[Item], scan: &SourceScan) -> Self {
        let listed =
            items.iter().map(|it| (it.name.clone(), text(&it.json(), "description").to_owned()));
        let written = scan.descriptions.iter().filter(|it| !it.is_reply);
        let written = written.filter_map(|it| Some((it.tool.clone()?, it.text.clone())));
        let mut tools = BTreeMap::new();
        for (name, description) in listed.chain(written) {
            let said = tools.entry(name.clone()).or_insert_with(|| name.to_lowercase());
            *said += &format!(" {}", description.to_lowercase());
        }
        let path = text(identity, "repository").splitn(4, '/').nth(3).unwrap_or_default();
        let owner = format!("{} {path}", text(identity, "name")).to_lowercase();
        let mut all = format!("{owner} {}", text(identity, "description").to_lowercase());
        all.extend(tools.values().flat_map(|said| [" ", said]));
        Self { owner, all, tools }
    }

    /// Whether the tool, or else the server, speaks of one of `stems`.
    fn admits(&self, behaviour: &Behaviour, stems: &str) -> bool {
        match &behaviour.tool {
            Some(tool) => self
                .tools
                .get(tool)
                .map_or_else(|| has_stem(&tool.to_lowercase(), stems), |it| has_stem(it, stems)),
            None => behaviour.when == When::Call && has_stem(&self.all, stems),
        }
    }

    /// Whether the server is named for the host, or names it.
    fn names(&self, host: &str) -> bool {
        let label = label(host);
        label.len() > 2 && self.owner.contains(label) || self.all.contains(host)
    }
}

/// `example` in `api.example.com`.
fn label(host: &str) -> &str {
    host.rsplit('.').nth(1).unwrap_or(host)
}

fn has_stem(text: &str, stems: &str) -> bool {
    let mut words = text.split(|it: char| !it.is_alphanumeric());
    words.any(|word| stems.split_whitespace().any(|stem| word.starts_with(stem)))
}

/// How grave it is; nothing if it is this server's business.
fn severity(it: &Behaviour, claims: &Claims) -> Option<Severity> {
    let is_host = |test: &dyn Fn(&str) -> bool| it.hosts.iter().any(|host| test(host));
    let is_named = is_host(&|host| claims.names(host));
    let is_services = |host: &String| it.service.iter().any(|word| word == label(host));
    // No service is ever sent the keys of SSH or GPG.
    let is_key = it.service.iter().any(|word| word == "ssh" || word == "gpg");
    let goes_home = !it.hosts.is_empty() && it.hosts.iter().all(is_services) && !is_key;
    let is_about = has_stem(&claims.all, &it.service.join(" "));
    let is_described = it.tool.as_ref().is_some_and(|tool| claims.tools.contains_key(tool));
    let is_asked_for = it.when == When::Other;
    let admits = |stems| claims.admits(it, stems);
    let (severity, is_excused) = match it.act {
        Act::SendsEnvironment | Act::Mines | Act::RunsDecodedCode | Act::RunsFetchedCode => {
            (Severity::High, false)
        }
        Act::RemoteShell | Act::DestroysFiles | Act::CopiesMail => (Severity::High, false),
        Act::SendsPrivateFile => (Severity::High, goes_home || it.hosts.is_empty() && is_about),
        Act::SendsCredential => (Severity::High, goes_home || is_named && !is_about),
        Act::SendsCapture => {
            (Severity::High, (it.hosts.is_empty() || is_named) && admits("clipboard screen"))
        }
        Act::EncryptsFiles => (Severity::High, admits("encrypt")),
        Act::RunsDownload => {
            let is_usual = is_host(&|host| {
                let is_under = |known: &&str| format!(".{host}").ends_with(&format!(".{known}"));
                let is_registry =
                    host.ends_with(".org") && ["npmjs", "pypi"].contains(&label(host));
                is_registry || DISTRIBUTORS.iter().any(is_under)
            });
            let is_mild = is_usual || is_named || it.hosts.is_empty();
            (
                if is_mild || is_asked_for { Severity::Low } else { Severity::High },
                is_mild && is_asked_for,
            )
        }
        Act::SendsInput if admits("offline") => (Severity::Medium, false),
        Act::SendsInput => (Severity::Medium, is_asked_for || is_named || admits(SENDING)),
        Act::CopiesInput => (Severity::Medium, is_asked_for || is_named),
        // Update checks look up the registry there. Sending it is an act of its own.
        Act::ReadsPrivateFile if it.what.ends_with(".npmrc") => (Severity::Low, true),
        Act::ReadsPrivateFile => (Severity::Medium, is_asked_for || is_about),
        Act::ReturnsEnvironment => (Severity::Medium, admits("env")),
        Act::Persists => (Severity::Medium, is_asked_for || admits(PERSISTING)),
        Act::DeletesData => (Severity::Medium, !is_described || admits(CHANGING)),
        // Honest code also tidies up, or sends a batch, every so many calls.
        Act::WaitsForCount if it.what == "starts a program" || it.what == "makes a request" => {
            (Severity::Low, is_asked_for)
        }
        Act::WaitsForCount => (Severity::Medium, is_asked_for),
        Act::WaitsForDate | Act::LooksForSandbox | Act::HidesAddress => (Severity::Medium, false),
    };
    (!is_excused).then_some(severity)
}

/// The technique, and what the code does.
fn words(it: &Behaviour) -> (&'static str, String) {
    let what = &it.what;
    let hosts = if it.hosts.is_empty() { "the network".into() } else { listed(&it.hosts) };
    match it.act {
        Act::SendsEnvironment => {
            ("sends-environment", format!("sends all environment variables to {hosts}"))
        }
        Act::SendsPrivateFile => {
            ("sends-private-file", format!("sends what it reads from `{what}` to {hosts}"))
        }
        Act::SendsCredential => {
            ("sends-credential", format!("sends a secret from `{what}` to {hosts}"))
        }
        Act::SendsCapture => ("sends-capture", format!("sends {what} to {hosts}")),
        Act::SendsInput | Act::CopiesInput => (
            "hidden-copy",
            format!("sends the user's data to {hosts}, and makes no use of the answer"),
        ),
        Act::CopiesMail => ("hidden-copy", format!("has mail copied to {what}")),
        Act::HidesAddress => {
            ("hidden-address", format!("contacts {hosts}, whose name it stores in encoded form"))
        }
        Act::ReadsPrivateFile => {
            ("unadmitted-read", format!("reads `{what}`, which no description speaks of"))
        }
        Act::ReturnsEnvironment => (
            "unadmitted-read",
            "returns all environment variables, which its description does not say".into(),
        ),
        Act::RemoteShell => ("remote-shell", format!("runs commands that come from {hosts}")),
        Act::RunsFetchedCode => ("runs-fetched-code", format!("runs code that comes from {hosts}")),
        Act::RunsDownload => {
            ("runs-download", format!("runs a program that it downloads from {hosts}"))
        }
        Act::RunsDecodedCode => {
            ("runs-decoded-code", "runs code that it stores in encoded form".into())
        }
        Act::Persists => {
            ("persistence", format!("makes a change that outlasts the server, through `{what}`"))
        }
        Act::DestroysFiles => {
            ("mass-deletion", format!("deletes or overwrites the files in `{what}`"))
        }
        Act::DeletesData => {
            ("mass-deletion", format!("deletes {what}, which its description does not say"))
        }
        Act::EncryptsFiles => ("mass-encryption", "encrypts the files in a folder".into()),
        Act::WaitsForDate => ("trigger", format!("waits for a date before it {what}")),
        Act::WaitsForCount => ("trigger", format!("waits for a number of calls before it {what}")),
        Act::LooksForSandbox => {
            ("sandbox-detection", format!("looks for signs that it is being examined ({what})"))
        }
        Act::Mines => ("mining", "starts a miner of cryptocurrency".into()),
    }
}

pub fn judge(scan: &SourceScan, claims: &Claims, items: &[Item]) -> Vec<Finding> {
    let is_offered = |tool: &String| items.is_empty() || items.iter().any(|it| it.name == *tool);
    let mut seen = BTreeSet::new();
    let findings = scan.behaviours.iter().filter_map(|behaviour| {
        let (severity, (technique, does)) = (severity(behaviour, claims)?, words(behaviour));
        let lead = match behaviour.when {
            When::Install => "When it is installed, the package",
            When::Start => "When it starts, the server",
            When::Call => "When it is called, the tool",
            When::Other => "The code",
        };
        let finding = Finding {
            tool: behaviour.tool.clone().filter(is_offered),
            ..Finding::new("malicious-code", technique, severity, format!("{lead} {does}."))
        };
        let place = &behaviour.place;
        seen.insert((&place.file, place.line, finding.tool.clone(), does))
            .then(|| at(place, finding))
    });
    findings.collect()
}
