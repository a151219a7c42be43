//! A Redis user that is limited to one tenant's keys, and the daemon that works with it.

use crate::{
    Client, Error, Partition, Result, TenantName,
    backends::native::keys::{ACTIVITY, DAEMONS, FILE_STORE, HANDLERS, RANKINGS, TENANTS, UNUSED_FILES},
};

use super::connections::OUTBOXES;

/// The keys of the tenant's partition that it may read, and the commands that it may change each with. These can neither
/// delete a key of the index nor give it another type.
const SHARED: [(&[&str], &str); 6] = [
    (&[TENANTS, HANDLERS, "z-ticks"], ""),
    (&["format"], "+setnx"),
    (&["s-queues", "s-ready"], "+sadd +srem"),
    (&["z-due", "z-due-tenants"], "+zadd +zrem"),
    (&[ACTIVITY], "+hset +pexpire"),
    (&RANKINGS, "+zincrby +pexpire"),
];

/// The same, in the partition of `default`.
const OF_FLEET: [(&[&str], &str); 3] =
    [(&["format", OUTBOXES], ""), (&[FILE_STORE], "+setnx"), (&[DAEMONS], "+hset +hdel +hincrby +pexpire")];

#[doc(hidden)]
impl Client {
    /// The rules of `ACL SETUSER` for a daemon that runs only this tenant's jobs. They need Redis 7.
    pub fn acl_rules_of(&self, tenant: &TenantName) -> Result<String> {
        if tenant.is_default() {
            return Err(Error::invalid(
                "tenant",
                tenant.as_str(),
                "its tokens are the operator's, so choose another",
            ));
        }
        let (store, prefix, all) = (self.store(), &self.options().prefix, TenantName::all());
        let mut rules = vec![format!("~{} &{prefix}:hints", store.tenant_key(tenant, "*"))];
        rules.extend(
            [store.partition_key(&all, "format"), store.tenant_key(&all, "*")].map(|key| format!("%R~{key}")),
        );
        // A script names keys that it only reads, too. Redis checks each command in it by the other rules.
        let mut selectors = vec![format!("(~{prefix}:* +evalsha)")];
        // It may not read this one, which has the ids of its neighbours' files.
        selectors.push(format!("(~{} +zadd +zrem +zcard)", store.partition_key(tenant, UNUSED_FILES)));
        for (owner, groups) in [(tenant, &SHARED[..]), (&TenantName::default(), &OF_FLEET)] {
            for (names, commands) in groups {
                let patterns = |sign| {
                    Vec::from_iter(
                        names.iter().map(|name| format!("{sign}{}", store.partition_key(owner, name))),
                    )
                };
                rules.extend(patterns("%R~"));
                selectors.extend(
                    (!commands.is_empty()).then(|| format!("({} {commands})", patterns("~").join(" "))),
                );
            }
        }
        // SCAN lists every key, whatever the patterns.
        rules.extend(self.needed_commands().filter(|&name| name != "scan").map(|name| format!("+{name}")));
        Ok([rules, selectors].concat().join(" "))
    }

    /// If the Redis user may not read the operator's keys, this client leaves all other tenants alone from now on.
    pub async fn keep_to_if_limited(&self, tenant: &TenantName) -> Result<()> {
        let of_operator = self.store().tenant_key(&TenantName::default(), "h-totals");
        match self.store().connection.query::<()>(redis::cmd("EXISTS").arg(of_operator)).await {
            Err(Error::Refused { .. }) => _ = self.store().only_tenant.set(tenant.clone()),
            asked => asked?,
        }
        Ok(())
    }

    /// The one tenant that it keeps to, if there is one.
    pub fn only_tenant(&self) -> Option<&TenantName> {
        self.store().only_tenant.get()
    }

    /// Those that it works in.
    pub fn partitions(&self) -> Vec<Partition> {
        self.only_tenant().map_or_else(|| Partition::all().collect(), |tenant| vec![Partition::of(tenant)])
    }
}
