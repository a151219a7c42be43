//! What an error from Redis means.

use redis::{ErrorKind, RedisError};

use crate::Error;

const WRONG_TYPE: &str = "another program uses jobcell's keys; delete that key, or set another `prefix`";

const PASSING: [&str; 9] = [
    "ASK",
    "BUSY",
    "CLUSTERDOWN",
    "LOADING",
    "MASTERDOWN",
    "NOREPLICAS",
    "NOSCRIPT",
    "TRYAGAIN",
    "UNBLOCKED",
];

/// The reason that a script has given to `refuse` in `lua/lib/prelude.lua`.
fn refusal(error: &RedisError) -> Option<(&str, &str)> {
    error.detail()?.split_once("<<")?.1.rsplit_once(">>")?.0.split_once(' ')
}

/// Redis 6.2 buries the code of an error inside a script in the text of another.
fn has_code(error: &RedisError, code: &str) -> bool {
    let is_in = |text: &str| text.split([' ', '-']).any(|word| word == code);
    let is_buried = error.code() == Some("ERR") && refusal(error).is_none();
    error.code() == Some(code) || (is_buried && error.detail().is_some_and(is_in))
}

pub(super) fn silence() -> RedisError {
    std::io::Error::from(std::io::ErrorKind::TimedOut).into()
}

/// A silent socket, and one to a demoted primary, stay open but are of no more use.
pub(super) fn needs_new_socket(error: &RedisError) -> bool {
    // `WAIT` and `WAITAOF` say it without a code.
    let is_replica = error.detail().is_some_and(|detail| detail.contains("cannot be used with replica"));
    error.is_io_error() || has_code(error, "READONLY") || is_replica
}

/// Whether the same call may work in a moment. A slot on the move counts: scripts name keys that do not exist, so
/// neither of its two servers runs them.
pub(super) fn is_passing(error: &RedisError) -> bool {
    needs_new_socket(error) || PASSING.iter().any(|code| has_code(error, code))
}

pub(super) fn explain(error: &RedisError, address: String) -> Error {
    let reason = error.to_string();
    let detail = error.detail().unwrap_or_default();
    match refusal(error) {
        Some(("DENIED", rules)) => return Error::MissingPermissions { address, rules: rules.into() },
        Some(("DAMAGED", what)) => return Error::damaged(what, "it is not what jobcell stored"),
        Some((_, key)) => {
            let reason = format!("the key {key} has the wrong type (WRONGTYPE)");
            return Error::Refused { address, reason, help: WRONG_TYPE };
        }
        None => {}
    }
    let help = match error.code() {
        Some("FORMAT") => return Error::UnknownFormat { address, format: detail.to_owned() },
        Some("QUOTA") => {
            let (quota, limit) = detail.split_once(' ').unwrap_or_default();
            return Error::QuotaExceeded { quota: quota.into(), limit: limit.parse().unwrap_or_default() };
        }
        Some("BATCH") => return Error::UnknownBatch(detail.into()),
        Some("FILE") => return Error::UnknownFile(detail.into()),
        Some("SEALED") => return Error::BatchSealed(detail.into()),
        Some("TENANT") => return detail.parse().map_or_else(|invalid| invalid, Error::UnknownTenant),
        _ if has_code(error, "OOM") => return Error::RedisFull { address },
        _ if has_code(error, "MISCONF") => return Error::DiskFull { address },
        _ if is_passing(error) => return Error::Unreachable { address, reason },
        Some("MOVED") => "it is part of a Cluster; begin the URL with redis+cluster://",
        _ if error.kind() == ErrorKind::AuthenticationFailed || has_code(error, "NOAUTH") => {
            "give the right user and password, as in redis://USER:PASSWORD@HOST; \
             a Sentinel takes ?sentinel_user=USER&sentinel_password=PASSWORD"
        }
        // A script that writes has checked the types first, so this comes from one that only reads.
        _ if has_code(error, "WRONGTYPE") => WRONG_TYPE,
        _ if detail.contains("user_script") || error.kind() == ErrorKind::Parse => {
            return Error::ScriptFailed { address, reason };
        }
        _ if has_code(error, "NOPERM") => {
            "allow the command in this user's ACL; `jobcell doctor` lists the rules"
        }
        _ if detail.contains("WAITAOF") => "`fsync` under [durability] needs Redis 7.2 and `appendonly yes`",
        _ => "check the URL's form; jobcell needs Redis 6.2 or later, or Valkey, whose log may say more",
    };
    Error::Refused { address, reason, help }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_primary_that_is_demoted_between_a_write_and_its_wait_is_left_for_the_new_one() {
        let [old, new] = [(); 2].map(|()| jobcell_test_support::Redis::start());
        old.run(&["REPLICAOF", "127.0.0.1", &new.port().to_string()]);
        assert!(super::is_passing(&old.try_query::<()>(&["WAIT", "1", "1"]).unwrap_err()));
    }
}
