//! What the monitors share.

use sealcheck_harness::{RequirementId, Stop};
use sealcheck_reports::Mark;
use serde_json::Value;

use super::super::stage::Stage;

/// An accusation that rests on the request at this step of the transcript.
pub fn accuse_at(stage: &Stage, step: usize, requirement: RequirementId, message: impl Into<String>) -> Stop {
    blame(stage, step, requirement, Stop::accuse(message))
}

/// Rests `accusation` on the request at this step of the transcript.
pub fn blame(stage: &Stage, step: usize, requirement: RequirementId, accusation: Stop) -> Stop {
    stage.cx.mark(step, Mark::Wrong);
    accusation.under(requirement)
}

/// Every string value in `json`, at any depth.
pub fn strings(json: &Value) -> Vec<&str> {
    match json {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
