//! What can go wrong, and what to do about it.

use bytesize::ByteSize;

use crate::{JobType, TenantName};

/// The result of a queue operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a queue operation failed. No message holds a Redis password.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum Error {
    #[error("{value} is not a valid {what}\nhelp: {rule}")]
    #[non_exhaustive]
    Invalid { what: &'static str, value: String, rule: String },

    #[error(
        "a payload of {size} bytes is over the limit of {limit}\n\
         help: give the job a file in its place, or have the operator raise `payload` under [limits]"
    )]
    #[non_exhaustive]
    PayloadTooLarge { size: usize, limit: ByteSize },

    #[error("there is no tenant `{0}`\nhelp: create it with `jobcell tenant create {0}`")]
    UnknownTenant(TenantName),

    #[error("the tenant `{0}` exists already\nhelp: choose another name")]
    TenantExists(TenantName),

    #[error(
        "{0}\nhelp: check the name; the operator lists sources as [[mediawiki]] and [[drupal]] in the file that --config names"
    )]
    UnknownSource(String),

    #[error(
        "{system}'s queues cannot carry {feature}\nhelp: leave it out, or use jobcell's own queue of that type"
    )]
    #[non_exhaustive]
    Unsupported { feature: &'static str, system: &'static str },

    #[error("that would pass the tenant's quota `{quota}` of {limit}\nhelp: {}", help_with_quota(quota))]
    #[non_exhaustive]
    QuotaExceeded { quota: String, limit: u64 },

    #[error("the job type `{0}` has no handler\nhelp: give it one with `jobcell deploy`")]
    NoHandler(JobType),

    #[error("there is no connection `{0}`\nhelp: make it with `jobcell connection set {0}`")]
    UnknownConnection(String),

    #[error("there is no batch {0}\nhelp: check the id and the tenant; a finished batch is kept for a week")]
    UnknownBatch(String),

    #[error("there is no schedule {0:?}\nhelp: `jobcell schedule list` shows them")]
    UnknownSchedule(String),

    #[error("the token expired at {0:.0}\nhelp: ask whoever made it for a new one")]
    TokenExpired(jiff::Timestamp),

    #[error("the batch {0} is sealed\nhelp: only children of its own jobs can still join it; create another")]
    BatchSealed(String),

    #[error(
        "there is no file {0}\nhelp: upload it again; a file goes when the last job that has it ends, or if none takes it in time"
    )]
    UnknownFile(String),

    #[error("job {id} takes no signal, because {reason}\nhelp: {help}")]
    #[non_exhaustive]
    SignalRefused { id: String, reason: &'static str, help: &'static str },

    #[error("{0} has just been changed by somebody else\nhelp: try again")]
    Changed(String),

    #[error(
        "secrets and connections need a key, and none is set\nhelp: have the operator give every daemon the same JOBCELL_SECRET_KEY; `openssl rand -hex 32` makes one"
    )]
    NoSecretKey,

    #[error(
        "the secret `{name}` was encrypted with the key {needed}, and this is the key {given}\n\
         help: set the secret again, or have the operator add that key to JOBCELL_SECRET_KEY"
    )]
    #[non_exhaustive]
    WrongSecretKey { name: String, needed: String, given: String },

    /// The call may or may not have taken effect.
    #[error(
        "cannot reach Redis at {address}: {reason}\n\
         help: check that it is running, and that the address is right"
    )]
    #[non_exhaustive]
    Unreachable { address: String, reason: String },

    /// The jobs are stored and will run, unless that Redis fails first.
    #[error(
        "Redis at {address} has stored the jobs, but {reason} in time, so they may yet be lost\n\
         help: send them again with the same idempotency keys, and look at the replicas and the disk"
    )]
    #[non_exhaustive]
    NotDurable { address: String, reason: String },

    #[error(
        "Redis at {address} has reached its `maxmemory` and takes nothing new\n\
         help: let the queues drain, delete one, or raise `maxmemory`"
    )]
    #[non_exhaustive]
    RedisFull { address: String },

    #[error(
        "Redis at {address} holds data in format {format}, which this jobcell does not know\n\
         help: upgrade jobcell; the data has not been touched"
    )]
    #[non_exhaustive]
    UnknownFormat { address: String, format: String },

    #[error("Redis at {address} refused the call: {reason}\nhelp: {help}")]
    #[non_exhaustive]
    Refused { address: String, reason: String, help: &'static str },

    /// Nothing has been written.
    #[error(
        "the user of Redis at {address} lacks permissions that jobcell needs\n\
         help: add these rules with `ACL SETUSER`: {rules}"
    )]
    #[non_exhaustive]
    MissingPermissions { address: String, rules: String },

    /// A part of the call may have taken effect, so sending it again is not safe.
    #[error(
        "a script failed in Redis at {address}: {reason}\nhelp: run `jobcell doctor` and `jobcell check`"
    )]
    #[non_exhaustive]
    ScriptFailed { address: String, reason: String },

    #[error(
        "Redis at {address} cannot write to its disk, and takes nothing new\nhelp: make room on its disk"
    )]
    #[non_exhaustive]
    DiskFull { address: String },

    #[error("{what} in Redis cannot be read: {reason}\nhelp: run `jobcell check`")]
    #[non_exhaustive]
    Damaged { what: String, reason: String },
}

fn help_with_quota(quota: &str) -> &'static str {
    match quota {
        "variables" => {
            "keep many secrets in the tenant, with `jobcell secret set` and no --type; keep many values in the state"
        }
        "batches" => "seal those that are open, and let them finish",
        "versions" => "runs are on that many versions; move them with `jobcell migrate`, or cancel them",
        "tokens" => "revoke some with `jobcell token revoke`",
        "schedules" => "remove some with `jobcell schedule remove`",
        "connections" => "remove some with `jobcell connection remove`",
        "paused" => "resume some types, or pause the whole tenant",
        "max_queued" => "let jobs finish or cancel some, or have the operator raise the quota",
        "max_stored_bytes" => {
            "jobs, results, batches and secrets count, so let jobs finish, cancel or purge some, or remove secrets; \
             or have the operator raise the quota"
        }
        "max_state_bytes" => "delete keys with `jobcell state delete`, or have the operator raise the quota",
        "max_handlers" | "max_component_bytes" => "remove a handler, or have the operator raise the quota",
        _ => "let jobs finish or purge some, or have the operator raise the quota",
    }
}

impl Error {
    /// Quotes the value, cut short: it may be anything that a user sent.
    pub(crate) fn invalid(what: &'static str, value: &str, rule: impl Into<String>) -> Self {
        let shown = &value[..value.floor_char_boundary(80)];
        let ellipsis = if shown.len() < value.len() { "…" } else { "" };
        Self::Invalid { what, value: format!("{shown:?}{ellipsis}"), rule: rule.into() }
    }

    pub(crate) fn damaged(what: impl Into<String>, reason: impl ToString) -> Self {
        Self::Damaged { what: what.into(), reason: reason.to_string() }
    }
}
