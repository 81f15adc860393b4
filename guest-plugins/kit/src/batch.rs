//! Probes several inputs in one call, where the server allows that.

use mcp_assay_plugin::Value;

use crate::{attempt::Attempt, prober::Prober, schema::Input, trial::Trial, words};

impl Prober<'_> {
    /// Puts a value in each of several inputs, all in one call, and gives a trial for each.
    ///
    /// An input gets a call of its own if the shared one stopped early, or if `is_suspect` holds for
    /// its index and the shared trial, so that a finding names the right input.
    pub fn send_batch(
        &self,
        values: &[(&Input, String)],
        is_suspect: &dyn Fn(usize, &Trial) -> bool,
    ) -> Vec<Trial> {
        let shared = self.share_call(values);
        let mut trials = Vec::new();
        for (index, (input, value)) in values.iter().enumerate() {
            let serves = |(trial, arguments): &&(Trial, Value)| {
                let holds_value = |kept: &Value| kept == value || kept.get(value).is_some();
                input.get(arguments).is_some_and(holds_value)
                    && !self.fell_short(trial)
                    && !is_suspect(index, trial)
            };
            trials.push(match shared.as_ref().filter(serves) {
                Some((trial, _)) => trial.clone(),
                None => self.send_alone(input, value),
            });
        }
        trials
    }

    /// Sends a batch with one attempt for each input, and files them all. Gives each trial, and
    /// whether it showed a flaw.
    pub fn probe_batch(&self, probes: Vec<(&Input, String, Attempt)>) -> Vec<(bool, Trial)> {
        let values = Vec::from_iter(probes.iter().map(|(input, value, _)| (*input, value.clone())));
        let trials =
            self.send_batch(&values, &|index, trial| self.shown(&probes[index].2, trial).is_flaw());
        let filed = probes.iter().zip(trials).map(|((input, _, attempt), trial)| {
            (self.file(Some(input), attempt, &trial).is_flaw(), trial)
        });
        filed.collect()
    }

    fn send_alone(&self, input: &Input, value: &str) -> Trial {
        let trial = self.send_value(input, value);
        let mut picky = self.session.picky.borrow_mut();
        match self.fell_short(&trial) {
            true => picky.insert(input.parameter.clone()),
            false => picky.remove(&input.parameter),
        };
        trial
    }

    /// One call for as many of the values as will go together. An error often says which will not.
    fn share_call(&self, values: &[(&Input, String)]) -> Option<(Trial, Value)> {
        let mut sharing: Vec<&(&Input, String)> = values.iter().collect();
        sharing.retain(|(input, _)| !self.session.picky.borrow().contains(&input.parameter));
        while sharing.len() > 1 {
            let mut arguments = self.scenario.arguments.clone();
            for (input, value) in &sharing {
                input.put(&mut arguments, value.as_str().into());
            }
            let (trial, count) = (self.send(None, arguments.clone()), sharing.len());
            let names = |word: &str| words::find_word(&trial.call.text, word).is_some();
            if self.fell_short(&trial) {
                sharing.retain(|(input, value)| !names(value) && !names(&input.field.name));
            }
            if sharing.len() == count {
                return Some((trial, arguments));
            }
        }
        None
    }
}
