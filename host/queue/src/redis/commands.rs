//! The Redis commands that jobcell calls. `docs/operate/redis.md` lists the same.

/// Those that scripts depend on, each with the fewest arguments that it takes after its key.
#[rustfmt::skip]
pub(crate) const IN_SCRIPTS: [(&str, u8); 52] = [
    ("del", 0), ("exists", 0), ("get", 0), ("hdel", 1), ("hexists", 1), ("hget", 1), ("hgetall", 0),
    ("hincrby", 2), ("hkeys", 0), ("hlen", 0), ("hmget", 1), ("hscan", 1), ("hset", 2), ("hsetnx", 2),
    ("hstrlen", 1), ("incr", 0), ("lindex", 1), ("llen", 0), ("lpos", 1), ("lpush", 1), ("lrange", 2),
    ("lrem", 2), ("lset", 2), ("ltrim", 2), ("pexpire", 1), ("pttl", 0), ("rpop", 0), ("rpush", 1),
    ("sadd", 1), ("scard", 0), ("set", 1), ("setnx", 1), ("sismember", 1), ("smembers", 0),
    ("smismember", 1), ("srem", 1), ("sscan", 1), ("type", 0), ("unlink", 0), ("xadd", 3), ("zadd", 2),
    ("zcard", 0), ("zincrby", 2), ("zlexcount", 2), ("zmscore", 1), ("zrange", 2), ("zrangebylex", 2),
    ("zrangebyscore", 2), ("zrem", 1), ("zrevrange", 2), ("zscan", 1), ("zscore", 1),
];

/// The others that scripts call. `time` comes before any write, and a failure of `publish` is ignored.
pub(crate) const WITHOUT_KEY: [&str; 2] = ["publish", "time"];

pub(crate) const OUTSIDE_SCRIPTS: [&str; 10] =
    ["evalsha", "hvals", "info", "mget", "ping", "scan", "script|load", "subscribe", "xrange", "xrevrange"];

/// The commands that a script's text names, as the Lua table that `lua/lib/prelude.lua` checks.
pub(super) fn as_lua_table(script: &str) -> String {
    let named = IN_SCRIPTS.iter().filter(|(name, _)| script.contains(&format!("'{}'", name.to_uppercase())));
    let entries: Vec<_> = named.map(|(name, arguments)| format!("'{name}', {arguments}")).collect();
    format!("{{ {} }}", entries.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_have_the_commands_of_the_scripts_and_no_others() {
        let mut entries = crate::redis::bundle::SOURCES.entries().to_vec();
        let mut text = String::new();
        while let Some(entry) = entries.pop() {
            entries.extend_from_slice(entry.children());
            text.extend(entry.as_file().and_then(|file| file.contents_utf8()));
        }
        let known = Vec::from_iter(IN_SCRIPTS.iter().map(|(name, _)| *name).chain(WITHOUT_KEY));
        for command in text.split("call('").filter_map(|call| call.split('\'').next()) {
            let is_command = command.bytes().all(|byte| byte.is_ascii_uppercase());
            assert!(!is_command || known.contains(&&*command.to_lowercase()), "{command}");
        }
        for command in known {
            assert!(text.contains(&format!("'{}'", command.to_uppercase())), "{command}");
        }
    }
}
