//! What an operator asks: versions, daemons, recent activity, and why.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Version {
    pub version: u32,
    pub digest: String,
    pub deployed_at: String,
    /// `current`, `canary` or `earlier`.
    pub role: String,
    /// Why it was taken out of use, if something spoke against it.
    pub note: Option<String>,
    pub canary: Option<Canary>,
    /// How many runs are on it. It is kept for as long as there are any.
    #[serde(default)]
    pub runs: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Canary {
    pub percent: u8,
    pub passed: u64,
    pub failed: u64,
    /// It is promoted no sooner than this.
    pub due_at: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct RollbackQuery {
    /// Act on the handler that serves all tenants. Only the operator can.
    #[param(required = false)]
    pub all_tenants: bool,
    /// The version. Without it, the canary ends or else the version before comes back.
    pub to: Option<u32>,
    /// Refuse unless this version is the current one.
    pub if_current: Option<u32>,
    /// Refuse unless this version is the canary, or with `none` unless there is none.
    #[param(value_type = Option<String>)]
    pub if_canary: Option<super::Limit<u32>>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct PromoteQuery {
    /// Refuse unless this version is the canary.
    pub if_canary: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Why {
    pub id: String,
    pub state: String,
    pub reasons: Vec<Reason>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Reason {
    /// `ended`, `running`, `delay`, `sleep`, `signal`, `children`, `order-key`, `no-handler`, `paused`,
    /// `suspended`, `cpu-budget`, `no-daemon`, `placement`, `broken-handler`, `files`, `connection`, `concurrency`, `rate`, `key-rate`,
    /// `tenant-concurrency` or `ahead`.
    pub code: String,
    pub message: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CauseGroup {
    pub cause: String,
    pub count: u64,
    /// The id of the one that was abandoned last.
    pub newest: String,
    pub message: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Daemon {
    pub id: String,
    pub host: String,
    pub pid: u32,
    pub version: String,
    pub started_at: Option<String>,
    pub alive: bool,
    pub concurrency: u64,
    pub running: u64,
    pub memory_bytes: u64,
    /// What keeps it from claiming, the handlers that it cannot load, and the connections that it cannot use.
    pub problems: Vec<String>,
    /// The patterns of its --only.
    #[serde(default)]
    pub only: Vec<String>,
    /// The patterns of its --except.
    #[serde(default)]
    pub except: Vec<String>,
    /// Which of `seccomp` and `landlock` confine it.
    #[serde(default)]
    pub confinement: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Activity {
    pub step_ms: u64,
    /// Oldest first. The last slot is not over.
    pub slots: Vec<Slot>,
    /// For the operator: the ten busiest tenants of the last five to ten minutes.
    pub tenants: Vec<TenantCpu>,
}

impl From<jobcell_queue::Activity> for Activity {
    fn from(activity: jobcell_queue::Activity) -> Self {
        let slots = activity.slots.into_iter().map(|(at, usage)| Slot {
            at: super::time(at),
            done: usage.jobs,
            attempts: usage.attempts,
            failures: usage.failures,
            waited_ms: usage.waited_ms,
        });
        Self { step_ms: activity.step.as_millis() as u64, slots: slots.collect(), tenants: Vec::new() }
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct HistoryQuery {
    /// `hour`, which is the default, or `day`.
    #[param(required = false, inline)]
    pub period: jobcell_queue::internal::Period,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct PlacementQuery {
    /// Count only these tenants or queues, as `serve --only` takes them.
    pub only: Option<String>,
    /// Leave out these, as `serve --except` takes them.
    pub except: Option<String>,
}

/// The ready jobs that a daemon could run. Those of a type that is paused, has no handler or is at its
/// `concurrency` do not count.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct BacklogAge {
    /// How long the job that has been ready for longest has been, or 0.
    pub seconds: f64,
    pub ready: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Slot {
    pub at: String,
    pub done: u64,
    pub attempts: u64,
    pub failures: u64,
    /// Summed over the attempts.
    pub waited_ms: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TenantCpu {
    pub tenant: String,
    pub cpu_ms: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    pub tenant: String,
    pub scopes: Vec<String>,
    pub operator: bool,
    /// The only job types that it may act on, if it is limited to some.
    pub types: Option<Vec<String>>,
    pub expires_at: Option<String>,
}
