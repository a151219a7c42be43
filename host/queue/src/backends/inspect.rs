//! The caller's side of `inspect.lua`.

use bytes::Bytes;

use super::backend::Backend;
use crate::{
    Error, Job, JobId, Result, State,
    backends::shared::{
        arguments::filter_fields,
        records::{Meta, decode_failures, decode_result},
    },
    model::{
        jobs::filter::Filter,
        json::{timestamp, to_json, unstamp},
    },
    redis::script::Call,
};

/// What a reply counts for in its tenant's share of Redis. Nothing tells its size beforehand.
const EXPECTED_BYTES: usize = 64 << 10;

/// Id, place, time there, record, attempts, failures, meta, files, and whether it has a journal.
type Found = (Bytes, String, Option<i64>, Bytes, u32, Bytes, Option<Bytes>, Bytes, bool);

impl dyn Backend {
    pub(crate) async fn job(&self, id: &JobId) -> Result<Option<Job>> {
        let keyspace = self.keyspace();
        Ok(self.read(keyspace.call("jobs/inspect").arg("id").arg(&*keyspace.local(id))).await?.1.pop())
    }

    /// Reads from position `offset` of the place where jobs in `state` are, which other states may share.
    /// Returns how many positions it read, which is none at the end.
    pub(crate) async fn jobs(
        &self,
        state: State,
        filter: &Filter,
        offset: u64,
        count: usize,
    ) -> Result<(u64, Vec<Job>)> {
        if (state == State::Waiting || !filter.is_empty()) && self.keyspace().name.source.is_some() {
            return Ok((0, Vec::new()));
        }
        let filter = if filter.is_empty() { String::new() } else { to_json(&filter_fields(filter)) };
        let mut call = self.keyspace().call("jobs/inspect");
        self.read(call.arg(state.place()).arg(offset).arg(count).arg(filter)).await
    }

    async fn read(&self, call: &Call) -> Result<(u64, Vec<Job>)> {
        let keyspace = self.keyspace();
        let (read, found): (u64, Vec<Found>) = keyspace
            .connection
            .within_share(&keyspace.name.tenant, (call, EXPECTED_BYTES), Box::pin(keyspace.run(call)))
            .await?;
        Ok((read, found.into_iter().map(|found| decode(self, found)).collect::<Result<_>>()?))
    }
}

fn decode(
    backend: &dyn Backend,
    (local, place, score, record, attempts, failures, meta, files, has_journal): Found,
) -> Result<Job> {
    let id = backend.keyspace().id(&local);
    let damaged = |error| Error::damaged(format!("job {id}"), error);
    let failures = decode_failures(&failures);
    let (stamp, body) = if place == "ended" { unstamp(record) } else { backend.open(record) };
    let meta = Meta::read(meta);
    let info = *meta.info.unwrap_or_default();
    let mut job = Job {
        id: id.clone(),
        queue: backend.keyspace().name.clone(),
        state: State::Ready,
        attempts,
        enqueued_at: stamp,
        due_at: None,
        started_at: failures.last().and_then(|failure| failure.started_at),
        finished_at: None,
        payload: None,
        kept_payload: None,
        result: None,
        result_omitted: false,
        priority: meta.priority,
        deadline: meta.deadline_ms.and_then(timestamp),
        batch: meta.batch.or(info.batch.clone()),
        info,
        follow_up: meta.follow_up.and_then(|follow_up| follow_up.id(&local)),
        progress: meta
            .progress
            .filter(|it| place == "claimed" && it.attempt == attempts)
            .map(|it| it.progress),
        traceparent: meta.trace,
        files: serde_json::from_slice(&files).unwrap_or_default(),
        output_files: Vec::new(),
        failures,
        has_journal,
        running_steps: meta
            .running
            .filter(|_| place == "claimed")
            .and_then(|json| serde_json::from_str(&json).ok())
            .unwrap_or_default(),
    };

    if place == "ended" {
        let (ending, mut result) = decode_result(&body).map_err(damaged)?;
        let payload_bytes = ending.payload_bytes.filter(|_| !ending.result_omitted);
        let kept_payload = payload_bytes.map(|bytes| result.split_off(result.len().saturating_sub(bytes)));
        let info = *ending.info.unwrap_or_default();
        return Ok(Job {
            kept_payload,
            batch: info.batch.clone(),
            info,
            state: ending.state,
            attempts: ending.attempts,
            enqueued_at: ending.enqueued_ms.and_then(timestamp),
            started_at: ending.started_ms.and_then(timestamp).or(job.started_at),
            follow_up: ending.follow_up,
            finished_at: stamp,
            result: (ending.state == State::Done && !ending.result_omitted).then_some(result),
            result_omitted: ending.result_omitted,
            files: ending.files,
            output_files: ending.output_files,
            ..job
        });
    }
    job.state = place.parse()?;
    job.payload = Some(body);
    let time = score.and_then(timestamp);
    match job.state {
        State::Delayed => job.due_at = time,
        State::Claimed | State::Cancelled => job.started_at = time,
        State::Abandoned => job.finished_at = time,
        _ => {}
    }
    Ok(job)
}
