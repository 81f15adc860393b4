//! An example plugin that plays all four roles.

use mcp_assay_plugin::{
    Batch, Case, CaseId, Finding, Generator, Item, Judge, Reporter, Scanner, Server, Severity,
    Stage, Value, Verdict, audit, export, json, parse,
};

const DEBUG_SWITCH: &str = "example/debug-switch";

struct Tour;

export!(Tour: Generator, Judge, Scanner, Reporter);

impl Generator for Tour {
    fn generate(server: &dyn Server, stage: Stage, focus: Option<Item>) -> Result<(), String> {
        let (Stage::Probe, Some(tool)) = (stage, focus.filter(Item::is_tool)) else {
            return Ok(());
        };
        let mut arguments = audit::fact(&format!("working/{}", tool.name)).unwrap_or(json!({}));
        let control = server.call_tool(&tool.name, &arguments);
        arguments["debug"] = true.into();
        let probe = server.call_tool(&tool.name, &arguments);
        let case = Case::new(DEBUG_SWITCH, "hidden-argument", &tool.name, vec![probe.id]);
        server.file_case(&Case { controls: vec![control.id], ..case });
        Ok(())
    }
}

impl Judge for Tour {
    fn judge(batch: Batch) -> Result<Vec<Verdict>, String> {
        let ours = batch.cases.iter().filter(|(_, case)| case.check == DEBUG_SWITCH);
        Ok(ours.filter_map(|(id, case)| rule(&batch, *id, case)).collect())
    }
}

fn rule(batch: &Batch, id: CaseId, case: &Case) -> Option<Verdict> {
    let probe = batch.exchange(*case.steps.first()?)?;
    let control = batch.exchange(*case.controls.first()?)?;
    Some(if probe.text().contains("DEBUG") && !control.text().contains("DEBUG") {
        Verdict::fail(id, case.finding(Severity::Medium, "`debug: true` turns on debug output."))
    } else {
        Verdict::pass(id, "The argument added no debug output.")
    })
}

impl Scanner for Tour {
    fn scan() -> Result<Vec<Finding>, String> {
        let tools = audit::surface().items.into_iter().filter(Item::is_tool);
        let undescribed = tools.filter(|tool| !tool.json()["description"].is_string());
        let finding =
            Finding::new("example/undescribed-tool", "missing", Severity::Info, "No description.");
        Ok(undescribed.map(|tool| Finding { tool: Some(tool.name), ..finding.clone() }).collect())
    }
}

impl Reporter for Tour {
    fn render(_format: &str, report: &str, _options: &Value) -> Result<Vec<u8>, String> {
        let count = parse(report)["findings"].as_array().map_or(0, Vec::len);
        Ok(format!("{count} findings\n").into_bytes())
    }
}
