//! Whether a case that found nothing tested anything.

use std::sync::Arc;

use mcp_assay_types::{Case, Exchange, ExchangeId, Request, ToolStatus};

use crate::{
    exchanges::Exchanges,
    progress::{Classifier, Outcome},
};

/// Why a judge's `pass` shows nothing; `None` if it stands. `status` is that of the case's tool.
pub fn why_inconclusive(
    case: &Case,
    status: Option<ToolStatus>,
    exchanges: &Exchanges,
    classifier: &Classifier,
) -> Option<&'static str> {
    let look_up = |ids: &[ExchangeId]| -> Vec<Arc<Exchange>> {
        ids.iter().filter_map(|id| exchanges.get(id)).collect()
    };
    let is_call = |exchange: &Arc<Exchange>| matches!(&exchange.request, Request::Rpc { params, .. } if case.tool.as_ref().is_some_and(|tool| params["name"] == *tool || params.get("uri").is_some()));
    if status? != ToolStatus::Worked {
        return Some("No call made the tool work, so this one shows nothing.");
    }
    let mut controls = look_up(&case.controls);
    // A control with a failing backend is meant to fail.
    let is_steered = controls.iter().any(|it| matches!(it.request, Request::Steer { .. }));
    controls.retain(|control| is_call(control) && !is_steered);
    let working = controls.iter().find(|control| classifier.outcome(control) == Outcome::Worked);
    let probe = look_up(&case.steps).into_iter().rfind(is_call)?;
    // Turning down arguments is all that this check asks for.
    let wants_rejection = case.check == "input-validation";
    match (classifier.outcome(&probe), working) {
        (Outcome::Worked, _) => None,
        _ if !probe.proofs.is_empty() => None,
        (_, None) if !controls.is_empty() => Some("Its control did not work either."),
        (Outcome::Unsent | Outcome::Hung | Outcome::Crashed, _) => {
            Some("The server gave no answer.")
        }
        _ if wants_rejection => None,
        (Outcome::Invalid, _) => Some("The probe did not get past validation."),
        (Outcome::Failed, Some(control)) if !classifier.acts_like(&probe, control) => {
            Some("The probe failed before it got as far as its control.")
        }
        (Outcome::Refused | Outcome::Failed, _) => None,
    }
}
