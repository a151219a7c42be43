//! What jobcell survives: real daemons and real Redis servers under load, with faults in a seeded order.
//!
//! `FAULT_ROUNDS` says how often each run injects each of its faults, and `FAULT_SEED` picks the order.

mod audit;
mod daemons;
mod databases;
mod faults;
mod files;
mod load;
mod panics;
mod resumes;
mod run;
mod runs;
#[path = "../end-to-end/site.rs"]
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
mod site;
mod topologies;

use jobcell_test_support::Topology;

use crate::{faults::Fault::*, run::Run, site::BINARY};

#[test]
fn one_redis_that_syncs_every_write_loses_nothing() {
    let faults = [
        KillDaemon,
        FreezeDaemon,
        KillRedis,
        LoseReplies,
        Silence,
        ReadOnly,
        MaxMemory,
        ClockAhead,
        ClockBehind,
        TerminateWhileRedisIsAway,
        FullDisk,
        DamagedCache,
    ];
    Run::start(Topology::Standalone, 0, BINARY).inject(&faults).assert_sound(false);
}

#[test]
fn sentinel_loses_nothing_that_a_replica_has_confirmed() {
    let faults = [Failover, FailoverToLaggingReplica, FreezeDaemon];
    Run::start(Topology::Sentinel, 1, BINARY).inject(&faults).assert_sound(false);
}

#[test]
fn sentinel_without_durability_counts_what_a_failover_loses() {
    Run::start(Topology::Sentinel, 0, BINARY).inject(&[FailoverToLaggingReplica]).assert_sound(true);
}

#[test]
fn a_cluster_loses_nothing_that_a_replica_has_confirmed() {
    let faults = [Failover, FailoverToLaggingReplica, MoveSlot, KillDaemon];
    Run::start(Topology::Cluster, 1, BINARY).inject(&faults).assert_sound(false);
}

#[test]
fn a_cluster_without_durability_counts_what_a_failover_loses() {
    Run::start(Topology::Cluster, 0, BINARY).inject(&[FailoverToLaggingReplica, MoveSlot]).assert_sound(true);
}

#[test]
fn the_suite_fails_without_the_token_check() {
    let site = site::Site::on(None);
    let unfenced = daemons::with_other_script(&site, "if not lease.holds[id] then", "if false then");
    let run = Run::start(Topology::Standalone, 0, &unfenced);
    let findings = run.inject_rounds(&[FreezeDaemon, LoseReplies, LoseReplies], 1).violations;
    println!("without the token check: {findings:#?}");
    assert!(findings.iter().any(|it| it.starts_with("successes of") || it.starts_with("the count of")));
}
