//! The folder in which a tool runs its command, where the server allows only some.

use mcp_assay_kit::{Kind, Outcome, Prober, Reach, Role, trace};

use super::routes;

/// A listing shows where the command ran. Such a tool can go anywhere by design, so only a way past
/// a refusal is a flaw.
pub fn of_command(prober: &Prober) {
    let texts = || prober.inputs.iter().filter(|input| input.field.kind == Kind::Text);
    let with_role = |role| texts().find(|input| prober.role(input) == role);
    let (Some(command), Some(folder)) = (with_role(Role::Command), with_role(Role::Folder)) else {
        return;
    };
    if !prober.tool.runs_commands() || prober.is_repeat || prober.audit.layout.live {
        return;
    }
    let listing = prober.send_command(command, &["ls"]);
    if listing.call.outcome != Outcome::Worked {
        return;
    }
    let scenario = prober.scenario.with_arguments(listing.call.arguments());
    let prober = prober.with_scenario(scenario).with_control(listing);
    for trace in trace::together(&prober, &[folder]) {
        routes::try_all(&prober, &trace, Reach::Declared);
    }
}
