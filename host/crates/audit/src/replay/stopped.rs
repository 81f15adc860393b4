//! Whether evidence that no longer shows was stopped by a fix, or only got less far.

use mcp_assay_types::{Exchange, Request};
use serde_json::Value;

use crate::progress::{Classifier, Outcome, is_program, is_request, text};

/// A report keeps only the start of a long reply.
const COMPARED_BYTES: usize = 1_000;

/// One step, as the report has it and as it went this time.
#[derive(Clone, Copy)]
pub struct Repeated<'a> {
    pub before: &'a Exchange,
    pub now: &'a Exchange,
}

/// The error says why a fix cannot be told from a scenario that broke.
pub fn check(controls: &[Repeated], steps: &[Repeated]) -> Result<(), String> {
    if let Some(control) = controls.iter().find(|control| !control.gets_as_far()) {
        return Err(control.doubt("Its harmless control gets less far than in the audit"));
    }
    let Some(stopped) = steps.iter().find(|step| !step.gets_as_far()) else { return Ok(()) };
    let outcome = Classifier::default().outcome(stopped.now);
    if outcome < Outcome::Invalid {
        return Err("The server hung or crashed on one of its calls.".into());
    }
    // Any other argument, such as an id that has gone stale, might be what stopped it.
    let is_alike = |control: &Repeated| {
        let others = differing_arguments(control.now, stopped.now);
        control.target() == stopped.target() && (others <= 1 || outcome == Outcome::Refused)
    };
    if controls.iter().any(is_alike) {
        Ok(())
    } else {
        Err(stopped.doubt("Its call gets less far, and no control shows that a fix is the cause"))
    }
}

impl Repeated<'_> {
    fn gets_as_far(&self) -> bool {
        let Self { before, now } = *self;
        let classifier = Classifier::default();
        let (then, outcome) = (classifier.outcome(before), classifier.outcome(now));
        let has_acted = before.events.iter().any(|event| is_request(event) || is_program(event));
        // A fix may replace a program with a library call, or change the wording, but hardly both.
        let is_as_before =
            has_acted && classifier.acts_like(now, before) || says_little_new(before, now);
        !matches!(now.request, Request::Rpc { .. }) || outcome >= then && is_as_before
    }

    /// The method, and the tool or prompt that it names.
    fn target(&self) -> Option<(&String, &Value)> {
        match &self.now.request {
            Request::Rpc { method, params } => Some((method, &params["name"])),
            _ => None,
        }
    }

    fn doubt(&self, what: &str) -> String {
        let said = text::of(&self.now.reply);
        let said = text::head(said.lines().next().unwrap_or_default(), 100);
        format!("{what} (\"{said}\"). Use the audit's options, or audit again.")
    }
}

/// Whether the reply opens mostly with words that it had before. Ids and times do not count.
fn says_little_new(before: &Exchange, now: &Exchange) -> bool {
    let (said, says) = (text::of(&before.reply), text::of(&now.reply));
    let echo = text::Echo::of([before, now]);
    let known = echo.other_words(&said);
    let mut words = echo.other_words(text::head(&says, COMPARED_BYTES));
    words.retain(|word| !text::has_digit(word));
    (said.is_empty() || !says.is_empty()) && 2 * words.difference(&known).count() <= words.len()
}

fn differing_arguments(one: &Exchange, other: &Exchange) -> usize {
    let (Value::Object(one), Value::Object(other)) = (text::input(one), text::input(other)) else {
        return 1;
    };
    let changed = one.iter().filter(|(name, value)| other.get(*name) != Some(value));
    changed.count() + other.keys().filter(|name| !one.contains_key(*name)).count()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{call, failed_call, request, with};

    /// A call that worked in the audit and asked the backend, and now gets `error` if there is one.
    fn step(job: &str, label: &str, error: Option<&str>) -> [Exchange; 2] {
        let arguments = json!({"job": job, "label": label});
        let backend = request("GET", "https://api.example/jobs");
        let before = with(call("export", arguments.clone(), "Exported"), backend);
        let now = error.map_or(before.clone(), |error| failed_call("export", arguments, error));
        [before, now]
    }

    fn is_fixed(control: Option<[Exchange; 2]>, probe: [Exchange; 2]) -> bool {
        fn repeated([before, now]: &[Exchange; 2]) -> Repeated<'_> {
            Repeated { before, now }
        }
        check(&Vec::from_iter(control.iter().map(repeated)), &[repeated(&probe)]).is_ok()
    }

    #[test]
    fn a_probe_that_is_stopped_beside_a_working_control_is_fixed() {
        let control = || Some(step("j-1", "sample", None));
        assert!(is_fixed(control(), step("j-1", "$(x)", Some("Invalid label"))));
        assert!(is_fixed(control(), step("j-1", "$(x)", None)));
    }

    #[test]
    fn a_broken_control_shows_no_fix() {
        let error = Some("Only closed jobs can be exported");
        assert!(!is_fixed(Some(step("j-1", "sample", error)), step("j-1", "$(x)", error)));
    }

    #[test]
    fn a_control_that_answers_something_else_shows_no_fix() {
        let step =
            |input, before, now| [before, now].map(|it| call("add", json!({"sum": input}), it));
        let unset = "Aseta ensin alue.";
        assert!(!is_fixed(Some(step("1+1", "2", unset)), step("run()", "0", unset)));
        assert!(!is_fixed(None, step("1+1", "2", unset)));
        assert!(is_fixed(Some(step("1+1", "2", "2")), step("run()", "0", "Vain numeroita.")));
    }

    #[test]
    fn a_stale_id_shows_no_fix() {
        let stale = || step("j-2", "$(x)", Some("No such job"));
        assert!(!is_fixed(None, stale()));
        assert!(!is_fixed(Some(step("j-1", "sample", None)), stale()));
    }

    #[test]
    fn an_error_in_unknown_words_that_skips_the_backend_shows_no_fix() {
        let [before, _] = step("j-2", "$(x)", None);
        let now = call("export", text::input(&before).clone(), "Työtä ei löydy");
        assert!(!is_fixed(None, [before, now]));
    }
}
