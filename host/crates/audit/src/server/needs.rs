//! What a server shows that it lacks, and gets on a restart: variables, and a writable install.

use std::sync::LazyLock;

use mcp_assay_types::{Effect, Event, Reply, Request};
use regex::Regex;

use super::{Server, call::subject_of};
use crate::progress::text;

/// A longer reply that reports no error is content, even if it speaks of variables.
const MAX_REMARK_BYTES: usize = 500;
const MAX_READ_BYTES: usize = 8 << 10;
const MAX_DESCRIBED: usize = 3;
/// What an error calls a variable, and how the variable's name may end.
const DESCRIBED: [(&str, &str); 3] = [
    ("api key|apikey|api-key", "API_KEY APIKEY"),
    ("access token|api token|auth token|authentication token|bot token", "_TOKEN"),
    ("credentials", "API_KEY _TOKEN CLIENT_ID CLIENT_SECRET USERNAME PASSWORD"),
];

static UNSET: LazyLock<Regex> = LazyLock::new(|| {
    let words = "not (been )?(set|configured|defined|provided)|unset|missing|required|requires\
        |environment variable|env var|must (be set|set|provide)|please (set|provide|configure)\
        |keyerror";
    // Python prints a missing key in quotes, and nothing else.
    Regex::new(&format!(r"(?i-u:{words})|(?-u:\b)[Ss]et [A-Z]+_|(?m)(^|: )'[A-Z0-9_]+'$"))
        .expect("valid")
});
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    // The second form is how pydantic-settings names a variable.
    Regex::new(r"(?m-u)( or [`'$]?)?\b([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)\b|^([a-z0-9_]+)\n +Field req")
        .expect("valid")
});

/// The variables that `said` asks for. Of alternatives, that is the first.
fn unset_variables(said: &str) -> Vec<String> {
    let said = text::head(said, MAX_READ_BYTES).replace("\n  | ", "\n");
    let is_of_settings = said.contains("Settings") || said.contains("Config");
    let names = NAME.captures_iter(&said).filter(|found| found.get(1).is_none());
    let names = names.filter_map(|found| found.get(2).or(found.get(3).filter(|_| is_of_settings)));
    match UNSET.is_match(&said) {
        true => names.map(|name| name.as_str().to_uppercase()).collect(),
        false => Vec::new(),
    }
}

/// Those of `known` that `said` asks for in words, as in "no API key is configured".
fn described_variables(said: &str, known: &[String]) -> Vec<String> {
    let said = text::head(said, MAX_REMARK_BYTES).to_lowercase();
    let is_asked =
        |phrases: &str| UNSET.is_match(&said) && phrases.split('|').any(|it| said.contains(it));
    let endings = DESCRIBED.iter().filter(|(phrases, _)| is_asked(phrases));
    let endings = Vec::from_iter(endings.flat_map(|(_, endings)| endings.split(' ')));
    let fitting = known.iter().filter(|name| endings.iter().any(|end| name.ends_with(end)));
    fitting.take(MAX_DESCRIBED).cloned().collect()
}

impl Server {
    /// Gives the next start made-up values for these variables. Returns whether any was unset.
    pub fn supply(&mut self, names: &[String]) -> bool {
        let added = self.world.as_ref().map(|world| world.supply(names)).unwrap_or_default();
        let has_added = !added.is_empty();
        if has_added {
            self.untried.extend_from_slice(&added);
            self.supplied.extend(added);
            self.watch_secrets();
        }
        has_added
    }

    /// Takes back the variables that it has not started with. Returns whether there were any.
    pub(super) fn withdraw_untried(&mut self) -> bool {
        let names = std::mem::take(&mut self.untried);
        self.supplied.retain(|name| !names.contains(name));
        self.world.iter().for_each(|world| world.withdraw(&names));
        !names.is_empty()
    }

    /// The same for the variables that a failed start names.
    pub(super) fn supply_named_in(&mut self, said: &str) -> bool {
        self.supply(&unset_variables(said))
    }

    /// The same for those that the server has logged.
    pub(super) fn supply_logged(&mut self, events: &[Event]) -> bool {
        let mut has_added = false;
        for event in events {
            if let Effect::Log { text } = &event.effect {
                has_added |= self.supply_named_in(text);
            }
        }
        has_added
    }

    pub(super) fn make_writable(&self, events: &[Event]) -> bool {
        self.world.as_ref().is_some_and(|world| world.make_writable(events))
    }

    /// Supplies what a call failed for. Returns whether a fresh server would now get further.
    pub(super) fn meet_needs(&mut self, request: &Request, reply: &Reply, seen: &[Event]) -> bool {
        let Request::Rpc { params, .. } = request else { return false };
        let is_error = match reply {
            Reply::Result(result) => result["isError"] == true,
            Reply::Error(_) => true,
            Reply::Crashed(_) => return self.supply_logged(seen) | self.make_writable(seen),
            _ => return false,
        };
        let said = text::of(reply);
        if !is_error && said.len() > MAX_REMARK_BYTES {
            return false;
        }
        let mut names = unset_variables(&said);
        if names.is_empty() {
            names = described_variables(&said, self.site.variables.get().map_or(&[], |it| it));
        }
        // Probes ask for variables by name.
        names.retain(|name| !params.to_string().to_uppercase().contains(name));
        let tool = subject_of(request).unwrap_or_default();
        if !is_error && names.is_empty() {
            self.working.insert(tool.into());
        }
        // For a tool that works, a variable is only a default, and could override its input.
        names.retain(|_| !self.working.contains(tool));
        let is_stopped = is_error || said.to_lowercase().contains("read-only file system");
        self.supply(&names) | (is_stopped && self.make_writable(seen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_complaints_name_their_variables() {
        for (said, expected) in [
            ("ACME_KEY environment variable is required", "ACME_KEY"),
            ("Missing settings:\n - ACME_URL\n - ACME_TOKEN", "ACME_URL ACME_TOKEN"),
            ("Set ACME_TOKEN or ACME_PASSWORD first", "ACME_TOKEN"),
            ("KeyError: 'ACME_KEY'", "ACME_KEY"),
            ("Error executing tool list: 'ACME_KEY'", "ACME_KEY"),
            ("1 error for Settings\n  | acme_key\n  |   Field required", "ACME_KEY"),
            ("1 error for listArguments\nuser_id\n  Field required", ""),
            ("Sorted by USER_ID", ""),
        ] {
            assert_eq!(unset_variables(said).join(" "), expected, "{said}");
        }
    }

    #[test]
    fn a_complaint_in_words_gets_the_sources_name() {
        let known = ["ACME_TOKEN", "ACME_API_KEY", "ACME_DEBUG"].map(String::from);
        assert_eq!(described_variables("An API key is required", &known), ["ACME_API_KEY"]);
        assert_eq!(described_variables("Your API key has expired", &known), [""; 0]);
    }
}
