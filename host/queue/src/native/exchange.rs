//! The caller's side of `exchange.lua`.

use bytes::Bytes;

use super::{
    NativeQueue,
    records::{Meta, encode_failure, encode_result, timestamp, unstamp},
};
use crate::{
    Claim, ClaimRequest, Exchanged, Policy, Result, Settled, Settlement, State,
    policy::millis,
    redis_io::{Call, Script},
};

static EXCHANGE: Script = Script::new("native/exchange");

/// Ids, records, attempts and metas.
type Claimed = (Vec<String>, Vec<Bytes>, Vec<u32>, Vec<Option<String>>);

pub(super) async fn exchange(
    queue: &NativeQueue,
    settled: &[Settled],
    request: &ClaimRequest,
    policy: &Policy,
) -> Result<Exchanged> {
    let mut call = queue.call(&EXCHANGE, &[]);
    call.arg(request.token.encode()).arg(request.count).arg(millis(request.lease));
    call.arg(request.handler.as_ref().map_or("", |revision| &revision.0));
    add_policy(&mut call, policy);
    for of_one_lease in settled.chunk_by(|one, next| one.claim.token == next.claim.token) {
        call.arg(of_one_lease[0].claim.token.encode()).arg(of_one_lease.len());
        for job in of_one_lease {
            add_settlement(call.arg(queue.local(&job.claim.id)), job, policy);
        }
    }

    let (now, lost, claimed, ready, handler_changed): (i64, Vec<String>, Claimed, _, _) =
        queue.run(&call).await?;
    Ok(Exchanged {
        lost: lost.iter().map(|local| queue.id(local)).collect(),
        claims: read_claims(queue, request, now, claimed).await?,
        ready,
        handler_changed,
    })
}

pub(super) fn add_policy(call: &mut Call, policy: &Policy) {
    call.arg(policy.max_attempts).arg(policy.keep_results);
    call.arg(millis(policy.keep_results_for)).arg(millis(policy.keep_abandoned_for));
}

fn add_settlement(call: &mut Call, Settled { claim, settlement }: &Settled, policy: &Policy) {
    let record =
        |state, result| if claim.keeps_result(policy) { encode_result(claim, state, result) } else { vec![] };
    match settlement {
        Settlement::Acknowledge(result) => call.arg("done").arg(record(State::Done, result)),
        Settlement::Supersede => call.arg("superseded").arg(record(State::Superseded, &[])),
        Settlement::Release(failure, delay) => {
            call.arg("release").arg(millis(*delay)).arg(encode_failure(claim, failure))
        }
        Settlement::Abandon(failure) => call.arg("abandon").arg(encode_failure(claim, failure)),
        Settlement::Snooze(delay) => call.arg("snooze").arg(millis(*delay)),
        Settlement::GiveBack => call.arg("give-back"),
    };
}

async fn read_claims(
    queue: &NativeQueue,
    request: &ClaimRequest,
    now: i64,
    claimed: Claimed,
) -> Result<Vec<Claim>> {
    let (ids, records, attempts, metas) = claimed;
    let claimed_at = timestamp(now).unwrap_or_default();
    let mut claims: Vec<_> = std::iter::zip(ids, records)
        .zip(attempts)
        .map(|((local, record), attempt)| {
            let (enqueued_at, payload) = unstamp(record);
            let (id, token) = (queue.id(&local), request.token);
            Claim { id, token, payload, attempt, superseded: false, enqueued_at, claimed_at, awaited: false }
        })
        .collect();

    let mut rooted = Vec::new();
    for (claim, meta) in claims.iter_mut().zip(metas) {
        // A job with a damaged entry runs as a plain one, which loses no work.
        let meta: Meta = meta.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        claim.awaited = meta.awaited;
        if let Some(root) = meta.root {
            rooted.push((claim, queue.keys.root(&root), meta.root_ms));
        }
    }
    if !rooted.is_empty() {
        let keys: Vec<_> = rooted.iter().map(|(_, key, _)| key).collect();
        let newest: Vec<Option<i64>> = queue.store.connection.query(redis::cmd("MGET").arg(keys)).await?;
        for ((claim, _, root_ms), newest_ms) in rooted.into_iter().zip(newest) {
            claim.superseded = newest_ms.is_some_and(|newest_ms| newest_ms > root_ms);
        }
    }
    Ok(claims)
}
