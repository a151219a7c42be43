//! What jobcell needs of a Redis user's ACL.

use std::collections::BTreeSet;

use crate::{
    Client, ClientOptions, Error, Result,
    redis::commands::{IN_SCRIPTS, OUTSIDE_SCRIPTS, WITHOUT_KEY},
};

/// The rules of `ACL SETUSER` that a user lacks.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MissingPermissions {
    /// Without these, scripts refuse to run.
    pub required: Vec<String>,
    /// Without these, a job starts up to a second late.
    pub for_hints: Vec<String>,
    /// Without these, some commands and options fail.
    pub other: Vec<String>,
}

impl Client {
    /// The least that an ACL must allow for this client, as the rules of `ACL SETUSER`.
    pub fn acl_rules(&self) -> String {
        let prefix = &self.options().prefix;
        let rules: String = self.needed_commands().map(|name| format!(" +{name}")).collect();
        format!("~{prefix}:* &{prefix}:hints{rules}")
    }

    pub(super) fn needed_commands(&self) -> impl Iterator<Item = &'static str> {
        let ClientOptions { durability, .. } = self.options();
        let connection = &self.store().connection;
        let for_settings = [
            ("cluster|slots", connection.is_cluster()),
            ("select", connection.database() != 0),
            ("wait", durability.replicas > 0 && !durability.fsync),
            ("waitaof", durability.fsync),
        ];
        let for_settings =
            for_settings.into_iter().filter_map(|(command, is_used)| is_used.then_some(command));
        let commands = BTreeSet::from_iter(in_scripts().chain(OUTSIDE_SCRIPTS));
        commands.into_iter().chain(for_settings)
    }

    /// The commands that jobcell needs, and that this user may not call.
    pub async fn denied_commands(&self) -> Result<Vec<String>> {
        let store = self.store();
        let tenant = self.only_tenant().cloned().unwrap_or_default();
        let scratch = format!("{}probe-{:x}", store.scratch_prefix(&tenant), rand::random::<u64>());
        let commands = Vec::from_iter(in_scripts().chain(["hvals", "mget", "ping", "xrange", "xrevrange"]));
        let mut call = store.tenant_call("admin/probe", &tenant, &[scratch]);
        let mut denied: Vec<String> = store.connection.call(call.arg(&store.channel).arg(commands)).await?;
        if matches!(self.hints().await, Err(Error::Refused { .. })) {
            denied.push("subscribe".into());
        }
        let scan = redis::cmd("SCAN").arg(0).arg("COUNT").arg(1).take();
        if self.only_tenant().is_none()
            && matches!(store.connection.query::<()>(&scan).await, Err(Error::Refused { .. }))
        {
            denied.push("scan".into());
        }
        Ok(denied)
    }

    /// What this user's ACL lacks, by what depends on it.
    #[doc(hidden)]
    pub async fn missing_permissions(&self) -> Result<MissingPermissions> {
        let mut missing = MissingPermissions::default();
        let denied = self.denied_commands().await?;
        let denied_hints =
            denied.iter().filter(|command| ["publish", "subscribe"].contains(&command.as_str()));
        missing.for_hints = denied_hints.map(|command| format!("+{command}")).collect();
        if !missing.for_hints.is_empty() && self.is_channel_denied().await? {
            missing.for_hints = vec![format!("&{}", self.store().channel)];
        }
        for command in denied {
            match command.as_str() {
                "publish" | "subscribe" => {}
                name if in_scripts().any(|needed| needed == name) => {
                    missing.required.push(format!("+{name}"))
                }
                name => missing.other.push(format!("+{name}")),
            }
        }
        Ok(missing)
    }

    async fn is_channel_denied(&self) -> Result<bool> {
        let publish = redis::cmd("PUBLISH").arg(&self.store().channel).arg("").take();
        match self.store().connection.query::<()>(&publish).await {
            Err(Error::Refused { reason, .. }) => Ok(reason.contains("channel")),
            published => published.map(|()| false),
        }
    }
}

fn in_scripts() -> impl Iterator<Item = &'static str> {
    IN_SCRIPTS.into_iter().map(|(name, _)| name).chain(WITHOUT_KEY)
}
