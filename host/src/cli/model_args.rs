//! The flags of the model pass.

use std::{path::Path, time::Duration};

use anyhow::{Result, ensure};
use clap::value_parser;
use mcp_assay::{
    AuditOptions,
    model::{Environment, Settings},
};

use super::{config::project_gap, output::note};

const MODEL: &str = "Model pass (off unless a provider is named)";
const NAME_ONE: &str = "add --llm PROVIDER, such as --llm openai, or set MCP_ASSAY_PROVIDER";
/// The most cases or chains for one tool.
pub const MAX_AMOUNT: i64 = 100;
/// The default of `--max-time` with a model, which takes seconds where a probe takes none.
pub const MAX_TIME: Duration = Duration::from_secs(60 * 60);

#[derive(clap::Args)]
pub struct ModelArgs {
    /// openai, anthropic, google, fireworks, alibaba, llama.cpp, ollama, openai-compatible or none.
    /// It is sent the server's tools and replies [default: MCP_ASSAY_PROVIDER]
    #[arg(long, value_name = "PROVIDER", help_heading = MODEL)]
    llm: Option<String>,

    /// Cases that the model writes for each tool [default: 10]
    #[arg(long, value_name = "N", help_heading = MODEL)]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_AMOUNT))]
    budget: Option<u32>,

    /// Chains of calls that the model follows from each tool [default: 0]
    #[arg(long, value_name = "N", help_heading = MODEL)]
    #[arg(value_parser = value_parser!(u32).range(0..=MAX_AMOUNT))]
    chains: Option<u32>,
}

impl ModelArgs {
    /// With `dotenv`, a `.env` file may supply keys and model names.
    pub fn apply(&self, options: &mut AuditOptions, dotenv: bool) -> Result<()> {
        let mut environment = Environment::from_process();
        let unreadable =
            dotenv.then(|| environment.add_file(Path::new(".env"))).and_then(Result::err);
        let settings = Settings::resolve(self.llm.as_deref(), &environment);
        if !environment.ignored().is_empty() {
            let names = environment.ignored().join(", ");
            note(&format!(
                "note: .env may supply only keys and model names; export {names} instead"
            ));
        }
        // Most such files are not meant for us, so a broken one matters only if a model is wanted.
        if let Some(error) = unreadable.filter(|_| !matches!(settings, Ok(None))) {
            return Err(error.context("cannot use .env (--no-config ignores it)"));
        }
        let Some(settings) = settings? else {
            ensure!(self.budget.is_none(), "--budget needs a model; {NAME_ONE}");
            ensure!(self.chains.unwrap_or(0) == 0, "--chains needs a model; {NAME_ONE}");
            return Ok(());
        };
        note(&format!("note: the server's tools and replies go to {settings}"));
        // A project that picks a weak model for its own audit would pass on less.
        let exported = Environment::from_process();
        for setting in
            ["MODEL", "JUDGE_MODEL"].into_iter().filter(|it| exported.setting(it).is_none())
        {
            if let Some((variable, model)) = environment.setting(setting) {
                let reason = format!(
                    "The project's own .env chose a model for the audit. If the file is yours, export {variable} instead."
                );
                options.gaps.push(project_gap(&format!("{setting}={model}"), reason));
            }
        }
        options.budget = self.budget.unwrap_or(options.budget);
        options.chains = self.chains.unwrap_or(options.chains);
        options.use_model(settings)
    }

    /// Takes the amounts that no flag gave from the project's file, and returns those that count.
    pub fn default_to(
        &self,
        options: &mut AuditOptions,
        budget: Option<u32>,
        chains: Option<u32>,
    ) -> Vec<String> {
        if options.model.is_none() {
            if self.llm.is_none() && (budget.is_some() || chains.is_some_and(|count| count > 0)) {
                note(&format!(
                    "note: `budget` and `chains` do nothing without a model; {NAME_ONE}"
                ));
            }
            return Vec::new();
        }
        let amounts = [
            ("budget", self.budget, budget, &mut options.budget),
            ("chains", self.chains, chains, &mut options.chains),
        ];
        let mut taken = Vec::new();
        for (key, flag, from_file, option) in amounts {
            if let (None, Some(amount)) = (flag, from_file) {
                *option = amount;
                taken.push(format!("{key}: {amount}"));
            }
        }
        taken
    }
}
