//! Calls that take more than one request: rounds of input, and tasks.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use serde_json::{Map, Value, json};

use crate::{Client, Era, Outcome, answers, limits};

/// What to cancel if the caller gives up.
#[derive(Default)]
pub(crate) struct InFlight {
    pub request: AtomicU64,
    pub task: OnceLock<Value>,
}

impl Client {
    pub(crate) async fn complete(
        &self,
        method: &str,
        mut params: Value,
        in_flight: &InFlight,
    ) -> Outcome {
        let call = |method, params| {
            let id = self.new_id();
            in_flight.request.store(id, Ordering::Relaxed);
            self.call_as(id, self.era, method, params)
        };
        if self.era == Era::Legacy {
            if !self.needs(method, &params).task {
                return call(method, params).await;
            }
            params["task"] = json!({});
            return match call(method, params).await {
                Outcome::Result(result) if result["task"]["taskId"].is_string() => {
                    let id = in_flight.task.get_or_init(|| result["task"]["taskId"].clone());
                    call("tasks/result", json!({"taskId": id})).await
                }
                other => other,
            };
        }
        for _ in 0..limits::ROUNDS {
            let mut result = match call(method, params.clone()).await {
                Outcome::Result(result) => result,
                other => return other,
            };
            match (result["resultType"].as_str(), params.as_object_mut()) {
                (Some("task"), _) => {
                    let id = in_flight.task.get_or_init(|| result["taskId"].clone());
                    return self.await_task(id, result).await;
                }
                (Some("input_required"), Some(params)) => {
                    params.remove("inputResponses");
                    params.remove("requestState");
                    if let Some(responses) = self.respond(&result) {
                        params.insert("inputResponses".into(), responses);
                    }
                    if let Some(state) = result.get_mut("requestState") {
                        params.insert("requestState".into(), state.take());
                    }
                }
                _ => return Outcome::Result(result),
            }
        }
        let message = format!("the server still asked for input after {} rounds", limits::ROUNDS);
        Outcome::Error(json!({"code": -32603, "message": message}))
    }

    async fn await_task(&self, id: &Value, mut task: Value) -> Outcome {
        loop {
            if let Some(responses) = self.respond(&task) {
                let params = json!({"taskId": id, "inputResponses": responses});
                self.call(Era::Modern, "tasks/update", params).await;
            }
            let interval = task["pollIntervalMs"].as_u64().unwrap_or(100).clamp(10, 500);
            tokio::time::sleep(Duration::from_millis(interval)).await;
            task = match self.call(Era::Modern, "tasks/get", json!({"taskId": id})).await {
                Outcome::Result(task) => task,
                other => return other,
            };
            match task["status"].as_str() {
                Some("working" | "input_required") => {}
                Some("completed") => return Outcome::Result(task["result"].take()),
                _ if task["error"].is_object() => return Outcome::Error(task["error"].take()),
                _ => {
                    let message = "the task ended without a result";
                    return Outcome::Error(
                        json!({"code": -32603, "message": message, "data": task}),
                    );
                }
            }
        }
    }

    /// Answers the questions in a result. They count as incidents, like a legacy server's requests.
    fn respond(&self, result: &Value) -> Option<Value> {
        let requests = result["inputRequests"].as_object().filter(|map| !map.is_empty())?;
        let responses = requests.iter().filter_map(|(key, request)| {
            self.inbox.note(request);
            Some((key.clone(), answers::answer(&self.inbox, request)?))
        });
        Some(responses.collect::<Map<_, _>>().into())
    }
}
