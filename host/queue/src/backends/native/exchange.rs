//! Turns stored records into claims.

use bytes::Bytes;

use super::{effects::ChildQueues, queue::NativeQueue};
use crate::{
    Claim, ClaimRequest, Exchanged, Policy, Result, Settled, backends::shared::keys::DATA,
    model::json::unstamp,
};

pub(super) async fn exchange(
    queue: &NativeQueue,
    settled: &[Settled],
    request: &ClaimRequest,
    policy: &Policy,
) -> Result<Exchanged> {
    let children = ChildQueues::of(queue, settled);
    let add_effects = |call: &mut _, effects: &_| children.add_effects(call, effects);
    let (mut exchanged, metas) =
        queue.keyspace.exchange_with_effects(settled, request, policy, &children.keys, &add_effects).await?;
    fetch_large_records(queue, &mut exchanged.claims).await?;
    let with_metas = exchanged.claims.iter_mut().zip(metas);
    let rooted: Vec<_> = with_metas
        .filter_map(|(claim, meta)| Some((claim, queue.keys.root(&meta.root?), meta.root_ms)))
        .collect();
    if !rooted.is_empty() {
        let keys: Vec<_> = rooted.iter().map(|(_, key, _)| key).collect();
        let newest: Vec<Option<Bytes>> =
            queue.keyspace.connection.query(redis::cmd("MGET").arg(keys)).await?;
        for ((claim, _, root_ms), newest_ms) in rooted.into_iter().zip(newest) {
            let newest_ms = newest_ms.and_then(|digits| str::from_utf8(&digits).ok()?.parse::<i64>().ok());
            claim.superseded = newest_ms.is_some_and(|newest_ms| newest_ms > root_ms);
        }
    }
    // A job that has gone since its claim, as when its queue is deleted, has nothing left to settle.
    exchanged.claims.retain(|claim| claim.payload.len() == claim.stored_bytes);
    for claim in &mut exchanged.claims {
        (claim.enqueued_at, claim.payload) = unstamp(std::mem::take(&mut claim.payload));
    }
    Ok(exchanged)
}

/// The script gives only their sizes, because passing them through Lua takes Redis several times as long.
async fn fetch_large_records(queue: &NativeQueue, claims: &mut [Claim]) -> Result<()> {
    let lacking = Vec::from_iter(claims.iter_mut().filter(|claim| claim.payload.len() < claim.stored_bytes));
    if lacking.is_empty() {
        return Ok(());
    }
    let (keyspace, mut command) = (&queue.keyspace, redis::cmd("HMGET"));
    command.arg(queue.keys.in_queue(DATA));
    lacking.iter().for_each(|claim| _ = command.arg(&*keyspace.local(&claim.id)));
    let bytes = lacking.iter().map(|claim| claim.stored_bytes).sum();
    let fetch = Box::pin(keyspace.connection.query::<Vec<Option<Bytes>>>(&command));
    let records = keyspace.connection.within_share(&keyspace.name.tenant, bytes, fetch).await?;
    for (claim, record) in lacking.into_iter().zip(records) {
        if let Some(record) = record {
            (claim.stored_bytes, claim.payload) = (record.len(), record);
        }
    }
    Ok(())
}
