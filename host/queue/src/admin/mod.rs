//! Managing tenants, tokens, handlers and schedules.

pub(crate) mod audit;
mod backlogs;
pub(crate) mod components;
pub(crate) mod connections;
pub(crate) mod diagnosis;
mod handlers;
mod pause;
pub(crate) mod permissions;
mod rotation;
pub(crate) mod runtimes;
pub(crate) mod schedules;
pub(crate) mod secrets;
pub(crate) mod selection;
mod state;
mod tenant_user;
mod tenants;
pub(crate) mod tokens;
mod variables;
pub(crate) mod versions;

pub use crate::{
    admin::{
        audit::AuditEntry,
        backlogs::Backlog,
        diagnosis::{CauseGroup, Standing},
        rotation::Rotation,
        schedules::Scheduled,
        selection::Selection,
        state::{StateEntry, StatePage},
        tokens::{Grant, NewToken, Scope, TokenInfo},
        versions::{Trial, Version, Versions},
    },
    daemon::{
        activity::Activity,
        log::LogEntry,
        presence::Daemon,
        usage::{DailyUsage, Usage},
    },
    model::{
        deployment::{Canary, Deployment},
        handlers::{
            handler::{Digest, Handler},
            operator_limits::OperatorLimits,
            policy::Policy,
            rate::Rate,
            secret_key::SecretKey,
            variables::{Secret, SecretHeader, Variables},
        },
        jobs::schedule::{Missed, Overlap, Schedule},
        tenant_settings::{TenantSettings, Totals},
    },
    redis::server_info::ServerInfo,
};
