//! The calls of `steps`. Several payloads or results travel as one body, each after its length in four bytes.

use serde::Deserialize;
use serde_json::{Value, json};
use wasmtime::{Result, error::Context};

use crate::{
    bindings::jobcell::job::steps::{Event, Host, StepFailure},
    capabilities::job::Job,
    model::limits::MAP_CHILDREN,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum StepCall {
    Run(String),
    Sleep(String, u64),
    Wait(String, Option<u64>),
    Call(String, String),
    Map(String, String),
    Next(bool),
    Enter(Option<u32>),
    Finish(u32),
    Fail(u32, #[serde(with = "Failure")] StepFailure),
}

#[derive(Deserialize)]
#[serde(remote = "StepFailure", tag = "tag", content = "val", rename_all = "kebab-case")]
enum Failure {
    Retry(String),
    RetryAfter((String, u64)),
    Snooze((String, u64)),
    Abandon(String),
    Exception((String, String, String)),
}

pub(super) enum StepReply {
    Json(Value),
    /// The step, in four bytes, and then its results.
    Done(Vec<u8>),
}

pub(super) async fn answer(job: &mut Job, call: StepCall, body: &[u8]) -> Result<StepReply> {
    Ok(StepReply::Json(match call {
        StepCall::Run(name) => json!(Host::run(job, name).await?),
        StepCall::Sleep(name, duration_ms) => json!(job.sleep(name, duration_ms).await?),
        StepCall::Wait(name, timeout_ms) => json!(job.wait(name, timeout_ms).await?),
        StepCall::Call(name, job_type) => json!(job.call(name, job_type, body.into()).await?),
        StepCall::Map(name, job_type) => json!(job.map(name, job_type, split(body)?).await?),
        StepCall::Enter(step) => json!(job.enter(step).await?),
        StepCall::Finish(step) => json!(job.finish(step, body.into()).await?),
        StepCall::Fail(step, failure) => json!(job.fail(step, failure).await?),
        StepCall::Next(may_wait) => match job.next(may_wait).await? {
            Event::Start(step) => json!({ "tag": "start", "val": step }),
            Event::Failed(failed) => json!({ "tag": "failed", "val": failed }),
            Event::Idle(delay_ms) => json!({ "tag": "idle", "val": delay_ms }),
            Event::Done((step, results)) => {
                let mut bytes = step.to_le_bytes().to_vec();
                for result in results {
                    bytes.extend((result.len() as u32).to_le_bytes());
                    bytes.extend(result);
                }
                return Ok(StepReply::Done(bytes));
            }
        },
    }))
}

/// It stops soon after there are too many.
fn split(mut body: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut parts = Vec::new();
    while parts.len() < 100 * MAP_CHILDREN
        && let Some((length, rest)) = body.split_first_chunk()
    {
        let part;
        (part, body) =
            rest.split_at_checked(u32::from_le_bytes(*length) as usize).context("a payload is cut short")?;
        parts.push(part.into());
    }
    Ok(parts)
}
