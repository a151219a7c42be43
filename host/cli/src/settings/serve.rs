//! The settings of the daemon.

use std::{num::NonZeroU32, time::Duration};

use bytesize::ByteSize;
use clap::Args;
use humantime::parse_duration;
use jobcell_api::RequestLimits;
use jobcell_queue::internal::QueuePattern;
use serde::Deserialize;

pub(super) const CONCURRENCY: u32 = 256;

pub(super) const MAX_CONCURRENCY: u32 = 10_000;

pub(super) const LEASE: Duration = Duration::from_secs(30);

pub(super) const MIN_LEASE: Duration = Duration::from_millis(100);

pub(super) const MAX_LEASE: Duration = Duration::from_secs(24 * 3600);

pub(super) const GRACE: Duration = Duration::from_secs(20);

/// Both the flags of `serve` and the table `[serve]` of the config file.
#[derive(Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ServeSettings {
    /// Where the API listens [default: 127.0.0.1:7733]
    #[arg(long, env = "JOBCELL_LISTEN", value_name = "ADDR")]
    pub(crate) listen: Option<String>,

    /// How many jobs may run at once [default: 256]
    #[arg(long, env = "JOBCELL_CONCURRENCY", value_name = "N")]
    pub(crate) concurrency: Option<u32>,

    /// Run only the jobs of these tenants or queues, such as acme or '*/video-*', with commas between [default: all]
    #[arg(long, env = "JOBCELL_ONLY", value_name = "TENANT[/TYPE]", value_delimiter = ',')]
    pub(super) only: Option<Vec<QueuePattern>>,

    /// Run no job of these tenants or queues
    #[arg(long, env = "JOBCELL_EXCEPT", value_name = "TENANT[/TYPE]", value_delimiter = ',')]
    pub(super) except: Option<Vec<QueuePattern>>,

    /// The memory of all running jobs together [default: half of the machine's or the container's]
    #[arg(long, env = "JOBCELL_MEMORY_BUDGET", value_name = "SIZE")]
    pub(super) memory_budget: Option<ByteSize>,

    /// How long after a daemon's death its jobs run again [default: 30s]
    #[arg(long, env = "JOBCELL_LEASE", value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub(super) lease: Option<Duration>,

    /// How long running jobs get to finish at SIGTERM [default: 20s]
    #[arg(long, env = "JOBCELL_GRACE", value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub(super) grace: Option<Duration>,

    /// How long the API keeps a connection that brings no request [default: 620s]
    #[arg(long, env = "JOBCELL_IDLE_TIMEOUT", value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub(crate) idle_timeout: Option<Duration>,

    /// The requests a second that each token may send. This and the next two spare the tenant `default` [default: 1000]
    #[arg(long, env = "JOBCELL_API_RATE", value_name = "N")]
    api_rate: Option<NonZeroU32>,

    /// The connections that each tenant may have to the API [default: 1000]
    #[arg(long, env = "JOBCELL_API_CONNECTIONS", value_name = "N")]
    api_connections: Option<NonZeroU32>,

    /// How many of a tenant's requests may wait for a job or the log at once [default: 500]
    #[arg(long, env = "JOBCELL_API_WAITS", value_name = "N")]
    api_waits: Option<NonZeroU32>,

    /// Start even on a Redis that may evict keys, and so lose jobs
    #[arg(long)]
    pub(crate) allow_eviction: bool,

    /// Do not have the kernel confine the daemon. An escape from the sandbox then gets all that its user can do
    #[arg(long)]
    pub(crate) unconfined: bool,

    /// The form of the log [default: text, or json with --json]
    #[arg(long, env = "JOBCELL_LOG_FORMAT", value_name = "FORMAT")]
    pub(crate) log_format: Option<LogFormat>,

    /// error, warn, info, debug or trace [default: info]
    #[arg(long, env = "JOBCELL_LOG_LEVEL", value_name = "LEVEL")]
    pub(crate) log_level: Option<String>,

    /// How much each tenant may add to the log in a second [default: 256KiB]
    #[arg(long, env = "JOBCELL_LOG_RATE", value_name = "SIZE")]
    pub(crate) log_rate: Option<ByteSize>,
}

impl ServeSettings {
    /// These are the flags.
    pub(crate) fn request_limits(&self, file: &Self) -> RequestLimits {
        let default = RequestLimits::default();
        RequestLimits {
            rate: self.api_rate.or(file.api_rate).unwrap_or(default.rate),
            connections: self.api_connections.or(file.api_connections).unwrap_or(default.connections),
            waits: self.api_waits.or(file.api_waits).unwrap_or(default.waits),
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogFormat {
    Text,
    Json,
}
