//! Finds a request's route in the stand-in's table.

use mcp_assay_types::payload::Route;

use crate::Answer;

pub(super) fn answer(routes: &[Route], method: &str, url: &str, body: &str) -> Option<Answer> {
    let Route { status, headers, body, .. } =
        routes.iter().find(|route| route.takes(method, url, body))?.clone();
    Some(Answer { status: if status == 0 { 200 } else { status }, headers, body })
}
