//! What jobcell needs of a Redis user's ACL.

use std::collections::BTreeSet;

use crate::{Client, ClientOptions, Result, TenantName};

const IN_SCRIPTS: &str = "del exists get hdel hexists hget hgetall hincrby hkeys hlen hmget hscan hset hsetnx hstrlen incr \
    lindex llen lpos lpush lrange lrem lset ltrim pexpire pttl publish rpop rpush sadd scard set \
    setnx sismember smembers smismember srem sscan time type unlink xadd zadd zcard zincrby \
    zlexcount zmscore zrange zrangebylex zrangebyscore zrem zrevrange zscan zscore";
const OUTSIDE_SCRIPTS: &str = "evalsha hvals info mget ping scan script|load subscribe xrange xrevrange";

impl Client {
    /// The least that an ACL must allow for this client, as the rules of `ACL SETUSER`.
    pub fn acl_rules(&self) -> String {
        let ClientOptions { prefix, durability, .. } = self.options();
        let connection = &self.store().connection;
        let for_settings = [
            ("cluster|slots", connection.is_cluster()),
            ("select", connection.database() != 0),
            ("wait", durability.replicas > 0 && !durability.fsync),
            ("waitaof", durability.fsync),
        ];
        let for_settings =
            for_settings.into_iter().filter_map(|(command, is_used)| is_used.then_some(command));
        let commands = BTreeSet::from_iter(OUTSIDE_SCRIPTS.split(' ').chain(IN_SCRIPTS.split(' ')));
        let keys = format!("~{prefix}:* &{prefix}:hints");
        commands.into_iter().chain(for_settings).fold(keys, |rules, command| format!("{rules} +{command}"))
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
    fn the_list_has_the_commands_of_the_scripts_and_no_others() {
        let (mut entries, mut text) = (crate::redis_io::SOURCES.entries().to_vec(), String::new());
        while let Some(entry) = entries.pop() {
            entries.extend_from_slice(entry.children());
            text.extend(entry.as_file().and_then(|file| file.contents_utf8()));
        }
        for command in text.split("call('").skip(1).filter_map(|call| call.split('\'').next()) {
            assert!(IN_SCRIPTS.split(' ').any(|known| known == command.to_lowercase()), "{command}");
        }
        for command in IN_SCRIPTS.split(' ') {
            assert!(text.contains(&format!("'{}'", command.to_uppercase())), "{command}");
        }
    }
}
