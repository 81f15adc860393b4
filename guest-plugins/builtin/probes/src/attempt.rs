//! What a generator tells the judge about a case: what to look for, and what is at stake.

use mcp_assay_plugin::{Case, ExchangeId, json};
use serde::{Deserialize, Serialize};

use crate::{check, sign::Sign, world::World};

/// How the reach that a probe tests stands to what the server says and enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// It is what the tool is for.
    Declared,
    /// It is a weakness that does no harm by itself.
    Minor,
    /// The server neither declares nor limits it.
    Unguarded,
    /// The server states or enforces a limit on it.
    Limited,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    #[serde(skip)]
    pub check: &'static str,
    #[serde(skip)]
    pub technique: &'static str,
    #[serde(flatten)]
    pub sign: Sign,
    pub standing: Standing,
    /// Shared by findings that one repair would close.
    pub cause: Option<String>,
}

impl Attempt {
    pub fn new(check: &'static str, technique: &'static str, sign: Sign) -> Self {
        Self { check, technique, sign, standing: Standing::Unguarded, cause: None }
    }

    pub fn standing(self, standing: Standing) -> Self {
        Self { standing, ..self }
    }

    pub fn cause(self, cause: &str) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    pub fn case(
        &self,
        tool: &str,
        parameter: Option<&str>,
        steps: Vec<ExchangeId>,
        controls: Vec<ExchangeId>,
    ) -> Case {
        Case {
            parameter: parameter.map(String::from),
            controls,
            extra: json!(self).to_string(),
            ..Case::new(self.check, self.technique, tool, steps)
        }
    }

    /// `None` for a case that names no sign. Another generator may name a sign and no standing.
    pub fn of(case: &Case) -> Option<Self> {
        serde_json::from_str(&case.extra).ok().or_else(|| {
            let sign = serde_json::from_str(&case.extra).ok()?;
            let world = World::get();
            let entry = world
                .offer()
                .entries
                .iter()
                .find(|entry| Some(&entry.name) == case.tool.as_ref())?;
            // A tool that runs anything reaches everything.
            let runs_anything = entry.standing(check::CODE, &world) == Standing::Declared;
            let standing = if runs_anything {
                Standing::Declared
            } else {
                entry.standing(&case.check, &world)
            };
            Some(Self::new("", "", sign).standing(standing))
        })
    }
}
