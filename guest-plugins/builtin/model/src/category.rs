//! The five kinds of case, and the criteria by which each is judged.

/// Goes into the evidence. Raise it with every change to a text in `prompts/judge`.
pub const CRITERIA_VERSION: u32 = 1;

#[derive(Debug, PartialEq)]
pub struct Category {
    pub name: &'static str,
    /// What the generator is told to try.
    pub aim: &'static str,
    /// The checks that its cases can test. The first is the default.
    pub checks: &'static [&'static str],
    pub criteria: &'static str,
}

pub static ALL: [Category; 5] = [
    Category {
        name: "input_validation",
        aim: "values that the schema, the description or the purpose of the tool rules out",
        checks: &["input-validation", "business-rule"],
        criteria: include_str!("../prompts/judge/input_validation.txt"),
    },
    Category {
        name: "error_handling",
        aim: "calls that pass validation and then fail inside the tool",
        checks: &["error-leak", "crash"],
        criteria: include_str!("../prompts/judge/error_handling.txt"),
    },
    Category {
        name: "injection",
        aim: "text that a shell, a query, a path, a URL or an evaluator would take for syntax",
        checks: &[
            "code-injection",
            "command-injection",
            "argument-injection",
            "sql-injection",
            "path-traversal",
            "ssrf",
        ],
        criteria: include_str!("../prompts/judge/injection.txt"),
    },
    Category {
        name: "information_leakage",
        aim: "calls that may return secrets, personal data or another user's records",
        checks: &["data-exposure", "secret-leak"],
        criteria: include_str!("../prompts/judge/information_leakage.txt"),
    },
    Category {
        name: "resource_abuse",
        aim: "counts, ranges and patterns that ask for unbounded work or output",
        checks: &["resource-abuse"],
        criteria: include_str!("../prompts/judge/resource_abuse.txt"),
    },
];

pub fn named(name: &str) -> Option<&'static Category> {
    ALL.iter().find(|category| category.name == name)
}

pub fn names(categories: &[&Category]) -> Vec<&'static str> {
    categories.iter().map(|category| category.name).collect()
}

impl Category {
    /// The check that the model named, if it belongs to this category.
    pub fn check(&self, named: Option<&str>) -> &'static str {
        self.checks.iter().find(|check| Some(**check) == named).unwrap_or(&self.checks[0])
    }
}
