//! Handlers, with their config and secrets.

use std::{collections::BTreeMap, time::Duration};

use bytesize::ByteSize;
use clap::Args;
use jobcell_queue as queue;
use jobcell_sandbox::Limits;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::{handler_settings::HandlerSettings, text::time};

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct DeployOptions {
    /// Act on the handler that serves all tenants. Only the operator can.
    #[param(required = false)]
    pub all_tenants: bool,
    /// For a deploy: the percentage of jobs that it is to get as a canary.
    pub canary: Option<u8>,
    /// How long a canary runs at least. The default is 5m.
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub canary_time: Option<Duration>,
    /// For a deploy: the body is source, and this is its file's name, such as `hello.py`.
    pub source: Option<String>,
}

impl DeployOptions {
    pub(crate) const NAMES: [&str; 4] = ["all_tenants", "canary", "canary_time", "source"];
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct HandlerQuery {
    /// Act on the handler that serves all tenants. Only the operator can.
    #[param(required = false)]
    pub all_tenants: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Handler {
    /// `None` for the handler of all tenants as such.
    pub tenant: Option<String>,
    #[serde(rename = "type")]
    pub job_type: String,
    pub all_tenants: bool,
    pub digest: String,
    /// The digest of what runs it, if it was deployed as source.
    pub runtime: Option<String>,
    #[serde(with = "humantime_serde")]
    #[schema(value_type = String)]
    pub timeout: Duration,
    pub memory_bytes: u64,
    #[serde(flatten)]
    pub policy: queue::Policy,
    /// What the operator has set for this type. `concurrency` and `rate` take that into account.
    pub operator_limits: Option<queue::admin::OperatorLimits>,
    pub reuse: bool,
    pub record: bool,
    pub log_all: bool,
    pub allow_state: bool,
    pub allow_children: bool,
    #[serde(default)]
    pub allow_steps: bool,
    pub allow_http: Vec<String>,
    /// The prefixes of the tenant's secrets that it may read.
    #[serde(default)]
    pub allow_secrets: Vec<String>,
    #[serde(default)]
    pub allow_connection: Vec<String>,
    pub transactional: Option<String>,
    #[serde(default)]
    pub allow_files: bool,
    /// `None` for a handler that is not allowed files.
    pub disk_bytes: Option<u64>,
    /// The digest of their archive.
    pub assets: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: Vec<String>,
    pub on_abandoned: Option<String>,
    pub on_rollback: Option<String>,
    pub config: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, SecretInfo>,
    pub deployed_at: String,
    pub canary: Option<CanaryInfo>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Deployed {
    #[serde(flatten)]
    pub handler: Handler,
    /// The settings that differ from those of the handler before it.
    #[serde(default)]
    pub changes: Vec<SettingChange>,
}

/// The values are as `handler show` prints them. Null is off.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SettingChange {
    /// The name of its flag.
    pub setting: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

/// The version that is on trial beside a handler.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CanaryInfo {
    pub version: u32,
    pub digest: String,
    pub percent: u8,
}

/// What runs the handlers that are deployed as source in one language.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Runtime {
    /// `js` or `python`.
    pub language: String,
    pub digest: String,
    pub installed_at: String,
    /// Whether deploys get it. An earlier one goes on running the versions that name it.
    pub current: bool,
}

/// All but its value.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SecretInfo {
    pub key_id: String,
    pub header: Option<String>,
    pub origin: Option<String>,
}

impl Handler {
    pub fn new(
        tenant: Option<&queue::TenantName>,
        job_type: &queue::JobType,
        deployment: queue::Deployment,
    ) -> Self {
        let queue::Deployment { handler, variables, is_shared, canary, tenant: settings, .. } = deployment;
        let secrets = variables.secrets.into_iter().map(|(name, secret)| {
            let key_id = secret.key_id().to_owned();
            let (header, origin) = secret.header.map(|header| (header.name, header.origin)).unzip();
            (name, SecretInfo { key_id, header, origin })
        });
        Self {
            tenant: tenant.map(ToString::to_string),
            job_type: job_type.to_string(),
            all_tenants: is_shared,
            digest: handler.digest.to_string(),
            runtime: handler.runtime.map(|digest| digest.to_string()),
            timeout: handler.timeout,
            memory_bytes: handler.memory_bytes,
            policy: handler.policy,
            operator_limits: settings.type_limits.get(job_type).copied(),
            reuse: handler.reuse,
            record: handler.record,
            log_all: handler.log_all,
            allow_state: handler.allow_state,
            allow_children: handler.allow_children,
            allow_steps: handler.allow_steps,
            allow_http: handler.allow_http,
            allow_secrets: handler.allow_secrets,
            allow_connection: handler.allow_connection,
            transactional: handler.transactional,
            allow_files: handler.allow_files,
            disk_bytes: handler
                .allow_files
                .then(|| handler.disk_bytes.unwrap_or(Limits::default().disk.as_u64())),
            assets: handler.assets.map(|digest| digest.to_string()),
            args: handler.args,
            env: handler.env,
            on_abandoned: handler.on_abandoned.map(|it| it.to_string()),
            on_rollback: handler.on_rollback.map(|it| it.to_string()),
            config: variables.config,
            secrets: secrets.collect(),
            deployed_at: time(handler.deployed_at),
            canary: canary.map(|it| CanaryInfo {
                version: it.version,
                digest: it.handler.digest.to_string(),
                percent: it.percent,
            }),
        }
    }

    /// Each flag of [`HandlerSettings`] with its value, unless it is off.
    pub fn settings(&self) -> Vec<(String, Option<String>)> {
        let mut values = json!(self);
        values["memory"] = json!(ByteSize(self.memory_bytes).to_string());
        values["disk"] = json!(self.disk_bytes.map(|bytes| ByteSize(bytes).to_string()));
        let flags = HandlerSettings::augment_args(clap::Command::new(""));
        let described = flags.get_arguments().map(|flag| {
            let value = match &values[flag.get_id().as_str()] {
                Value::Null | Value::Bool(false) => None,
                Value::Bool(true) => Some("yes".into()),
                Value::String(text) => Some(text.clone()),
                Value::Array(items) if items.is_empty() => None,
                Value::Array(items) => {
                    Some(Vec::from_iter(items.iter().filter_map(Value::as_str)).join("\n"))
                }
                number => Some(number.to_string()),
            };
            (flag.get_long().unwrap_or_default().to_owned(), value)
        });
        described.collect()
    }

    pub(crate) fn changes_since(&self, before: &Self) -> Vec<SettingChange> {
        let differing = before.settings().into_iter().zip(self.settings()).filter(|(from, to)| from != to);
        differing.map(|((setting, from), (_, to))| SettingChange { setting, from, to }).collect()
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct SecretOptions {
    /// The handler cannot read it; its requests to `origin` get it as this header.
    pub header: Option<String>,
    /// The one origin that gets the header.
    pub origin: Option<String>,
}
