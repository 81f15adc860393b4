//! The changes to try after a call that did not work, going by what its reply says.

use mcp_assay_plugin::{
    Value, json,
    payload::{Fact, LearnedValue},
};

use super::{
    complaint::Complaint, learn, links, offers, parameters, paths, plan::Plan, prerequisites,
    prose, values,
};
use crate::{
    audit::Audit,
    choices,
    response::{Outcome, Response},
    role::Role,
    schema::{Input, Kind},
    words::{self, any_is_one_of, holds, says},
};

/// How many inputs are varied after one reply.
const MAX_SUSPECTS: usize = 6;
/// How many of a blamed input's own candidates come before any blind change.
const NEAR_CANDIDATES: usize = 3;
const MAX_VALUES: usize = 4;
/// A made-up one would replace the server's own.
const CREDENTIALS: &str = "token|password|secret|apikey|credentials|auth";

/// A changed plan.
pub struct Change {
    pub plan: Plan,
    /// The parameter that got another value, if that is the change.
    pub varied: Option<String>,
}

/// The changes that a reply calls for, and those that might help anyway. The likeliest are first.
#[derive(Default)]
pub struct Changes {
    pub directed: Vec<Change>,
    pub blind: Vec<Change>,
    /// The sets of parameters of which the reply asks for one.
    pub either: Vec<Vec<String>>,
}

/// A call that did not work.
pub struct Failure<'a> {
    pub audit: &'a Audit,
    pub plan: &'a Plan,
    pub response: &'a Response,
    pub complaint: &'a Complaint,
    /// The parameters that must stay as they are.
    pub barred: &'a [String],
}

fn whole(plan: Plan) -> Change {
    Change { plan, varied: None }
}

impl<'a> Failure<'a> {
    pub fn changes(&self) -> Changes {
        let Self { audit, plan, response, complaint, .. } = *self;
        let (suspects, groups) = (self.suspects(), self.wanted_groups());
        let [named_files, read_files] = paths::wanted(audit, response, complaint);
        let with_files = |files: &[_]| (!files.is_empty()).then(|| whole(plan.with_files(files)));

        let mut directed = Vec::from_iter(self.with_less());
        directed.extend(groups.iter().map(|group| whole(plan.with_all(group))));
        if let [group] = &groups[..] {
            directed.extend(group.iter().take(2).map(|input| whole(plan.with_all(&[input]))));
        }
        if !response.calls_out() {
            let schemas =
                parameters::asked_for(audit, plan.tool(), plan.inputs(), &response.text, complaint);
            directed.extend(schemas.into_iter().map(|it| whole(plan.with_schema(audit, it))));
            directed.extend(with_files(&named_files));
        }
        // An id that worked once may have been used up, or belong to another sandbox.
        if suspects.iter().any(|it| links::source(&plan.links, it, &plan.arguments).is_some()) {
            directed.push(whole(Plan { renews: true, ..plan.clone() }));
        }
        let unnamed = self.present().filter(|_| suspects.is_empty() && !response.calls_out());
        for input in suspects.iter().copied().chain(unnamed.take(MAX_SUSPECTS)) {
            let plans = offers::for_input(audit, plan, input, complaint, !suspects.is_empty());
            directed.extend(plans.into_iter().map(|plan| varying(input, plan)));
        }
        let earlier = self.after_others(&suspects);
        let near = suspects.iter().flat_map(|input| self.candidates(input).take(NEAR_CANDIDATES));
        if complaint.lacks_state() {
            directed.extend(earlier.into_iter().chain(near));
        } else {
            directed.extend(near.chain(earlier));
        }
        if complaint.wants_more() && groups.is_empty() && !response.calls_out() {
            directed.extend(self.with_more());
        }

        let mut blind =
            Vec::from_iter(offers::from_source(audit, plan, self.barred).into_iter().map(whole));
        blind.extend(with_files(&read_files));
        blind.extend(self.blind_values(&suspects));
        // Any other number may be that of a process which no call of ours has started.
        for changes in [&mut directed, &mut blind] {
            changes.retain(|change| !change.varied.as_deref().is_some_and(learn::is_process));
        }
        let names = |group: &Vec<&Input>| group.iter().map(|it| it.parameter.clone()).collect();
        let either =
            groups.iter().map(names).filter(|_| says(&complaint.gist, "or|one of")).collect();
        Changes { directed, blind, either }
    }

    /// Other words to look for, after a call that found nothing.
    pub fn other_queries(&self) -> Changes {
        let texts = self.present().filter(|input| input.field.kind == Kind::Text).take(2);
        let name = self.audit.fact::<LearnedValue>("name").filter(|it| !it.relayed);
        let mut blind = vec![whole(Plan { renews: true, ..self.plan.clone() })];
        for input in texts.filter(|input| self.role(input) == Role::Plain) {
            blind.extend(name.iter().map(|learned| self.taking(input, learned.clone())));
            blind.extend(self.candidates(input).take(2));
        }
        blind.truncate(MAX_VALUES);
        Changes { blind, ..Changes::default() }
    }

    /// Whether the reply finds fault with an input.
    pub fn blames(&self, parameter: &str) -> bool {
        self.suspects().iter().any(|input| input.parameter == parameter)
    }

    fn role(&self, input: &Input) -> Role {
        Role::of(self.plan.tool(), &input.field)
    }

    fn present(&self) -> impl Iterator<Item = &'a Input> + use<'a> {
        let Self { plan, barred, .. } = *self;
        plan.inputs().iter().filter(move |input| {
            input.get(&plan.arguments).is_some() && !barred.contains(&input.parameter)
        })
    }

    fn absent(&self) -> impl Iterator<Item = &'a Input> + use<'a> {
        let Self { plan, barred, .. } = *self;
        plan.inputs().iter().filter(move |input| {
            input.field.kind != Kind::Key
                && input.get(&plan.arguments).is_none()
                && !barred.contains(&input.parameter)
        })
    }

    /// The inputs that the reply repeats or names, the likeliest culprit first.
    pub fn suspects(&self) -> Vec<&'a Input> {
        let (sent, complaint) = (self.response.arguments(), self.complaint);
        let speaks_of_files = holds(&complaint.gist, "file|path|director|folder|extension|enoent");
        let rank = |input: &'a Input| {
            let is_repeated = input.get(&sent).is_some_and(|value| complaint.repeats(value));
            let is_named = complaint.mention(&input.field.name).is_some();
            let text = input.get(&sent).and_then(Value::as_str).unwrap_or_default();
            let signs = [
                is_repeated && is_named,
                is_repeated && (text.len() > 3 || complaint.quotes(text)),
                !self.role(input).is_path() && complaint.faulty_part(&text.into()).is_some(),
                is_named,
                is_repeated && complaint.lacks_thing(),
                speaks_of_files && self.role(input).is_path(),
            ];
            Some((signs.iter().position(|sign| *sign)?, input))
        };
        let mut ranked = Vec::from_iter(self.present().filter_map(rank));
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, input)| input).take(MAX_SUSPECTS).collect()
    }

    /// The absent inputs that the reply asks for. Those that it joins by "and" go together.
    fn wanted_groups(&self) -> Vec<Vec<&'a Input>> {
        let complaint = self.complaint;
        let mut named = Vec::new();
        let is_wanted = |input: &&Input| {
            complaint.wants_more() || !complaint.wants_less() && complaint.quotes(&input.field.name)
        };
        for input in self.absent().filter(is_wanted) {
            // An object is asked for by its own name, and not by those of its fields.
            let is_there = |name: &&str| {
                self.present().any(|it| it.parameter.split('.').any(|part| part == *name))
            };
            let outer = input.parameter.split('.').find(|name| !is_there(name));
            let span = complaint.mention(outer.unwrap_or(&input.field.name));
            let span = span
                .or_else(|| complaint.mention(&input.field.name).filter(|_| input.depth() <= 2));
            named.extend(span.map(|span| (span, input)));
        }
        named.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        named.dedup_by_key(|(span, _)| span.start);
        let has_choice = says(&complaint.gist, "or|one of");
        let (mut groups, mut end): (Vec<Vec<&Input>>, usize) = (Vec::new(), 0);
        for (span, input) in named {
            let between = complaint.gist.get(end..span.start).unwrap_or_default();
            let joins = !has_choice
                || (says(between, "and|with") || between.contains(['+', '&']))
                    && !says(between, "or");
            match groups.last_mut() {
                Some(group) if joins => group.push(input),
                _ => groups.push(vec![input]),
            }
            end = span.end;
        }
        groups.truncate(MAX_SUSPECTS);
        groups
    }

    /// Leaves out the last optional input that the reply objects to.
    fn with_less(&self) -> Option<Change> {
        let is_named = |input: &&Input| self.complaint.mention(&input.field.name).is_some();
        let last = self.present().filter(|input| !input.required).filter(is_named).last()?;
        self.complaint.wants_less().then(|| whole(self.plan.without(&[last])))
    }

    /// Adds one optional text, and then all optional inputs. A schema that requires nothing often
    /// just fails to say what it needs.
    fn with_more(&self) -> Vec<Change> {
        let is_safe = |input: &&Input| {
            input.depth() <= 3
                && input.field.kind != Kind::Boolean
                && !input.changes_branch()
                && !any_is_one_of(&words::split(&input.field.name), CREDENTIALS)
        };
        let optional = Vec::from_iter(self.absent().filter(is_safe));
        let is_label = |input: &&&Input| {
            any_is_one_of(&words::split(&input.field.name), "name|title|description|text|content")
        };
        let one = optional.iter().find(is_label).or(optional.first());
        let sets = one.map(std::slice::from_ref).into_iter().chain([&optional[..]]);
        sets.map(|inputs| whole(self.plan.with_all(inputs))).collect()
    }

    /// The input with each of its other candidates. A path keeps the extension that it was given.
    fn candidates(&self, input: &'a Input) -> impl Iterator<Item = Change> + use<'a> {
        let plan = self.plan;
        let current = input.get(&plan.arguments);
        let extension = |value: &'a Value| words::extension(value.as_str().unwrap_or_default());
        let (first, own) = (extension(&input.candidates[0]), current.map_or("", extension));
        let is_path = self.role(input).is_path() && !first.is_empty() && !own.is_empty();
        let values = input.candidates.iter().map(move |value| match value.as_str() {
            Some(path) if is_path && extension(value) == first => {
                format!("{}{own}", &path[..path.len() - first.len()]).into()
            }
            _ => value.clone(),
        });
        let is_other = move |value: &Value| {
            Some(value) != current && !value.is_null() && input.field.kind != Kind::Key
        };
        values.filter(is_other).map(move |value| varying(input, plan.with(input, value)))
    }

    fn taking(&self, input: &Input, learned: LearnedValue) -> Change {
        let mut plan = self.plan.with(input, values::typed(&learned.value, &input.field));
        plan.links = [&[(input.field.name.clone(), learned)], &plan.links[..]].concat().into();
        varying(input, Plan { renews: true, ..plan })
    }

    /// Calls another tool first, or takes a value from it that no name has linked.
    fn after_others(&self, suspects: &[&'a Input]) -> Vec<Change> {
        let Self { audit, plan, complaint, .. } = *self;
        let taker = suspects.iter().find(|input| {
            matches!(input.field.kind, Kind::Text | Kind::Number)
                && self.role(input) == Role::Plain
                && !learn::is_process(&input.field.name)
        });
        let mut changes = Vec::new();
        for other in prerequisites::likely(audit, plan.tool(), complaint) {
            let Some(call) = prerequisites::call_of(audit, other) else { continue };
            if let Some(input) = taker.filter(|_| complaint.lacks_thing()) {
                let mut facts = audit.host.facts(LearnedValue::PREFIX);
                facts.retain(|(_, fact)| fact["item"] == other.name.as_str());
                facts.sort_by_key(|(key, _)| !key.ends_with("id"));
                let given = facts.into_iter().filter_map(|(_, it)| serde_json::from_value(it).ok());
                let mut given: Vec<LearnedValue> = given.collect();
                given.dedup_by(|one, other| one.value == other.value);
                given.retain(|it| learn::may_take(audit, plan.tool(), it));
                given.retain(|it| !values::typed(&it.value, &input.field).is_null());
                changes.extend(given.into_iter().take(2).map(|it| self.taking(input, it)));
            }
            if !other.reads || complaint.lacks_state() {
                changes.push(whole(plan.after(other, &call)));
            }
        }
        changes
    }

    /// Other choices, fuller arguments, and the next candidates of each input in turn.
    fn blind_values(&self, suspects: &[&'a Input]) -> Vec<Change> {
        let Self { audit, plan, response, .. } = *self;
        let is_unread = response.outcome <= Outcome::Refused;
        let is_open = |input: &&Input| {
            matches!(input.field.kind, Kind::Text | Kind::Number)
                && !suspects.iter().any(|it| std::ptr::eq(*it, *input))
                && (is_unread || !audit.layout.live || self.role(input).is_path())
        };
        let mut others = Vec::from_iter(self.present().filter(is_open));
        others.sort_by_key(|input| !self.role(input).is_path());
        let varied = suspects.iter().chain(&others).take(MAX_SUSPECTS);
        let mut lists = Vec::from_iter(varied.map(|it| Vec::from_iter(self.candidates(it))));

        let choices = choices::others(plan.inputs(), &plan.arguments, 2).into_iter();
        let choices = choices.filter(|(input, _)| {
            input.required
                && !self.barred.contains(&input.parameter)
                && (is_unread || !audit.layout.live)
        });
        lists.push(choices.map(|(it, value)| varying(it, plan.with(it, value.clone()))).collect());
        let is_bare = |input: &&Input| {
            input.field.kind == Kind::Key && input.get(&plan.arguments) == Some(&json!({}))
        };
        let filled = plan.inputs().iter().filter(is_bare).map(|input| {
            let example =
                prose::json_example(plan.tool().about(&input.field)).filter(Value::is_object);
            whole(plan.with(input, example.unwrap_or_else(|| json!({ "name": values::PLAIN }))))
        });
        lists.push(filled.chain(self.with_more().pop()).collect());

        let mut lists = Vec::from_iter(lists.into_iter().map(Vec::into_iter));
        let rounds = (0..2 * MAX_VALUES)
            .flat_map(|_| Vec::from_iter(lists.iter_mut().filter_map(Iterator::next)));
        rounds.collect()
    }
}

fn varying(input: &Input, plan: Plan) -> Change {
    Change { plan, varied: Some(input.parameter.clone()) }
}
