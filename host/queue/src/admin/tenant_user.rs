//! A Redis user that is limited to one tenant's keys, and the daemon that works with it.

use crate::{
    Client, Error, Partition, Result, TenantName,
    backends::native::keys::{ACTIVITY, DAEMONS, FILE_STORE, HANDLERS, RANKINGS, TENANTS, UNUSED_FILES},
};

use super::connections::OUTBOXES;

/// Of the tenant's partition. They decide what its neighbours run, and what it may use itself.
const TO_READ: [&str; 4] = ["format", TENANTS, HANDLERS, "z-ticks"];

/// The partition's index and charts. Nothing in them is believed without a look at the tenant's own keys.
const TO_WRITE: [&str; 8] =
    ["s-queues", "s-ready", "z-due", "z-due-tenants", UNUSED_FILES, ACTIVITY, RANKINGS[0], RANKINGS[1]];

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
        let beside = |name| store.partition_key(tenant, name);
        let of_fleet = |name| store.partition_key(&TenantName::default(), name);
        let writable =
            [store.tenant_key(tenant, "*"), of_fleet(DAEMONS)].into_iter().chain(TO_WRITE.map(beside));
        let of_shared_handlers = [store.partition_key(&all, "format"), store.tenant_key(&all, "*")];
        let readable = ["format", FILE_STORE, OUTBOXES].map(of_fleet).into_iter();
        let readable = readable.chain(of_shared_handlers).chain(TO_READ.map(beside));
        let keys = writable.map(|key| format!("~{key}")).chain(readable.map(|key| format!("%R~{key}")));
        // SCAN lists every key, whatever the patterns.
        let commands = self.needed_commands().filter(|&name| name != "scan").map(|name| format!("+{name}"));
        let rules = Vec::from_iter(keys.chain([format!("&{prefix}:hints")]).chain(commands)).join(" ");
        // A script names keys that it only reads, too. Redis checks each command in it by the other rules.
        let (format, file_store) = (beside("format"), of_fleet(FILE_STORE));
        Ok(format!("{rules} (~{prefix}:* +evalsha) (~{format} ~{file_store} +setnx)"))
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
