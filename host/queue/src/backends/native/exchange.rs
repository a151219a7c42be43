//! Turns stored records into claims.

use bytes::Bytes;

use super::{effects::ChildQueues, queue::NativeQueue};
use crate::{ClaimRequest, Exchanged, Policy, Result, Settled, model::json::unstamp};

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
