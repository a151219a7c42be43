//! The faults. Each returns when it is over.

use std::{fs, net::TcpListener, thread::sleep, time::Duration};

use jobcell_test_support::{Host, Signal, wait_until};
use rand::{RngExt, seq::IndexedRandom};

use crate::{
    daemons::{self, LEASE, Machine},
    network::NetworkFault,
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
    DaemonClockJump,
    RedisClockAhead,
    RedisClockBack,
    RedisDiskFull,
    TerminateWhileRedisIsAway,
    FullDisk,
    DamagedCache,
    Failover,
    FailoverToLaggingReplica,
    MoveSlot,
    Network(NetworkFault),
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
                let proxy = &run.servers.proxies[&Host::Redis(0)];
                for _ in 0..20 {
                    proxy.lose_next_reply();
                    wait_until("the reply to be lost", || proxy.has_lost_them());
                    sleep(length / 20);
                }
            }
            Self::Silence => run.servers.proxies[&Host::Redis(0)].fall_silent(),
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
            Self::DaemonClockJump => jump_daemon_clock(run, victim),
            Self::RedisClockAhead => jump_redis_clock(run, 600),
            // Leases and delays last that much longer.
            Self::RedisClockBack => jump_redis_clock(run, -2),
            Self::RedisDiskFull => fill_redis_disk(run, length),
            Self::TerminateWhileRedisIsAway => {
                run.servers.data[0].kill();
                run.daemons[victim].stop().ok();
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
            Self::Network(fault) => fault.inject(run, victim, length),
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

/// By up to a day, either way. The clock stays wrong.
fn jump_daemon_clock(run: &mut Run, victim: usize) {
    let offset = run.daemon_clocks[victim].jump(run.random.random_range(-86_400..86_400));
    wait_until("the daemon to log that time", || {
        let log = run.daemons[victim].log();
        let stamp =
            log.lines().last().and_then(|line| line.split(' ').next()?.parse::<jiff::Timestamp>().ok());
        stamp.is_some_and(|stamp| is_ahead_by(stamp.as_second(), offset))
    });
}

fn jump_redis_clock(run: &mut Run, seconds: i64) {
    let offset = run.redis_machine.as_mut().unwrap().0.jump(seconds);
    wait_until("Redis to tell that time", || {
        is_ahead_by(run.servers.data[0].query::<(i64, i64)>(&["TIME"]).0, offset)
    });
}

fn is_ahead_by(told: i64, offset: i64) -> bool {
    (told - jiff::Timestamp::now().as_second() - offset).abs() <= 1
}

/// With `appendfsync always` Redis exits. Otherwise it refuses writes, and half the time crashes before there is room.
fn fill_redis_disk(run: &mut Run, length: Duration) {
    let (redis, disk) = (&mut run.servers.data[0], &run.redis_machine.as_ref().unwrap().1);
    disk.fill();
    wait_until("Redis to notice", || {
        redis.info("aof_last_write_status").is_none_or(|status| status == "err")
    });
    sleep(length);
    let is_down = run.random.random() || redis.info("role").is_none();
    if is_down {
        redis.kill();
    }
    disk.free();
    if is_down {
        return redis.restart();
    }
    // Redis can leave a gap in its file when it writes again, and could then not start. The manual says to do this.
    wait_until("Redis to write again", || redis.info("aof_last_write_status").unwrap() == "ok");
    wait_until("a rewrite to begin", || redis.try_query::<()>(&["BGREWRITEAOF"]).is_ok());
    wait_until("the rewrite to end", || redis.info("aof_rewrite_in_progress").unwrap() == "0");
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
    let primary = run.choose_primary();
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
