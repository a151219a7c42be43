//! The caller's side of `inspect.lua`.

use bytes::Bytes;

use super::{
    NativeQueue,
    records::{decode_failures, decode_result, timestamp, unstamp},
};
use crate::{
    Error, Job, JobId, Result, State,
    redis_io::{Call, Script},
};

static INSPECT: Script = Script::new("native/inspect");

/// Id, place, score there, record, attempts and failures.
type Found = (String, String, Option<i64>, Bytes, u32, Bytes);

pub(super) async fn job(queue: &NativeQueue, id: &JobId) -> Result<Option<Job>> {
    Ok(read(queue, queue.call(&INSPECT, &[]).arg("id").arg(queue.local(id))).await?.pop())
}

pub(super) async fn jobs(queue: &NativeQueue, state: State, offset: u64, count: usize) -> Result<Vec<Job>> {
    let place = match state {
        State::Ready | State::Delayed | State::Claimed | State::Abandoned => state.as_str(),
        State::Done | State::Superseded | State::Cancelled | State::Expired => "ended",
        State::Waiting => return Ok(Vec::new()),
    };
    read(queue, queue.call(&INSPECT, &[]).arg(place).arg(offset).arg(count)).await
}

async fn read(queue: &NativeQueue, call: &Call) -> Result<Vec<Job>> {
    let found: Vec<Found> = queue.run(call).await?;
    found.into_iter().map(|found| decode(queue, found)).collect()
}

fn decode(queue: &NativeQueue, (local, place, score, record, attempts, failures): Found) -> Result<Job> {
    let id = queue.id(&local);
    let damaged = |error| Error::damaged(format!("job {id}"), error);
    let failures = decode_failures(&failures).map_err(damaged)?;
    let (stamp, body) = unstamp(record);
    let mut job = Job {
        id: id.clone(),
        queue: queue.name.clone(),
        state: State::Ready,
        attempts,
        enqueued_at: stamp,
        due_at: None,
        started_at: failures.last().and_then(|failure| failure.started_at),
        finished_at: None,
        payload: None,
        result: None,
        failures,
    };

    if place == "ended" {
        let (ending, result) = decode_result(&body).map_err(damaged)?;
        return Ok(Job {
            state: ending.state,
            attempts: ending.attempts,
            enqueued_at: ending.enqueued_ms.and_then(timestamp),
            started_at: timestamp(ending.started_ms),
            finished_at: stamp,
            result: (ending.state == State::Done).then_some(result),
            ..job
        });
    }
    job.state = place.parse()?;
    job.payload = Some(body);
    let time = score.and_then(timestamp);
    match job.state {
        State::Delayed => job.due_at = time,
        State::Claimed => job.started_at = time,
        State::Abandoned => job.finished_at = time,
        _ => {}
    }
    Ok(job)
}
