//! Whether jobs are safe in a Redis.

use std::time::{Duration, Instant};

use bytesize::ByteSize;
use jobcell_queue::{Client, Durability, Error, ServerInfo, internal::MissingPermissions};

use super::finding::{Finding, Level};
use crate::terminal::output;

const SLOW: Duration = Duration::from_millis(5);

const ROUND_TRIPS: usize = 11;

pub(crate) async fn examine(client: &Client, allow_eviction: bool) -> Vec<Finding> {
    let servers = client.servers().await.unwrap_or_else(|error| vec![Err(error)]);
    let mut findings = Vec::new();
    let is_sharded = servers.len() > 1;
    for server in servers {
        let redis = match server {
            Ok(redis) => redis,
            Err(error) if error.to_string().contains("ACL") => {
                return vec![Finding::error("acl", "this user may not call INFO", all_rules(client))];
            }
            Err(error) => return vec![Finding::failed("redis", error)],
        };
        let found = safety(&redis, allow_eviction).into_iter().chain([writes(&redis)]);
        let found = found.chain(replication(&redis, client.options().durability)).chain(coverage(&redis));
        findings.extend(found.map(|it| match is_sharded {
            true => Finding { message: format!("{}: {}", redis.address, it.message), ..it },
            false => it,
        }));
    }
    findings.extend(permissions(client, client.missing_permissions().await));
    findings.push(latency(client).await);
    findings
}

const OF_ONE_TENANT: &str = "a user from `tenant acl` is only for `serve --only TENANT`";

fn all_rules(client: &Client) -> String {
    format!("give the user these ACL rules: {}", client.acl_rules())
}

pub(crate) fn permissions(client: &Client, missing: Result<MissingPermissions, Error>) -> Vec<Finding> {
    let missing = match missing {
        Ok(missing) if missing == MissingPermissions::default() => {
            return vec![Finding::ok("acl", "every command that jobcell needs is allowed")];
        }
        Ok(missing) => missing,
        Err(error @ (Error::Refused { .. } | Error::ScriptFailed { .. })) => {
            let message = format!("no script runs: {}", error.to_string().lines().next().unwrap_or_default());
            return vec![Finding::error(
                "acl",
                message,
                format!("{OF_ONE_TENANT}; otherwise {}", all_rules(client)),
            )];
        }
        Err(error) => return vec![Finding::failed("redis", error)],
    };
    let kinds = [
        (Level::Error, missing.required, "permissions that every queue needs"),
        (Level::Warning, missing.for_hints, "permissions for pub/sub, so jobs start up to a second late"),
        (Level::Warning, missing.other, "permissions that some commands and options need"),
    ];
    let finding = |(level, rules, what): (Level, Vec<String>, &str)| {
        let fix = format!("add these rules with `ACL SETUSER`: {}", rules.join(" "));
        // Every command is denied where the key is.
        let fix = if rules.iter().any(|rule| rule == "+get") {
            format!("{OF_ONE_TENANT}; otherwise {fix}")
        } else {
            fix
        };
        Finding { level, ..Finding::warning("acl", format!("the Redis user lacks {what}"), fix) }
    };
    kinds.into_iter().filter(|(_, rules, _)| !rules.is_empty()).map(finding).collect()
}

/// What a daemon looks at before it starts.
pub(crate) fn safety(redis: &ServerInfo, allow_eviction: bool) -> [Finding; 3] {
    let version = match redis.is_too_old() {
        true => Finding::error(
            "version",
            format!("Redis {} is too old", redis.version),
            "use Redis 6.2 or later, or Valkey",
        ),
        false => match &redis.valkey_version {
            Some(version) => Finding::ok("version", format!("Valkey {version}")),
            None => Finding::ok("version", format!("Redis {}", redis.version)),
        },
    };
    let eviction = match redis.eviction_policy.as_deref().filter(|_| redis.may_evict()) {
        Some(policy) => {
            let message =
                format!("Redis has `maxmemory-policy {policy}`, so it may delete jobs to make room");
            match allow_eviction {
                true => Finding::warning("eviction", message, "set `maxmemory-policy noeviction`"),
                false => Finding::error(
                    "eviction",
                    message,
                    "set `maxmemory-policy noeviction`, or accept the risk with --allow-eviction",
                ),
            }
        }
        None if redis.eviction_policy.is_none() => Finding::warning(
            "eviction",
            "Redis does not show its `maxmemory-policy`, so it may delete jobs to make room",
            "make sure that the service's eviction policy is `noeviction`",
        ),
        None => Finding::ok("eviction", "Redis deletes nothing to make room"),
    };
    let loss = match redis.has_snapshots {
        Some(false) => "every job and handler",
        None => "every job and handler, unless it takes snapshots",
        Some(true) => {
            "every job enqueued since its last snapshot, which can be an hour old, and runs finished ones again"
        }
    };
    let persistence = match redis.has_aof {
        true => Finding::ok("persistence", "Redis has an append-only file"),
        false => Finding::warning(
            "persistence",
            format!("Redis has no append-only file (AOF), so a crash of it loses {loss}"),
            "set `appendonly yes`",
        ),
    };
    [version, eviction, persistence]
}

fn replication(redis: &ServerInfo, durability: Durability) -> Option<Finding> {
    let has = redis.replicas;
    let wanted = u64::from(durability.replicas);
    let message = format!("Redis has {}, and an enqueue waits for {wanted}", output::count(has, "replica"));
    Some(match (has, wanted) {
        (0, 0) => return None,
        _ if has < wanted => {
            Finding::error("replicas", message, "bring them back, or lower `replicas` under [durability]")
        }
        (_, 0) => Finding::warning(
            "replicas",
            message + ", so a failover can lose jobs",
            "set `replicas` under [durability]",
        ),
        _ => Finding::ok("replicas", message),
    })
}

fn coverage(redis: &ServerInfo) -> Option<Finding> {
    let message = "a shard that is down stops the whole Cluster";
    redis
        .needs_every_shard
        .then(|| Finding::warning("cluster", message, "set `cluster-require-full-coverage no`"))
}

fn writes(redis: &ServerInfo) -> Finding {
    let (used, most) = redis.memory;
    let memory = format!("Redis uses {} of its maxmemory of {}", ByteSize(used), ByteSize(most));
    let free = "let the queues drain, purge what is not needed, or raise `maxmemory`";
    match most {
        _ if redis.is_replica => Finding::error("writes", "this Redis is a replica", "name the primary"),
        _ if redis.cannot_save => Finding::error(
            "writes",
            "Redis cannot write to its disk",
            "make room there; Redis's log says more",
        ),
        1.. if used >= most => Finding::error("writes", memory, free),
        1.. if used >= most / 10 * 8 => Finding::warning("writes", memory, free),
        _ => Finding::ok("writes", format!("Redis takes them, and uses {}", ByteSize(used))),
    }
}

async fn latency(client: &Client) -> Finding {
    let mut times = Vec::new();
    for _ in 0..ROUND_TRIPS {
        let began = Instant::now();
        if let Err(error) = client.ping().await {
            return Finding::failed("latency", error);
        }
        times.push(began.elapsed());
    }
    times.sort();
    let message = format!("a round trip takes {:.1?}", times[ROUND_TRIPS / 2]);
    match times[ROUND_TRIPS / 2] > SLOW {
        true => Finding::warning(
            "latency",
            message,
            "run the daemon nearer to Redis, or look for slow commands with SLOWLOG GET",
        ),
        false => Finding::ok("latency", message),
    }
}
