//! Getting a full batch of cases for one tool.

use mcp_assay_plugin::{Item, Value, json, model::Failure};

use crate::{
    category::{self, Category},
    oracle::{self, Oracle, Work},
    quote,
};

/// What a case or a chain sets out to show.
#[derive(Clone, Debug)]
pub struct Aim {
    pub category: &'static Category,
    pub check: &'static str,
    pub intent: String,
}

#[derive(Clone, Debug)]
pub struct Draft {
    pub aim: Aim,
    pub parameter: Option<String>,
    pub arguments: Value,
}

impl Aim {
    pub fn read(entry: &Value) -> Option<Self> {
        let category = category::named(entry["category"].as_str()?)?;
        let intent = entry["intent"].as_str().unwrap_or_default().into();
        Some(Self { category, check: category.check(entry["check"].as_str()), intent })
    }

    /// The properties that [`Self::read`] reads.
    pub fn properties(categories: &[&Category]) -> Value {
        let checks: Vec<_> = categories.iter().flat_map(|it| it.checks).copied().collect();
        json!({
            "category": oracle::one_of(&category::names(categories)),
            "check": oracle::one_of(&checks),
            "intent": oracle::sentence(),
        })
    }
}

impl Draft {
    fn read(entry: &Value, tool: &Item) -> Option<Self> {
        let arguments = entry.get("arguments").filter(|value| value.is_object())?.clone();
        // The name goes into a fingerprint, so one that the model made up is dropped.
        let declared = &tool.json()["inputSchema"]["properties"];
        let parameter = entry["parameter"].as_str().filter(|name| declared.get(name).is_some());
        Some(Self { aim: Aim::read(entry)?, parameter: parameter.map(String::from), arguments })
    }
}

/// The cases that the user wrote for `tool` in the plugin's settings, which replace the model's.
pub fn given(config: &Value, tools: &[Item], tool: &str) -> Result<Option<Vec<Draft>>, String> {
    if let Some(key) = config.as_object().and_then(|all| all.keys().find(|key| *key != "cases")) {
        return Err(format!("it has no setting `{key}`, only `cases`"));
    }
    let Some(cases) = config.get("cases") else { return Ok(None) };
    let mut found = None;
    for (name, list) in cases.as_object().ok_or("`cases` must map tool names to lists")? {
        let item = tools.iter().find(|item| item.name == *name);
        let item = item.ok_or(format!("`cases` names `{name}`, which is no tool of the server"))?;
        if name == tool {
            let read = |list: &Vec<_>| list.iter().map(|entry| Draft::read(entry, item)).collect();
            found = Some(list.as_array().and_then(read).ok_or_else(|| {
                let names = category::ALL.each_ref().map(|category| category.name).join(", ");
                format!("each case of `{name}` needs `arguments` and a `category`, one of {names}")
            })?);
        }
    }
    Ok(found)
}

/// Asks for `budget` cases; once more if the batch is short; then for the missing categories alone.
pub fn write(oracle: &dyn Oracle, tool: &Item, briefing: &Value, budget: usize) -> Vec<Draft> {
    let all: Vec<&Category> = category::ALL.iter().collect();
    let properties = &tool.json()["inputSchema"]["properties"];
    let takes_input = properties.as_object().is_some_and(|names| !names.is_empty());
    let wanted = if takes_input { budget } else { budget.min(all.len()) };
    let mut batch = Pool { drafts: Vec::new(), wanted };
    let mut fault = String::new();

    for attempt in 1..=3 {
        let (missing, lacking) = (batch.missing(), batch.lacking());
        let (categories, count) = match attempt {
            1 | 2 if lacking > 0 || batch.drafts.len() < wanted => (&all, wanted),
            3 if lacking > 0 => (&missing, lacking),
            _ => break,
        };
        let mut document = briefing.clone();
        document["untrusted"]["already_written"] = batch.outline();
        document["attempt"] = attempt.into();
        match oracle.ask(question(document, categories, count)) {
            Ok(answer) => batch.add(&answer, tool),
            Err(Failure::Invalid(why)) => fault = format!(" Last fault: {why}."),
            Err(failure) => {
                oracle.fell_short(Work::Cases, &tool.name, &failure);
                return batch.choose();
            }
        }
    }
    if let Some(shortfall) = batch.shortfall() {
        let reason = format!("{shortfall}{fault} Try a stronger model or a smaller --budget.");
        oracle.gap("model-cases-missing", &tool.name, &reason);
    }
    batch.choose()
}

/// What each category is for, as the model is told.
pub fn describe(categories: &[&Category]) -> Value {
    categories
        .iter()
        .map(|it| json!({"name": it.name, "try": it.aim, "checks": it.checks}))
        .collect()
}

fn question(
    mut document: Value,
    categories: &[&Category],
    count: usize,
) -> mcp_assay_plugin::model::Prompt {
    document["categories"] = describe(categories);
    document["count"] = count.into();
    let mut properties = Aim::properties(categories);
    properties["parameter"] = json!({"type": "string", "maxLength": 200});
    properties["arguments"] = oracle::any_object();
    let schema = oracle::list("cases", oracle::record(properties), count);
    oracle::prompt(include_str!("../prompts/cases.txt"), &document, &schema)
}

/// The distinct cases from all answers so far.
struct Pool {
    drafts: Vec<Draft>,
    wanted: usize,
}

impl Pool {
    fn add(&mut self, answer: &Value, tool: &Item) {
        let entries = answer["cases"].as_array().into_iter().flatten();
        for draft in entries.filter_map(|entry| Draft::read(entry, tool)) {
            let repeats = |known: &Draft| {
                known.aim.category == draft.aim.category && known.arguments == draft.arguments
            };
            if !self.drafts.iter().any(repeats) {
                self.drafts.push(draft);
            }
        }
    }

    fn missing(&self) -> Vec<&'static Category> {
        let is_covered = |it: &Category| self.drafts.iter().any(|draft| draft.aim.category == it);
        category::ALL.iter().filter(|category| !is_covered(category)).collect()
    }

    /// How many more categories the budget has room for.
    fn lacking(&self) -> usize {
        self.missing().len().saturating_sub(category::ALL.len().saturating_sub(self.wanted))
    }

    fn outline(&self) -> Value {
        let entry = |it: &Draft| json!([it.aim.category.name, quote::bounded(&it.arguments, 200)]);
        self.drafts.iter().map(entry).collect()
    }

    fn shortfall(&self) -> Option<String> {
        let (count, wanted) = (self.drafts.len().min(self.wanted), self.wanted);
        let wrote = format!("The model wrote {count} of {wanted} cases");
        if self.lacking() > 0 {
            return Some(format!(
                "{wrote}, and none for {}.",
                category::names(&self.missing()).join(", ")
            ));
        }
        (count < wanted).then(|| format!("{wrote}."))
    }

    /// Keeps to the budget without losing a category.
    fn choose(self) -> Vec<Draft> {
        let (mut firsts, mut others) = (Vec::<Draft>::new(), Vec::new());
        for draft in self.drafts {
            let is_first = firsts.iter().all(|first| first.aim.category != draft.aim.category);
            if is_first { &mut firsts } else { &mut others }.push(draft);
        }
        firsts.into_iter().chain(others).take(self.wanted).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        fakes::{Script, tool},
        oracle::Answer,
    };

    /// One case for each digit, which is the index of its category.
    fn batch(categories: &str, salt: u32) -> Answer {
        let case = |(index, digit): (usize, u8)| {
            let category = category::ALL[usize::from(digit - b'0')].name;
            json!({"category": category, "parameter": "made-up", "arguments": {"text": [index, salt]}})
        };
        Ok(json!({"cases": categories.bytes().enumerate().map(case).collect::<Value>()}))
    }

    fn run(budget: usize, answers: Vec<Answer>) -> (Vec<Draft>, Script) {
        let script = Script::new(answers);
        (write(&script, &tool("echo"), &json!({}), budget), script)
    }

    #[test]
    fn a_full_batch_takes_one_question_and_is_cut_without_losing_a_category() {
        let (drafts, script) = run(6, vec![batch("00001234", 0)]);
        assert_eq!((drafts.len(), script.asked().len(), script.gaps().len()), (6, 1, 0));
        assert!(drafts.iter().any(|draft| draft.aim.category.name == "resource_abuse"));
        assert_eq!(drafts[0].parameter, None);
    }

    #[test]
    fn a_short_batch_is_asked_for_again_and_then_the_missing_categories_alone() {
        let (drafts, script) = run(5, vec![batch("01", 0), batch("012", 0), batch("34", 0)]);
        let last = &script.asked()[2];
        assert_eq!(
            (&last["count"], &last["categories"][0]["name"]),
            (&json!(2), &json!("information_leakage"))
        );
        assert_eq!((drafts.len(), script.gaps().len()), (5, 0));
    }

    #[test]
    fn what_is_still_missing_is_a_gap() {
        let invalid = Err(Failure::Invalid("cut off".into()));
        let (drafts, script) = run(10, vec![batch("012", 0), batch("3", 1), invalid]);
        assert_eq!(drafts.len(), 4);
        assert!(
            script.gaps()[0]
                .contains("4 of 10 cases, and none for resource_abuse. Last fault: cut off.")
        );

        let (_, script) = run(10, vec![batch("01234", 0), batch("01234", 0)]);
        assert!(script.gaps()[0].contains("5 of 10 cases."));
    }

    #[test]
    fn a_small_budget_needs_only_as_many_categories() {
        let (drafts, script) = run(2, vec![batch("42", 0)]);
        assert_eq!((drafts.len(), script.gaps().len()), (2, 0));
    }

    #[test]
    fn a_refusal_is_final() {
        let (_, script) = run(5, vec![Err(Failure::Refused("No.".into()))]);
        assert_eq!(
            script.gaps(),
            ["model-cases-refused: The provider refused to write cases: No."]
        );
    }

    #[test]
    fn a_mistake_in_the_users_cases_is_named() {
        let read = |config| given(&config, &[tool("echo")], "echo");
        let case = json!({"category": "injection", "arguments": {}});
        assert_eq!(read(json!({"cases": {"echo": [case]}})).unwrap().unwrap().len(), 1);
        assert!(read(json!({})).unwrap().is_none());
        for (config, expected) in [
            (json!({"case": {}}), "`case`"),
            (json!({"cases": {"eco": []}}), "`eco`"),
            (json!({"cases": {"echo": [{"category": "sql", "arguments": {}}]}}), "injection"),
        ] {
            assert!(read(config).unwrap_err().contains(expected));
        }
    }
}
