//! `tenant`.

use std::time::Duration;

use anyhow::Result;
use axum::http::Method;
use bytesize::ByteSize;
use clap::{Args, Subcommand};
use humantime::{format_duration, parse_duration};
use jobcell_api::wire;
use jobcell_queue::TenantName;
use serde_json::{Map, Value, json};

use super::{
    handlers::operator_limits,
    records::{USAGE_HEADER, usage_row},
};
use crate::{
    api_client::{ApiClient, route},
    terminal::{
        output::{self, Raw},
        report,
    },
};

#[derive(Subcommand)]
pub(crate) enum TenantCommand {
    /// Create a tenant, with queues, handlers and tokens of its own
    Create(Change),
    /// Change a tenant's weight or ceilings
    Set(Change),
    /// Show a tenant's settings, and how much of its quotas it uses
    Show(Named),
    /// List the tenants
    List,
    /// Print the ACL rules for a Redis user that has only this tenant's keys, for `serve --only`
    Acl(Named),
    /// Refuse a tenant's tokens and hold its jobs
    Suspend(Named),
    /// End a suspension
    Resume(Named),
    /// Delete a tenant with all its jobs, files, handlers, state and tokens, and print its final usage
    Delete(Named),
}

#[derive(Args)]
pub(crate) struct Named {
    /// Up to 64 letters, digits, `-`, `_` and `.`
    name: TenantName,
}

/// Each ceiling's flag, and its name in the API.
const CEILINGS: [(&str, &str); 14] = [
    ("max-concurrency", "max_concurrency"),
    ("max-memory", "max_memory_bytes"),
    ("max-timeout", "max_timeout_ms"),
    ("max-queued", "max_queued"),
    ("max-stored", "max_stored_bytes"),
    ("max-state", "max_state_bytes"),
    ("max-disk", "max_disk_bytes"),
    ("max-files", "max_file_bytes"),
    ("max-components", "max_component_bytes"),
    ("max-handlers", "max_handlers"),
    ("max-types", "max_types"),
    ("max-cpu", "max_cpu_ms"),
    ("allow-http", "allow_http"),
    ("allow-server", "allow_server"),
];

#[derive(Args)]
pub(crate) struct Change {
    #[command(flatten)]
    named: Named,

    /// Its share of the CPU under contention, from 1 to 1000 [at first: 1]
    #[arg(long, value_name = "N")]
    weight: Option<u32>,

    /// Jobs running at once on each daemon
    #[arg(long, value_name = "N")]
    max_concurrency: Option<u64>,

    /// Memory of one attempt
    #[arg(long, value_name = "SIZE")]
    max_memory: Option<ByteSize>,

    /// Time of one attempt
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    max_timeout: Option<Duration>,

    /// Jobs that are ready, delayed, waiting or claimed [at first: 1000000]
    #[arg(long, value_name = "N")]
    max_queued: Option<u64>,

    /// Payloads, failures and results, those of abandoned jobs too; and its secrets [at first: 1GiB]
    #[arg(long, value_name = "SIZE")]
    max_stored: Option<ByteSize>,

    /// Keys and values of its state [at first: 64MiB]
    #[arg(long, value_name = "SIZE")]
    max_state: Option<ByteSize>,

    /// What one attempt may have in /out and /tmp [at first: 4GiB]
    #[arg(long, value_name = "SIZE")]
    max_disk: Option<ByteSize>,

    /// Its jobs' files, and those of their results [at first: 10GiB]
    #[arg(long, value_name = "SIZE")]
    max_files: Option<ByteSize>,

    /// Its handlers' components and assets, compressed [at first: 1GiB]
    #[arg(long, value_name = "SIZE")]
    max_components: Option<ByteSize>,

    /// Handlers of its own [at first: 100]
    #[arg(long, value_name = "N")]
    max_handlers: Option<u64>,

    /// Job types in use. One that has a handler is never refused [at first: 1000]
    #[arg(long, value_name = "N")]
    max_types: Option<u64>,

    /// CPU time in each period
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    max_cpu: Option<Duration>,

    /// The length of that period [at first: 1h]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    cpu_period: Option<Duration>,

    /// An origin that its handlers may ask for, such as https://*.example.com. Repeat it for more
    #[arg(long, value_name = "ORIGIN")]
    allow_http: Option<Vec<String>>,

    /// A database or mail server that its connections may go to, such as *.example.com:5432. Repeat it for more
    #[arg(long, value_name = "HOST:PORT")]
    allow_server: Option<Vec<String>>,

    /// Remove a ceiling
    #[arg(long, value_name = "FLAG", value_parser = CEILINGS.map(|(flag, _)| flag))]
    unset: Vec<String>,
}

impl Change {
    fn patch(&self) -> Value {
        let ms = |duration: Option<Duration>| {
            json!(duration.map(|it| u64::try_from(it.as_millis()).unwrap_or(u64::MAX)))
        };
        let bytes = |size: Option<ByteSize>| json!(size.map(|size| size.as_u64()));
        let values = [
            json!(self.max_concurrency),
            bytes(self.max_memory),
            ms(self.max_timeout),
            json!(self.max_queued),
            bytes(self.max_stored),
            bytes(self.max_state),
            bytes(self.max_disk),
            bytes(self.max_files),
            bytes(self.max_components),
            json!(self.max_handlers),
            json!(self.max_types),
            ms(self.max_cpu),
            json!(self.allow_http),
            json!(self.allow_server),
        ];
        let others = [(("", "weight"), json!(self.weight)), (("", "cpu_period_ms"), ms(self.cpu_period))];
        let given =
            CEILINGS.into_iter().zip(values).chain(others).filter(|((flag, _), value)| {
                !value.is_null() || self.unset.iter().any(|unset| unset == flag)
            });
        given.map(|((_, name), value)| (name.to_owned(), value)).collect::<Map<_, _>>().into()
    }
}

impl TenantCommand {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let path = |named: &Named| route(&["tenants", named.name.as_str()], ());
        let patch = async |named, patch: Value| {
            api.send(Method::PATCH, &path(named)?, patch.to_string().into()).await
        };
        let reply: Raw = match &self {
            Self::Create(change) => {
                let mut tenant = change.patch();
                tenant["name"] = json!(change.named.name);
                api.post(&route(&["tenants"], ())?, &tenant).await?
            }
            Self::Set(change) => patch(&change.named, change.patch()).await?,
            Self::Show(named) => api.get(&path(named)?).await?,
            Self::Suspend(named) => patch(named, json!({ "suspended": true })).await?,
            Self::Resume(named) => patch(named, json!({ "suspended": false })).await?,
            Self::Delete(named) => {
                let reply = api.call(Method::DELETE, &path(named)?).await?;
                output::reply(json, &reply, |_: wire::DeletedTenant| {
                    format!("deleted the tenant {}", named.name)
                })?;
                let wire::DeletedTenant { usage, .. } = output::parse(&reply)?;
                if json || usage.is_empty() {
                    return Ok(());
                }
                return output::table(&USAGE_HEADER, usage.into_iter().map(usage_row).collect());
            }
            Self::Acl(named) => {
                let reply: Raw = api.get(&route(&["tenants", named.name.as_str(), "acl"], ())?).await?;
                return output::reply(json, &reply, |acl: wire::Acl| acl.rules);
            }
            Self::List => {
                let row = |it: wire::Tenant| {
                    vec![it.name, it.settings.weight.to_string(), state(it.settings.suspended).into()]
                };
                return output::listing(
                    json,
                    api.all(&["tenants"]).await?,
                    &["NAME", "WEIGHT", "STATE"],
                    row,
                );
            }
        };
        output::reply(json, &reply, describe)
    }
}

fn state(is_suspended: bool) -> &'static str {
    if is_suspended { "suspended" } else { "active" }
}

fn describe(wire::Tenant { name, settings, used }: wire::Tenant) -> String {
    let used = used.unwrap_or_default();
    let (number, size) = (|count: u64| count.to_string(), |bytes| ByteSize(bytes).to_string());
    let time = |ms| format_duration(Duration::from_millis(ms)).to_string();
    let quota = |used, max: Option<u64>, show: &dyn Fn(u64) -> String| {
        Some(show(used) + &max.map(|max| format!(" of {}", show(max))).unwrap_or_default())
    };
    let resets = used.cpu_resets_at.map(|time| format!("; it resets at {time}")).unwrap_or_default();
    let cpu = quota(used.cpu_ms, settings.max_cpu_ms, &time)
        .map(|used| format!("{used} in this {}{resets}", time(settings.cpu_period_ms)));
    let type_limits = settings
        .type_limits
        .iter()
        .map(|(job_type, limits)| format!("{job_type}: {}", operator_limits(limits)));
    report::fields(&[
        ("name", Some(name)),
        ("state", Some(state(settings.suspended).into())),
        ("weight", Some(settings.weight.to_string())),
        ("queued", quota(used.queued, settings.max_queued, &number)),
        ("stored", quota(used.stored_bytes, settings.max_stored_bytes, &size)),
        ("key-value", quota(used.state_bytes, settings.max_state_bytes, &size)),
        ("files", quota(used.file_bytes, settings.max_file_bytes, &size)),
        ("components", quota(used.component_bytes, settings.max_component_bytes, &size)),
        ("handlers", quota(used.handlers, settings.max_handlers, &number)),
        ("types", quota(used.types, settings.max_types, &number)),
        ("at once", settings.max_concurrency.map(number)),
        ("memory", settings.max_memory_bytes.map(size)),
        ("disk", settings.max_disk_bytes.map(size)),
        ("timeout", settings.max_timeout_ms.map(time)),
        ("cpu", cpu),
        ("limits", report::listed(type_limits)),
        ("http", settings.allow_http.map(|origins| origins.join(" "))),
        ("servers", settings.allow_server.map(|servers| servers.join(" "))),
    ])
}
