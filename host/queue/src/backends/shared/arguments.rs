//! A policy and a filter as the arguments of a script.

use serde_json::{Map, Value};

use super::enqueue_options::sha1;
use crate::{
    Policy,
    model::{duration::millis, jobs::filter::Filter},
    redis::script::Call,
};

pub(crate) fn add_policy(call: &mut Call, policy: &Policy) {
    call.arg(policy.max_attempts).arg(policy.keep_results);
    call.arg(millis(policy.keep_results_for)).arg(millis(policy.keep_abandoned_for));
}

pub(crate) fn add_limits(call: &mut Call, policy: &Policy) {
    let text = |limit: Option<u32>| limit.map(|limit| limit.to_string()).unwrap_or_default();
    call.arg(text(policy.concurrency));
    for rate in [policy.rate, policy.key_rate] {
        call.arg(text(rate.map(|rate| rate.attempts))).arg(rate.map_or(0, |rate| millis(rate.period)));
    }
}

/// As `native/lib/filter.lua` takes it.
pub(crate) fn filter_fields(Filter { batch, order_key }: &Filter) -> Map<String, Value> {
    let fields = [
        ("batch", batch.as_ref().map(ToString::to_string)),
        ("order", order_key.as_deref().map(sha1)),
        ("order_key", order_key.clone()),
    ];
    fields.into_iter().filter_map(|(name, text)| Some((name.into(), text?.into()))).collect()
}
