//! jobcell's Redis job queue. Rust programs use this crate to enqueue jobs and to read what became of them.
//!
//! ```
//! use std::time::Duration;
//! use jobcell_queue::{Client, NewJob, State};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let redis = jobcell_test_support::Redis::start();
//! # let url = redis.url();
//! let client = Client::connect(&url).await?;
//! let queue = client.queue("send-mail")?;
//!
//! let mail = NewJob::new(r#"{"template": "welcome"}"#).delay(Duration::from_secs(600));
//! let enqueued = queue.enqueue(mail).await?;
//!
//! let job = queue.job(&enqueued.id).await?.expect("it was just enqueued");
//! assert_eq!(job.state, State::Delayed);
//! # Ok(()) }
//! ```
//!
//! A call that meets a broken connection reconnects and is sent again for a few seconds. That is
//! safe: no call takes effect twice.

pub mod admin;
mod backends;
mod daemon;
mod model;
mod producer;
mod redis;

pub use crate::{
    model::{
        error::{Error, Result},
        jobs::{
            batch::Batch,
            follow_up::FollowUp,
            id::JobId,
            job::{Job, State},
            new_job::{Enqueued, NewJob},
            priority::Priority,
        },
        name::JobType,
        options::client::ClientOptions,
    },
    producer::{client::Client, queue::Queue, tenant::Tenant},
};

/// The types that a producer meets less often: parts of a job, its options, and listings.
pub mod details {
    pub use crate::model::{
        files::{FileId, FileName, JobFile},
        jobs::{
            batch::{BatchFailure, BatchResult, NewBatch},
            batch_id::BatchId,
            filter::Filter,
            info::JobInfo,
            job::{Cause, Counts, Failure, Page},
            new_job::{EnqueueManyError, Root},
            progress::Progress,
            signal::Signal,
            trace_parent::TraceParent,
        },
        name::{QueueName, TenantName},
        options::durability::Durability,
    };
}

/// Working the queues of MediaWiki and Drupal in place.
pub mod php {
    pub use crate::{
        model::options::{
            drupal::{DrupalLayout, DrupalOptions},
            mediawiki::MediaWikiOptions,
            source::RedisUrl,
        },
        producer::{
            drupal::{DrupalItem, DrupalQueue},
            source::Source,
        },
    };
}

/// For jobcell's own daemon. Nothing here is promised to stay.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        admin::{
            components::{COMPONENT_HOLD, FoundComponent, compress, decompress},
            connections::StoredConnection,
            permissions::MissingPermissions,
            runtimes::Runtime,
            secrets::{check_secret, check_secret_prefix},
        },
        backends::{
            fuzz::fuzz_keys,
            native::files::{FileKind, NewFile},
        },
        daemon::{history::Period, runs::JournalReader},
        model::{
            claims::checkpoint::{Checkpoint, RunState, RunVersion, StepEffects, Wait, WaitKind},
            files::{HasFiles, MAX_FILES, check_file_names},
            jobs::progress::RunningStep,
            placement::{Placement, QueuePattern},
        },
        redis::address::UrlPaths,
    };
}

// 0.1.0 had these at the root, so they stay. The modules above document all but the daemon's.
#[doc(hidden)]
pub use crate::{
    admin::{
        audit::AuditEntry,
        diagnosis::{CauseGroup, Standing},
        schedules::Scheduled,
        selection::Selection,
        tokens::{Grant, Scope, TokenInfo},
        versions::{Trial, Version, Versions},
    },
    backends::{
        fuzz::fuzz_php_blob,
        native::index::{Attention, Hint, Hints},
    },
    daemon::{
        activity::Activity,
        log::LogEntry,
        presence::Daemon,
        usage::{DailyUsage, Usage},
    },
    model::{
        claims::{
            claim::{Claim, ClaimRequest, Exchanged, Housekeeping, LeaseToken, Report},
            effects::{Effects, Write},
            settlement::{Settled, Settlement},
        },
        deployment::{Canary, Deployment, Revision},
        handlers::{
            handler::{Digest, Handler},
            policy::Policy,
            rate::Rate,
            secret_key::SecretKey,
            variables::{Secret, SecretHeader, Variables},
        },
        jobs::{
            batch_id::BatchId,
            job::{Cause, Counts, Failure, Page},
            new_job::{EnqueueManyError, Root},
            progress::Progress,
            schedule::{Missed, Overlap, Schedule},
            trace_parent::TraceParent,
        },
        name::{QueueName, TenantName},
        options::{
            drupal::{DrupalLayout, DrupalOptions},
            durability::Durability,
            mediawiki::MediaWikiOptions,
            source::RedisUrl,
        },
        partition::Partition,
        tenant_settings::{TenantSettings, Totals},
    },
    producer::{
        drupal::{DrupalItem, DrupalQueue},
        source::Source,
    },
    redis::server_info::ServerInfo,
};
