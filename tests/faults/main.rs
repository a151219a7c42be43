//! What jobcell survives: real daemons and real Redis servers under load, with faults in a seeded order.
//!
//! `FAULT_ROUNDS` says how often each run injects each of its faults, and `FAULT_SEED` picks the order.
//! `FAULT_SLOWER_LOAD` multiplies the gaps between jobs, and `FAULT_RESUME_SECONDS` is how soon work must go on after
//! a fault. Those two are for many runs that share a machine.

mod audit;
mod copies;
mod daemons;
mod databases;
mod faults;
mod files;
mod load;
mod network;
mod orders;
mod panics;
mod producer;
mod resumes;
mod run;
mod runs;
#[path = "../end-to-end/site.rs"]
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
mod site;
mod topologies;
mod upgrade;

use jobcell_test_support::Topology;

use crate::{
    audit::Loses,
    faults::Fault::{self, *},
    network::NetworkFault::*,
    run::{Run, SetUp},
};

/// Each of these can heal in two ways, and lasts a moment.
const OF_A_LINK: [Fault; 4] =
    [Network(CutDaemon), Network(CutReplies), Network(CutRequests), Network(SlowDaemon)];

/// `faults`, and those that can happen in every set-up.
fn with_those_of_daemons(faults: &[Fault]) -> Vec<Fault> {
    [faults, &[KillDaemon, DaemonClockJump], &OF_A_LINK.repeat(3)].concat()
}

const OF_REPLICATION: [Fault; 6] = [
    Failover,
    FailoverToLaggingReplica,
    Network(CutReplica),
    Network(SlowReplica),
    Network(SplitBrain),
    Network(CutPrimary),
];

/// Each of these loses the writes of a while.
const LOSING: [Fault; 2] = [FailoverToLaggingReplica, Network(SplitBrain)];

#[test]
fn one_redis_that_syncs_every_write_loses_nothing() {
    let faults = [
        FreezeDaemon,
        KillRedis,
        LoseReplies,
        Silence,
        Network(LateRequests),
        ReadOnly,
        MaxMemory,
        RedisClockAhead,
        RedisClockBack,
        RedisDiskFull,
        TerminateWhileRedisIsAway,
    ];
    let run = Run::start(SetUp::new(Topology::Standalone, 0));
    run.inject(&with_those_of_daemons(&faults)).assert_sound(Loses::Nothing);
}

#[test]
fn one_redis_that_syncs_every_second_counts_what_a_full_disk_loses() {
    let run = Run::start(SetUp { appendfsync: "everysec", ..SetUp::new(Topology::Standalone, 0) });
    run.inject(&with_those_of_daemons(&[KillRedis, RedisDiskFull])).assert_sound(Loses::Perhaps);
}

#[test]
fn a_full_or_damaged_compile_cache_stops_no_job() {
    let run = Run::start_with_plain_load(SetUp::new(Topology::Standalone, 0));
    run.inject(&[FullDisk, DamagedCache]).assert_sound(Loses::Nothing);
}

#[test]
fn sentinel_loses_nothing_that_a_replica_has_confirmed() {
    let faults = [FreezeDaemon, Network(LateRequests), Network(CutSentinel), Network(StaleSentinel)];
    let run = Run::start(SetUp::new(Topology::Sentinel, 1));
    run.inject(&with_those_of_daemons(&[&OF_REPLICATION[..], &faults].concat())).assert_sound(Loses::Nothing);
}

#[test]
fn sentinel_without_durability_counts_what_a_failover_loses() {
    Run::start(SetUp::new(Topology::Sentinel, 0)).inject(&LOSING).assert_sound(Loses::Something);
}

#[test]
fn a_cluster_loses_nothing_that_a_replica_has_confirmed() {
    let faults = [MoveSlot, Network(LateRequests)];
    let run = Run::start(SetUp::new(Topology::Cluster, 1));
    run.inject(&with_those_of_daemons(&[&OF_REPLICATION[..], &faults].concat())).assert_sound(Loses::Nothing);
}

#[test]
fn a_cluster_without_durability_counts_what_a_failover_loses() {
    let run = Run::start(SetUp::new(Topology::Cluster, 0));
    run.inject(&[&LOSING[..], &[MoveSlot]].concat()).assert_sound(Loses::Something);
}

#[test]
fn the_suite_fails_without_the_token_check() {
    let site = site::Site::on(None);
    let binary = daemons::with_other_script(&site, "if not lease.holds[id] then", "if false then");
    let mut run = Run::start_with_plain_load(SetUp { binary, ..SetUp::new(Topology::Standalone, 0) });
    run.inject_rounds(&[FreezeDaemon, LoseReplies, LoseReplies], 1);
    let findings = run.audit().violations;
    println!("without the token check: {findings:#?}");
    assert!(findings.iter().any(|it| it.starts_with("successes of") || it.starts_with("the count of")));
}
