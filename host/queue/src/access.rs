//! What jobcell needs of a Redis user's ACL.

use crate::{Client, Result, TenantName};

/// What scripts call, or could.
const IN_SCRIPTS: &str = "del exists get hdel hexists hget hgetall hincrby hkeys hlen hmget hscan hset hsetnx hstrlen hvals incr \
    lindex llen lpos lpush lrange lrem lset ltrim mget pexpire pttl publish rpop rpush sadd scard set setnx sismember smembers \
    smismember srem sscan time type unlink xadd xrange xrevrange zadd zcard zincrby zlexcount zmscore zrange zrangebylex \
    zrangebyscore zrem zrevrange zscan zscore";
const OUTSIDE_SCRIPTS: &str = "evalsha info ping scan script|load select subscribe";

impl Client {
    /// The least that an ACL must allow, as the rules of `ACL SETUSER`.
    pub fn acl_rules(prefix: &str) -> String {
        let commands = OUTSIDE_SCRIPTS.split(' ').chain(IN_SCRIPTS.split(' '));
        commands.fold(format!("~{prefix}:* &{prefix}:hints"), |rules, command| format!("{rules} +{command}"))
    }

    /// The commands that jobcell needs, and that this user may not call.
    pub async fn denied_commands(&self) -> Result<Vec<String>> {
        let (store, tenant) = (self.store(), TenantName::default());
        let scratch = store.partition_key(&tenant, &format!("probe-{:x}", rand::random::<u64>()));
        let mut call = store.tenant_call("probe", &tenant, &[scratch]);
        let mut denied: Vec<String> = store
            .connection
            .call(call.arg(&store.channel).arg(Vec::from_iter(IN_SCRIPTS.split(' '))))
            .await?;
        denied.extend(self.hints().await.is_err().then(|| "subscribe".into()));
        let scan = redis::cmd("SCAN").arg(0).arg("COUNT").arg(1).take();
        denied.extend(store.connection.query::<()>(&scan).await.is_err().then(|| "scan".into()));
        Ok(denied)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_has_every_command_of_every_script() {
        let mut entries = crate::redis_io::SOURCES.entries().to_vec();
        while let Some(entry) = entries.pop() {
            entries.extend_from_slice(entry.children());
            for call in entry
                .as_file()
                .and_then(|file| file.contents_utf8())
                .unwrap_or_default()
                .split("call('")
                .skip(1)
            {
                let command = call.split('\'').next().unwrap().to_lowercase();
                assert!(IN_SCRIPTS.split(' ').any(|known| known == command), "{command}");
            }
        }
    }
}
