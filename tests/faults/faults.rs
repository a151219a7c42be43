//! The faults. Each returns when it is over.

use std::{fs, net::TcpListener, thread::sleep, time::Duration};

use jobcell_test_support::{Signal, wait_until};
use rand::{RngExt, seq::IndexedRandom};

use crate::{
    daemons::{self, LEASE, Machine},
    run::{Run, TENANTS},
    topologies::tag_of,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fault {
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
    Failover,
    FailoverToLaggingReplica,
    MoveSlot,
}

impl Fault {
    pub(crate) fn inject(self, run: &mut Run, victim: usize) {
        // How long a fault lasts is part of the seeded plan: from a fifth of a lease to two.
        let length = LEASE.mul_f64(run.random.random_range(0.2..2.0));
        match self {
            Self::KillDaemon => _ = run.restart(victim, Machine::Sound),
            Self::FreezeDaemon => freeze(run, victim, LEASE + length / 2 + LEASE / 4),
            Self::KillRedis => {
                run.flood();
                run.servers.data[0].kill();
                sleep(length);
                run.servers.data[0].restart();
            }
            Self::LoseReplies => {
                run.flood();
                let proxy = run.proxy.as_ref().unwrap();
                for _ in 0..20 {
                    proxy.lose_next_reply();
                    wait_until("the reply to be lost", || proxy.has_lost_them());
                    sleep(length / 20);
                }
            }
            Self::Silence => run.proxy.as_ref().unwrap().fall_silent(),
            Self::ReadOnly => {
                let mute_primary = TcpListener::bind("127.0.0.1:0").unwrap();
                let port = mute_primary.local_addr().unwrap().port().to_string();
                between(run, &["REPLICAOF", "127.0.0.1", &port], length, &["REPLICAOF", "NO", "ONE"]);
            }
            Self::MaxMemory => {
                between(
                    run,
                    &["CONFIG", "SET", "maxmemory", "1"],
                    length,
                    &["CONFIG", "SET", "maxmemory", "0"],
                );
            }
            Self::ClockAhead => skew(run, victim, "+10m", 600),
            Self::ClockBehind => skew(run, victim, "-10m", -600),
            Self::TerminateWhileRedisIsAway => {
                run.servers.data[0].kill();
                run.daemons[victim].process.signal(Signal::TERM);
                run.daemons[victim].finish().ok();
                run.servers.data[0].restart();
                run.restart(victim, Machine::Sound);
            }
            Self::FullDisk => {
                let daemon = run.restart(victim, Machine::FullDisk);
                daemon.wait_for_log("cannot write to the compile cache");
                daemon.wait_for_log("handler loaded");
            }
            Self::DamagedCache => damage_cache(run, victim),
            Self::Failover => fail_over(run, None),
            Self::FailoverToLaggingReplica => fail_over(run, Some(length / 3 + LEASE / 5)),
            Self::MoveSlot => run.servers.move_slot(&tag_of(TENANTS.choose(&mut run.random).unwrap())),
        }
    }
}

/// The other daemon stands still at first, so that this one is caught with jobs in hand.
fn freeze(run: &Run, victim: usize, length: Duration) {
    let [frozen, other] = [victim, victim ^ 1].map(|number| &run.daemons[number].process);
    other.signal(Signal::STOP);
    run.wait_for_load();
    frozen.signal(Signal::STOP);
    other.signal(Signal::CONT);
    sleep(length);
    frozen.signal(Signal::CONT);
}

fn between(run: &Run, begin: &[&str], length: Duration, end: &[&str]) {
    run.servers.data[0].run(begin);
    sleep(length);
    run.servers.data[0].run(end);
}

/// It lasts until the daemon is next replaced.
fn skew(run: &mut Run, victim: usize, offset: &'static str, seconds: i64) {
    let log = run.restart(victim, Machine::ClockOffBy(offset)).wait_for_log("handler loaded");
    let stamp = log.lines().last().unwrap().split_whitespace().next().unwrap();
    let found = stamp.parse::<jiff::Timestamp>().unwrap().duration_since(jiff::Timestamp::now()).as_secs();
    assert!((found - seconds).abs() < 60, "its clock is off by {found} s; is libfaketime installed?");
}

fn damage_cache(run: &mut Run, victim: usize) {
    run.daemons[victim].process.kill();
    let files = fs::read_dir(daemons::cache(&run.site, victim)).unwrap().map(|entry| entry.unwrap().path());
    let path = files.max_by_key(|path| path.metadata().unwrap().len()).unwrap();
    let mut code = fs::read(&path).unwrap();
    let place = run.random.random_range(0..code.len() / 2);
    if run.random.random() {
        code.truncate(place)
    } else {
        code[place..][..50_000].fill(0xcc)
    }
    fs::write(path, code).unwrap();
    run.restart(victim, Machine::Sound).wait_for_log("handler loaded");
}

/// With `lag`, the replica has missed what was written for that long.
fn fail_over(run: &mut Run, lag: Option<Duration>) {
    let shard = run.servers.shard_of(&tag_of(TENANTS.choose(&mut run.random).unwrap()));
    let primary = run.servers.primary(shard);
    if let Some(lag) = lag {
        run.servers.data[primary ^ 1].process().signal(Signal::STOP);
        run.servers.data[primary].run(&["CLIENT", "KILL", "TYPE", "replica"]);
        sleep(lag);
    }
    run.servers.data[primary].kill();
    run.servers.data[primary ^ 1].process().signal(Signal::CONT);
    run.servers.wait_for_failover(primary);
    run.servers.revive(primary);
}
