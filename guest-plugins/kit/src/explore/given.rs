//! The calls and answers that the search is given: by the user's examples file, and by the model.

use mcp_assay_plugin::{
    Reply, Value, json,
    payload::{Answers, Fact, OtherRequest, Suggested},
};

use crate::{runner::Runner, tool::Tool};

/// The arguments to try first. It also puts the user's answers for this tool in force.
pub fn calls(runner: &Runner, tool: &Tool) -> Vec<Value> {
    let (Runner { server, audit, .. }, id) = (runner, tool.id());
    let answers = audit.settings.answers.get(&tool.name).filter(|_| !audit.is_dry_run());
    if let Some(answers) = answers.filter(|_| audit.fact::<Answers>(&id).is_none()) {
        let request = OtherRequest::Answers { item: Some(id.clone()), answers: answers.clone() };
        match server.call(&request.into()).reply {
            Reply::Blocked(why) | Reply::NotSent(why) => {
                let reason = format!(
                    "Its `answers` in the file for --examples were not used: {why} \
                     Use hosts such as example.com in them, or move them to `backend`."
                );
                audit.host.not_checked(&tool.omission("answers-not-used", reason));
            }
            _ => server.share(&Answers::key(&id), &json!(answers)),
        }
    }
    let examples = audit.settings.examples.get(&tool.name).and_then(Value::as_array);
    let suggested = audit.fact(&id).map(|Suggested(arguments)| arguments);
    suggested.into_iter().chain(examples.into_iter().flatten().cloned()).collect()
}
