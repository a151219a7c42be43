//! The concurrency and the rates that the operator has set for a tenant's job type. They outlast the tenant's deploys.

use jobcell_queue::{Error, JobType, Policy, Tenant, admin::OperatorLimits};

use crate::{
    caller::{Caller, forbidden},
    problem::Problem,
    wire::{HandlerSettings, Limit},
};

/// Refuses what a tenant asks for beyond them.
pub(super) fn check(
    caller: &Caller,
    limits: Option<&OperatorLimits>,
    asked: &HandlerSettings,
) -> Result<(), Problem> {
    let Some(limits) = limits.filter(|_| caller.operator().is_err()) else { return Ok(()) };
    let mut allowed = Policy::default();
    allowed.concurrency = asked.concurrency.and_then(|Limit(limit)| limit);
    allowed.rate = asked.rate.and_then(|Limit(limit)| limit);
    allowed.key_rate = asked.key_rate.and_then(|Limit(limit)| limit);
    limits.apply_to(&mut allowed);
    let key_rate = limits.key_rate.filter(|_| asked.key_rate.is_some_and(|it| it.0 != allowed.key_rate));
    let key_concurrency =
        limits.key_concurrency.filter(|&most| asked.key_concurrency.is_some_and(|it| it.0 > Some(most)));
    let concurrency =
        limits.concurrency.filter(|_| asked.concurrency.is_some_and(|it| it.0 != allowed.concurrency));
    let rate = limits.rate.filter(|_| asked.rate.is_some_and(|it| it.0 != allowed.rate));
    let passed = [
        concurrency.map(|it| format!("a concurrency of {it}")),
        rate.map(|it| format!("a rate of {it}")),
        key_concurrency.map(|it| format!("a concurrency of {it} for each key")),
        key_rate.map(|it| format!("a rate of {it} for each key")),
    ];
    match passed.into_iter().flatten().next() {
        Some(limit) => Err(forbidden(format!(
            "the operator has limited this type to {limit}\nhelp: stay within that, or ask the operator to lift it"
        ))),
        None => Ok(()),
    }
}

/// Keeps those that `given` has, if they are the operator's.
pub(super) async fn set(
    caller: &Caller,
    tenant: &Tenant,
    job_type: &JobType,
    given: &HandlerSettings,
) -> Result<(), Error> {
    if caller.operator().is_err() {
        return Ok(());
    }
    change(tenant, job_type, |limits| {
        limits.concurrency = given.concurrency.map_or(limits.concurrency, |Limit(limit)| limit);
        limits.key_concurrency = given.key_concurrency.map_or(limits.key_concurrency, |Limit(limit)| limit);
        limits.key_rate = given.key_rate.map_or(limits.key_rate, |Limit(limit)| limit);
        limits.rate = given.rate.map_or(limits.rate, |Limit(limit)| limit);
    })
    .await
}

/// In the operator's own tenant, the operator's deploy replaces them as it does every setting.
pub(super) async fn forget_own(caller: &Caller, tenant: &Tenant, job_type: &JobType) -> Result<(), Error> {
    if caller.operator().is_err() || !tenant.name().is_default() {
        return Ok(());
    }
    change(tenant, job_type, |limits| *limits = OperatorLimits::default()).await
}

async fn change(
    tenant: &Tenant,
    job_type: &JobType,
    change: impl Fn(&mut OperatorLimits),
) -> Result<(), Error> {
    let before = tenant.settings().await?.type_limits.remove(job_type).unwrap_or_default();
    let mut after = before;
    change(&mut after);
    // Each change to a tenant has the daemons read all its handlers again.
    if after == before {
        return Ok(());
    }
    let changed = tenant.change(|settings| {
        change(settings.type_limits.entry(job_type.clone()).or_default());
        settings.type_limits.retain(|_, limits| *limits != OperatorLimits::default());
        Ok(())
    });
    changed.await.map(drop)
}
