//! The caller's side of `exchange.lua`.

use std::{
    collections::HashMap,
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use redis::Value;

use super::{
    arguments::{add_limits, add_policy},
    keyspace::Keyspace,
    large_records::record_and_size,
    records::{Meta, encode_failure, encode_result},
};
use crate::{
    Cause, Claim, ClaimRequest, Effects, Error, Exchanged, Failure, JobId, Policy, QueueName, Result,
    Settled, Settlement, State, TenantName,
    model::{
        claims::checkpoint::{Wait, WaitKind},
        duration::millis,
        files::JobFile,
        json::{timestamp, to_json},
    },
    redis::script::Call,
};

type AddEffects<'a> = &'a (dyn Fn(&mut Call, &Effects) + Sync);

/// What a queue's first claim is expected to bring.
const FIRST_CLAIM_BYTES: usize = 256 << 10;

/// A batch keeps no larger result, so none is sent for it.
const BATCH_RESULT_BYTES: usize = 16 << 10;

/// The same for a run that has called the job.
const CALLED_RESULT_BYTES: usize = 1 << 20;

/// Ids as lines, records or else their sizes, attempts, metas, and the de-duplication SHA-1s by id.
type Claimed = (Bytes, Vec<Value>, Vec<u32>, Vec<Option<Bytes>>, HashMap<Vec<u8>, Bytes>);

/// Lost, cancelled, conflicts, refused with the reasons, and unsettled. `lua/shared/lib/settle/store.lua` explains them.
type Report = (Vec<Bytes>, Vec<Bytes>, Vec<Bytes>, Vec<(Bytes, String)>, Vec<Bytes>);

/// Now, the report, claimed, ready, whether the handler changed, and the wait for the rate.
type Reply = (i64, Option<Report>, Claimed, u64, bool, Option<u64>);

impl Keyspace {
    /// Each claim's payload is still the whole stored record, or empty if the job has gone since. The metas are in the order of the claims,
    /// and are none if no job has one.
    pub(crate) async fn exchange(
        &self,
        settled: &[Settled],
        request: &ClaimRequest,
        policy: &Policy,
    ) -> Result<(Exchanged, Vec<Meta>)> {
        if settled
            .iter()
            .any(|job| job.checkpoint.is_some() || matches!(job.settlement, Settlement::Commit { .. }))
        {
            return Err(Error::Unsupported { feature: "state or child jobs", system: "PHP" });
        }
        self.exchange_with_effects(settled, request, policy, &[], &|_, _| {}).await
    }

    /// `add_effects` writes a commit's arguments, and `own_keys` are the keys that those refer to.
    pub(crate) async fn exchange_with_effects(
        &self,
        settled: &[Settled],
        request: &ClaimRequest,
        policy: &Policy,
        own_keys: &[String],
        add_effects: AddEffects<'_>,
    ) -> Result<(Exchanged, Vec<Meta>)> {
        let call = self.exchange_call(settled, request, policy, own_keys, add_effects);
        let (mut exchanged, metas, unsettled) = self.send_exchange(&call, request).await?;
        if !unsettled.is_empty() {
            let mut awaited =
                Vec::from_iter(settled.iter().filter(|job| unsettled.contains(&job.claim.id)).cloned());
            awaited.iter_mut().for_each(|job| job.claim.awaited = true);
            let no_claim = ClaimRequest::new(0, Duration::ZERO);
            let call = self.exchange_call(&awaited, &no_claim, policy, own_keys, add_effects);
            let (again, ..) = self.send_exchange(&call, &no_claim).await?;
            exchanged.ready = again.ready;
            exchanged.add_settlements_of(again);
        }
        Ok((exchanged, metas))
    }

    fn exchange_call(
        &self,
        settled: &[Settled],
        request: &ClaimRequest,
        policy: &Policy,
        own_keys: &[String],
        add_effects: AddEffects<'_>,
    ) -> Call {
        let mut call = self.call_with("jobs/exchange", own_keys);
        call.arg(request.token.encode()).arg(request.count).arg(millis(request.lease));
        call.arg(request.handler.as_ref().map_or("", |revision| &revision.0));
        add_policy(&mut call, policy);
        add_limits(&mut call, policy);
        for of_one_lease in in_claim_order(settled).chunk_by(|one, next| one.claim.token == next.claim.token)
        {
            let runs = || of_one_lease.chunk_by(|one, next| is_one_run(one, next));
            call.arg(of_one_lease[0].claim.token.encode()).arg(runs().count());
            for run in runs() {
                if success(run[0]).is_some() {
                    self.add_successes(&mut call, run, policy);
                    continue;
                }
                call.arg("").arg(run.len());
                for job in run {
                    add_settlement(
                        call.arg(&*self.local(&job.claim.id)),
                        job,
                        policy,
                        add_effects,
                        &self.name.tenant,
                    );
                }
            }
        }
        call
    }

    /// Also returns the jobs that are to be settled again with their results.
    async fn send_exchange(
        &self,
        call: &Call,
        request: &ClaimRequest,
    ) -> Result<(Exchanged, Vec<Meta>, Vec<JobId>)> {
        let expected_bytes = match self.claimed_bytes.load(Relaxed) {
            _ if request.count == 0 => 0,
            0 => FIRST_CLAIM_BYTES,
            last => last,
        };
        // Within one share, so that no lease runs while its jobs wait for room.
        let send = async {
            let sent_at = Instant::now();
            let mut reply = self.run::<Reply>(call).await?;
            let (_, _, (ids, records, ..), ..) = &mut reply;
            self.fetch_large_records(ids, records).await.map(|()| (sent_at, reply))
        };
        let (sent_at, reply) =
            self.connection.within_share(&self.name.tenant, (call, expected_bytes), Box::pin(send)).await?;
        let (now, report, claimed, ready, handler_changed, wait_ms) = reply;
        let (ids, records, attempts, metas, mut sha1s) = claimed;
        let records = Vec::from_iter(records.into_iter().map(record_and_size));
        if !records.is_empty() {
            self.claimed_bytes.store(records.iter().map(|(_, size)| size).sum(), Relaxed);
        }
        let metas: Vec<_> = metas.into_iter().map(Meta::read).collect();
        let claimed_at = timestamp(now).unwrap_or_default();
        let claims = ids.split(|&byte| byte == b'\n').zip(records).enumerate().map(
            |(index, (local, (payload, stored_bytes)))| Claim {
                id: self.id(local),
                token: request.token,
                position: index,
                stored_bytes,
                payload,
                attempt: attempts.get(index).copied().unwrap_or(1),
                superseded: false,
                kept_payload: None,
                enqueued_at: None,
                claimed_at,
                has_files: metas.get(index).map(|meta| meta.files).unwrap_or_default(),
                files: Vec::new(),
                ready_at: metas.get(index).and_then(|meta| timestamp(meta.ready_ms?)),
                traceparent: metas.get(index).and_then(|meta| meta.trace.clone()),
                follow_up: metas.get(index).and_then(|meta| meta.follow_up.as_ref()?.id(local)),
                info: metas.get(index).and_then(|meta| meta.info.clone()),
                is_in_batch: metas.get(index).is_some_and(|meta| meta.batch.is_some()),
                is_called: metas
                    .get(index)
                    .is_some_and(|meta| meta.follow_up.as_ref().is_some_and(|it| it.run.is_some())),
                run: metas.get(index).and_then(Meta::run).map(Box::new),
                dedup: if sha1s.is_empty() { None } else { sha1s.remove(local) },
                awaited: metas.get(index).is_some_and(|meta| meta.awaited),
            },
        );
        let (lost, cancelled, conflicts, refused, unsettled) = report.unwrap_or_default();
        let [lost, cancelled, conflicts, unsettled]: [Vec<_>; 4] = [lost, cancelled, conflicts, unsettled]
            .map(|ids| ids.iter().map(|local| self.id(local)).collect());
        let refused: Vec<_> = refused.into_iter().map(|(local, reason)| (self.id(&local), reason)).collect();
        let only_refused = refused.iter().map(|(id, _)| id).filter(|id| !conflicts.contains(id));
        let uncommitted = cancelled.iter().chain(&conflicts).chain(only_refused);
        let exchanged = Exchanged {
            lost,
            uncommitted: uncommitted.cloned().collect(),
            conflicts,
            refused,
            sent_at: Some(sent_at),
            claims: claims.collect(),
            ready,
            held_back_for: wait_ms.map(Duration::from_millis),
            handler_changed,
        };
        Ok((exchanged, metas, unsettled))
    }

    fn add_successes(&self, call: &mut Call, run: &[&Settled], policy: &Policy) {
        call.arg("done").arg(run.len()).arg(run.iter().map(|job| job.claim.stored_bytes).sum::<usize>());
        for job in run {
            call.arg(&*self.local(&job.claim.id));
        }
        let is_any_kept = run.iter().any(|job| job.claim.keeps_result(policy));
        call.arg(if is_any_kept { "kept" } else { "" });
        for job in run.iter().filter(|_| is_any_kept) {
            call.arg(record(&job.claim, policy, State::Done, success(job).unwrap_or_default(), &[]));
        }
    }
}

/// The result of a job that needs nothing but acknowledging. Scripts take those in bulk.
fn success(job: &Settled) -> Option<&[u8]> {
    match &job.settlement {
        Settlement::Acknowledge(result) if !is_passed_on(&job.claim, result) && job.checkpoint.is_none() => {
            Some(result)
        }
        _ => None,
    }
}

/// Sorts each row of plain successes, because the script takes jobs out of a lease fastest in the lease's own order.
fn in_claim_order(settled: &[Settled]) -> Vec<&Settled> {
    let mut sorted = Vec::from_iter(settled);
    for successes in sorted.split_mut(|job| success(job).is_none()) {
        // Leases keep their order, which is the order that results are listed in.
        let mut tokens = Vec::from_iter(successes.iter().map(|job| job.claim.token));
        tokens.dedup();
        let lease = |job: &Settled| tokens.iter().position(|&token| token == job.claim.token);
        successes.sort_by_cached_key(|job| (lease(job), job.claim.position));
    }
    sorted
}

fn is_one_run(one: &Settled, next: &Settled) -> bool {
    match (success(one), success(next)) {
        (Some(_), Some(_)) => one.claim.position + 1 == next.claim.position,
        (one, next) => one.is_none() && next.is_none(),
    }
}

/// Whether a follow-up, a run or a batch is to get the result.
fn is_passed_on(claim: &Claim, result: &[u8]) -> bool {
    claim.follow_up.is_some() || claim.is_called || (claim.is_in_batch && !result.is_empty())
}

fn record(claim: &Claim, policy: &Policy, state: State, result: &[u8], output_files: &[JobFile]) -> Vec<u8> {
    if claim.keeps_result(policy) { encode_result(claim, state, result, output_files) } else { Vec::new() }
}

/// For a follow-up's payload, which a script puts together without reading the result.
fn result_field(claim: &Claim, result: &[u8]) -> String {
    let limit = if claim.is_called { CALLED_RESULT_BYTES } else { BATCH_RESULT_BYTES };
    match str::from_utf8(result) {
        _ if claim.follow_up.is_none() && result.len() > limit => r#""result_omitted":true"#.into(),
        Ok(text) => format!("\"result\":{}", to_json(&text)),
        Err(_) => format!("\"result_base64\":\"{}\"", BASE64_STANDARD.encode(result)),
    }
}

fn add_settlement(
    call: &mut Call,
    Settled { claim, settlement, recording, checkpoint }: &Settled,
    policy: &Policy,
    add_effects: AddEffects<'_>,
    tenant: &TenantName,
) {
    if let Some(checkpoint) = checkpoint {
        call.arg("checkpoint").arg(checkpoint.number).arg(&checkpoint.version.0).arg(&checkpoint.lines[..]);
    }
    let record = |state, result, output_files| record(claim, policy, state, result, output_files);
    match (settlement, recording) {
        (Settlement::Acknowledge(result) | Settlement::Commit { result, .. }, _)
            if is_passed_on(claim, result) =>
        {
            let trace = claim.traceparent.as_ref().filter(|_| claim.follow_up.is_some());
            let trace = trace.map(|trace| format!("{trace},")).unwrap_or_default();
            call.arg("followed").arg(trace + &result_field(claim, result));
        }
        (Settlement::Release(..) | Settlement::Abandon(_) | Settlement::Wait(_), Some(recording)) => {
            _ = call.arg("recorded").arg(&recording[..])
        }
        _ => {}
    }
    match settlement {
        Settlement::Acknowledge(result) => call.arg("done").arg(record(State::Done, result, &[])),
        Settlement::Commit { result, effects, retry_delay } => {
            add_effects(call.arg("commit").arg(record(State::Done, result, &effects.output_files)), effects);
            call.arg(retry_delay.map(|delay| millis(delay).to_string()).unwrap_or_default());
            call.arg(encode_failure(claim, &Failure::new(Cause::Limit, "")))
        }
        Settlement::Supersede => call.arg("superseded").arg(record(State::Superseded, &[], &[])),
        Settlement::Release(failure, delay) => {
            call.arg("release").arg(millis(*delay)).arg(encode_failure(claim, failure))
        }
        Settlement::Abandon(failure) => {
            let action = if failure.cause == Cause::Unreadable { "unreadable" } else { "abandon" };
            call.arg(action).arg(encode_failure(claim, failure))
        }
        Settlement::Snooze(delay) => call.arg("snooze").arg(millis(*delay)),
        Settlement::GiveBack => call.arg("give-back").arg(claim.dedup.as_deref().unwrap_or_default()),
        Settlement::Step(step) => {
            call.arg("step").arg(if step.effects.is_some() { "effects" } else { "" });
            step.effects.iter().for_each(|effects| add_effects(call, effects));
            call.arg(step.files.as_ref().map(to_json).unwrap_or_default());
            call.arg(String::from_iter(step.awaited.iter().filter_map(|(stem, count)| {
                let queue = QueueName::native(tenant, &stem.job_type().ok()?).encode();
                Some(format!("{queue} {} {count}\n", String::from_utf8_lossy(&stem.local())))
            })))
        }
        Settlement::Wait(wait) => add_wait(call.arg("wait"), claim, wait),
    };
}

fn add_wait<'a>(call: &'a mut Call, claim: &Claim, wait: &Wait) -> &'a mut Call {
    call.arg(match wait.kind {
        WaitKind::Sleep => "sleep",
        WaitKind::Retry => "retry",
        WaitKind::Others => "wait",
    });
    call.arg(wait.until.map(|time| time.as_millisecond().to_string()).unwrap_or_default());
    call.arg(wait.received).arg(wait.wake_at.map(|count| count.to_string()).unwrap_or_default());
    call.arg(wait.failure.as_ref().map(|failure| encode_failure(claim, failure)).unwrap_or_default());
    call.arg(encode_failure(claim, &Failure::new(Cause::Limit, "")))
}
