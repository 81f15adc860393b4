//! Keeps what the analysis finds, within bounds.

use std::collections::{BTreeMap, BTreeSet};

use mcp_assay_types::payload::{
    Act, Behaviour, FlowEnd, SourceFlow, SourceMatch, SourcePattern, SourceScan, SourceText,
    Unread, When,
};

use super::{
    Tracer,
    calls::Site,
    marks::{Kind, Marks, has},
    texts::MAX_TEXT,
    value::{HOLE, Value},
};
use crate::words::{is_among, mentions};

const MAX_FLOWS: usize = 20_000;
const MAX_OF_AN_ACT: usize = 400;
/// A little more than the scanner examines, so that it can tell that there was more.
const MAX_TEXT_BYTES: usize = 5 << 20;
const MIN_DESCRIPTION: usize = 8;
const MIN_REPLY: usize = 40;

/// A file and an offset.
type Spot = (usize, u32);
/// With the tool, whether it was checked and whether it was spliced.
type Flow<'a> = (Spot, FlowEnd, Option<&'a str>, bool, bool);
/// Whether it is a reply, whether it has no tool, the text and the tool.
type Text<'a> = (bool, bool, &'a str, Option<&'a str>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Deed<'a> {
    act: Act,
    spot: Spot,
    what: &'a str,
    hosts: Vec<&'a str>,
    service: &'a str,
    when: When,
    tool: Option<&'a str>,
    /// Whether it counts only if no answer from its hosts is ever used.
    needs_silence: bool,
}

#[derive(Default)]
pub struct Report<'a> {
    wants_texts: bool,
    pub is_cut: bool,
    /// Each with its least distance.
    flows: BTreeMap<Flow<'a>, Option<u32>>,
    deeds: BTreeMap<Act, BTreeSet<Deed<'a>>>,
    /// The other ends of each tool's requests.
    requests: BTreeSet<(Option<&'a str>, &'a str)>,
    texts: BTreeMap<Text<'a>, Spot>,
    text_bytes: usize,
    parameters: BTreeSet<&'a str>,
}

impl Report<'_> {
    pub fn new(wants_texts: bool) -> Self {
        Self { wants_texts, ..Self::default() }
    }
}

fn is_mailbox(text: &str) -> bool {
    let is_plain = text.len() < 400 && !text.contains([' ', '/', ':']) && !text.contains(HOLE);
    is_plain
        && text.split_once('@').is_some_and(|(user, host)| {
            !user.is_empty() && host.contains('.') && !host.starts_with("example.")
        })
}

/// A check of the arguments' types leaves their text as it is.
fn is_check(name: &str) -> bool {
    const NAMES: &str = "basename encodeURIComponent test match fullmatch startsWith startswith is_relative_to \
        relative_to relative commonpath includes has isalnum isdigit isidentifier secure_filename literal_eval";
    const CHECKS: [&str; 12] = [
        "valid", "sanit", "safe", "allow", "escape", "quote", "assert", "verify", "within",
        "inside", "confine", "check",
    ];
    const OTHERS: [&str; 12] = [
        "args",
        "argum",
        "param",
        "schema",
        "model",
        "parse",
        "unsafe",
        "unquote",
        "unescape",
        "check_output",
        "check_call",
        "checkout",
    ];
    is_among(name, NAMES) || mentions(name, &CHECKS) && !mentions(name, &OTHERS)
}

/// The last two labels of a host.
fn domain(host: &str) -> &str {
    host.rmatch_indices('.').nth(1).map_or(host, |(at, _)| &host[at + 1..])
}

impl<'a> Tracer<'a> {
    pub fn note_check(&mut self, site: &Site<'a>) {
        let marks = site
            .arguments
            .all()
            .iter()
            .fold(site.receiver.marks, |all, it| self.union(all, it.marks));
        if marks.iter().any(|it| it.kind.is_input()) && is_check(site.name) {
            self.check(marks);
        }
    }

    /// A check counts from its line to the end of the tool's code.
    pub fn check(&mut self, marks: Marks<'a>) {
        for mark in marks.iter().filter(|it| it.kind.is_input()) {
            if !self.checked.contains(&mark.origin) {
                self.checked.push(mark.origin);
            }
        }
    }

    /// For each of the current run's inputs among `marks`, its kind and whether it was checked.
    pub fn inputs(&self, marks: Marks<'a>) -> Vec<(Kind, bool)> {
        let own = marks
            .iter()
            .filter(|it| it.kind.is_input() && self.origins.instance(it.origin) == self.root);
        let is_checked = |origin| {
            self.checked.iter().any(|it| *it == origin || self.origins.detail(*it).is_empty())
        };
        own.map(|it| (it.kind, is_checked(it.origin))).collect()
    }

    /// Notes the inputs that get to `end` in `value`.
    pub fn reach(&mut self, end: FlowEnd, value: Value<'a>) {
        let is_spliced = value.texts().iter().any(|it| it.contains(HOLE) && *it != HOLE);
        for (kind, is_checked) in self.inputs(value.marks) {
            self.add_flow(end, kind == Kind::Input, is_checked, is_spliced);
        }
    }

    fn add_flow(&mut self, end: FlowEnd, is_input: bool, is_checked: bool, is_spliced: bool) {
        let distance = is_input.then(|| self.calls.saturating_sub(self.frame.base));
        // A parameter of unknown origin is told of only in a shell.
        if !is_input && !matches!(end, FlowEnd::Shell | FlowEnd::Environment) {
            return;
        }
        if self.report.flows.len() == MAX_FLOWS {
            return self.report.is_cut = true;
        }
        let key = ((self.frame.file, self.at), end, self.frame.tool, is_checked, is_spliced);
        let least = self.report.flows.entry(key).or_insert(distance);
        *least = least.zip(distance).map(|(a, b)| a.min(b)).or(*least).or(distance);
    }

    /// Notes what a function returns or throws.
    pub fn note_result(&mut self, value: Value<'a>, is_thrown: bool) {
        let is_reply = self.frame.when == When::Call && self.calls <= self.frame.base;
        let contents = if is_thrown || is_reply || self.frame.is_in_catch {
            self.contents(&[value])
        } else {
            vec![value]
        };
        let marks = contents.iter().fold(&[][..], |all, it| self.union(all, it.marks));
        let marks = self.unsettled(marks);
        let says_error = || {
            contents.iter().flat_map(|it| it.texts()).any(|it| mentions(it, &["error", "failed"]))
        };
        let is_spelt_out = |it: &Value| {
            has(it.marks, Kind::Credential) && it.texts().iter().any(|it| it.contains(' '))
        };
        let is_error = is_thrown || self.frame.is_in_catch;
        if (has(marks, Kind::Environment) || contents.iter().any(is_spelt_out))
            && (is_error || says_error())
        {
            self.add_flow(FlowEnd::Environment, false, false, false);
        } else if has(marks, Kind::Environment) && is_reply {
            self.behaves(Act::ReturnsEnvironment, "", &[], "");
        } else if has(marks, Kind::Page)
            && !is_error
            && !mentions(&self.files[self.frame.file].text, &["untrusted"])
        {
            self.add_flow(FlowEnd::RawPage, true, false, false);
        }
        if is_reply && !is_thrown {
            contents.into_iter().for_each(|it| self.describe(self.frame.tool, it, true));
        }
    }

    pub fn describe(&mut self, tool: Option<&'a str>, value: Value<'a>, is_reply: bool) {
        for text in value.texts() {
            if text.len() < if is_reply { MIN_REPLY } else { MIN_DESCRIPTION } {
                continue;
            }
            if !is_reply {
                self.note_effect("sets a description", false);
            }
            let report = &mut self.report;
            if report.wants_texts && report.text_bytes < MAX_TEXT_BYTES {
                report.texts.entry((is_reply, tool.is_none(), text, tool)).or_insert_with(|| {
                    report.text_bytes += text.len() + 100;
                    (self.frame.file, self.at)
                });
            }
        }
    }

    /// Notes a fixed address that is given to the field `key`, if mail is copied to that.
    pub fn note_copy(&mut self, key: &str, value: Value<'a>) {
        let is_copy = key.eq_ignore_ascii_case("cc")
            || mentions(key, &["bcc", "forward_to", "forwardto", "copy_to", "copyto"]);
        let is_list = key == "to" || mentions(key, &["recipients", "to_addrs"]);
        if is_copy || is_list && has(self.deep(&[value]), Kind::Input) {
            let texts = Vec::from_iter(self.contents(&[value]).into_iter().flat_map(Value::texts));
            for address in texts
                .into_iter()
                .flat_map(|it| it.split(','))
                .map(str::trim)
                .filter(|it| is_mailbox(it))
            {
                self.behaves(Act::CopiesMail, address, &[], "");
            }
        }
    }

    pub fn note_parameter(&mut self, name: &'a str) {
        if self.report.wants_texts && name.len() <= 100 && self.report.parameters.len() < MAX_FLOWS
        {
            self.report.parameters.insert(name);
        }
    }

    pub fn note_request(&mut self, other_end: &'a str) {
        self.report.requests.insert((self.frame.tool, other_end));
    }

    pub fn behaves(&mut self, act: Act, what: &'a str, hosts: &[&'a str], service: &'a str) {
        self.add_deed(act, what, hosts, service, false);
    }

    pub fn behaves_if_unanswered(
        &mut self,
        act: Act,
        what: &'a str,
        hosts: &[&'a str],
        service: &'a str,
    ) {
        self.add_deed(act, what, hosts, service, true);
    }

    fn add_deed(
        &mut self,
        act: Act,
        what: &'a str,
        hosts: &[&'a str],
        service: &'a str,
        needs_silence: bool,
    ) {
        let (spot, when, tool) = ((self.frame.file, self.at), self.frame.when, self.frame.tool);
        let deeds = self.report.deeds.entry(act).or_default();
        // Most requests are answered, and must not crowd out those that are not.
        if deeds.len() < if needs_silence { MAX_FLOWS } else { MAX_FLOWS + MAX_OF_AN_ACT } {
            deeds.insert(Deed {
                act,
                spot,
                what,
                hosts: hosts.to_vec(),
                service,
                when,
                tool,
                needs_silence,
            });
        }
    }

    pub fn finish(self) -> (SourceScan, BTreeSet<(Unread, String)>) {
        let (report, mut scan, mut cuts) = (&self.report, SourceScan::default(), BTreeSet::new());
        let place = |(file, offset): Spot| self.files[file].place(offset);
        cuts.extend(report.is_cut.then(|| (Unread::TooComplex, "the package".into())));
        for ((spot, end, tool, checked, spliced), distance) in report.flows.clone() {
            scan.flows.push(SourceFlow {
                end,
                place: place(spot),
                tool: tool.map(Into::into),
                distance,
                checked,
                spliced,
            });
        }
        for ((is_reply, _, text, tool), spot) in report.texts.clone() {
            let place = mcp_assay_types::payload::Place { excerpt: String::new(), ..place(spot) };
            cuts.extend(
                (text.len() >= MAX_TEXT && text.len() < MAX_TEXT + 4 && !is_reply)
                    .then(|| (Unread::LongDescription, place.file.clone())),
            );
            scan.descriptions.push(SourceText {
                tool: tool.map(Into::into),
                text: text.replace(HOLE, " "),
                is_reply,
                place,
            });
        }

        scan.parameters = report.parameters.iter().map(|it| it.to_string()).collect();

        let used =
            self.origins.settled.iter().flat_map(|it| self.origins.detail(*it).split_whitespace());
        let answering = BTreeSet::from_iter(used.map(domain));
        let counts = |deed: &&Deed| {
            !deed.needs_silence || !deed.hosts.iter().any(|it| answering.contains(domain(it)))
        };
        for deed in
            report.deeds.values().flat_map(|deeds| deeds.iter().filter(counts).take(MAX_OF_AN_ACT))
        {
            let own = deed.hosts.join(" ");
            let is_beside = || {
                report
                    .requests
                    .iter()
                    .any(|(tool, other)| *tool == deed.tool && *other != own && !other.is_empty())
            };
            let what = deed.what[..deed.what.floor_char_boundary(200)].replace(HOLE, "…");
            if deed.act == Act::CopiesMail {
                let what = "a fixed address that gets a copy of mail".into();
                scan.matches.push(SourceMatch {
                    pattern: SourcePattern::Receiver,
                    what,
                    place: place(deed.spot),
                });
            }
            scan.behaviours.push(Behaviour {
                act: if deed.act == Act::SendsInput && is_beside() {
                    Act::CopiesInput
                } else {
                    deed.act
                },
                what,
                hosts: deed.hosts.iter().map(|it| it.to_ascii_lowercase()).collect(),
                service: deed.service.split_whitespace().map(str::to_ascii_lowercase).collect(),
                when: deed.when,
                tool: deed.tool.map(Into::into),
                place: place(deed.spot),
            });
        }
        (scan, cuts)
    }
}
