//! Works out what a handler's attempts may do: what it asks for, within its tenant's ceilings.

use std::time::Duration;

use bytesize::ByteSize;
use jobcell_queue::{Deployment, Handler, QueueName, Tenant, TenantSettings};
use jobcell_sandbox::{Access, Grants, HttpAccess, Limits, Origin};

/// Ceilings can be lowered after a deploy, so they are applied here and not only there.
pub fn limits_within(limits: Limits, tenant: &TenantSettings) -> Limits {
    let timeout = limits.timeout.min(tenant.max_timeout_ms.map_or(Duration::MAX, Duration::from_millis));
    Limits {
        timeout,
        memory: limits.memory.min(ByteSize(tenant.max_memory_bytes.unwrap_or(u64::MAX))),
        disk: limits.disk.min(ByteSize(tenant.max_disk_bytes.unwrap_or(u64::MAX))),
        ..limits
    }
}

/// Where the handler may send requests. What is not an origin allows nothing.
pub fn http_access(handler: &Handler, tenant: &TenantSettings) -> HttpAccess {
    let origins = |texts: &Vec<String>| texts.iter().filter_map(|text| text.parse().ok()).collect();
    HttpAccess::new(
        origins(&handler.allow_http),
        handler.origins_by_operator,
        tenant.allow_http.as_ref().map(origins),
    )
}

/// `limits` has the daemon's limits on results and logs. The assets and the connections are the caller's to add.
pub(crate) fn grants(
    queue: &QueueName,
    tenant: &Tenant,
    deployment: &Deployment,
    limits: Limits,
) -> jobcell_queue::Result<Grants> {
    let Deployment { handler, variables, .. } = deployment;
    let access = |is_allowed| match (is_allowed, &queue.source) {
        (_, Some(_)) => Access::NotInPhpQueues,
        (true, None) => Access::Granted,
        (false, None) => Access::NotGranted,
    };
    let asked = Limits {
        timeout: handler.timeout,
        memory: ByteSize(handler.memory_bytes),
        disk: handler.disk_bytes.map_or(limits.disk, ByteSize),
        ..limits
    };
    let mut grants = Grants {
        limits: limits_within(asked, &deployment.tenant),
        reuse: handler.reuse,
        record: handler.record,
        state: access(handler.allow_state),
        children: access(handler.allow_children),
        steps: access(handler.allow_steps),
        http: http_access(handler, &deployment.tenant),
        connections: Default::default(),
        transactional: handler.transactional.clone(),
        files: handler.allow_files,
        assets: None,
        args: handler.args.clone(),
        env: handler.env.clone(),
        config: variables.config.clone(),
        secrets: Default::default(),
        secret_prefixes: handler
            .allow_secrets
            .iter()
            .map(|prefix| prefix.trim_end_matches('*').into())
            .collect(),
        seen_secrets: Default::default(),
    };
    for (name, secret) in &variables.secrets {
        let value = tenant.reveal(&queue.job_type, name, secret)?;
        match &secret.header {
            Some(header) => {
                _ = header
                    .origin
                    .parse()
                    .map(|origin: Origin| grants.http.add_secret_header(origin, &header.name, &value))
            }
            None => _ = grants.secrets.insert(name.clone(), value),
        }
    }
    Ok(grants)
}
