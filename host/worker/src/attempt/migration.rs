//! Moves runs to the current version, if their journals replay on it.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use jobcell_queue::{
    Deployment, Job, JobId, Queue, State, Tenant,
    internal::{JournalReader, RunState, RunVersion},
};
use jobcell_sandbox::{
    Assets, Attempt, Failure, Grants, Guest, JobFolders, Limits, NotSaved, ReadError, Run, RunServices,
    RunningStep, Save, Standalone, StepStart, Verdict, journal::line_of_migration,
};
use tokio::{runtime::Handle, sync::Mutex};

use super::info::guest_info;
use crate::{
    Code, CodeError, FileError, FileStore,
    files::blocking::{RemovedOffThread, off_thread},
    handlers::{code::version_of, grants::grants},
};

const IS_RUNNING: &str = "it is running; try again in a moment";

/// Why no run can be looked at.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum MigrationError {
    #[error(transparent)]
    Queue(#[from] jobcell_queue::Error),
    #[error(transparent)]
    Code(#[from] CodeError),
    #[error(transparent)]
    Files(#[from] FileError),
}

/// The current version of one tenant's handler, ready to replay journals.
pub struct Migration {
    tenant: Tenant,
    queue: Queue,
    files: FileStore,
    version: RunVersion,
    max_attempts: u32,
    guest: Arc<Guest>,
    grants: Arc<Grants>,
    _assets: Option<RemovedOffThread<Assets>>,
}

impl Migration {
    /// `limits` has the daemon's limits on results and logs.
    pub async fn new(
        tenant: &Tenant,
        deployment: &Deployment,
        code: Code<'_>,
        limits: Limits,
    ) -> Result<Self, MigrationError> {
        let (handler, queue) = (&deployment.handler, tenant.queue(code.job_type.as_str())?);
        let mut grants = Grants { record: false, ..grants(queue.name(), tenant, deployment, limits)? };
        let assets = match &handler.assets {
            Some(digest) => Some(code.files.unpack_assets(code.fetch(digest).await?).await?),
            None => None,
        };
        grants.assets = assets.as_ref().map(|assets| assets.folder());
        Ok(Self {
            tenant: tenant.clone(),
            queue,
            files: code.files.clone(),
            version: version_of(code.owner, code.job_type, handler).await?,
            max_attempts: handler.policy.max_attempts,
            guest: code.load(handler).await?,
            grants: Arc::new(grants),
            _assets: assets,
        })
    }

    /// The version that runs are moved to.
    pub fn version(&self) -> &RunVersion {
        &self.version
    }

    /// Returns why the run cannot be moved, if it cannot.
    pub async fn move_run(
        &self,
        id: &JobId,
        seen: &RunState,
        is_dry: bool,
    ) -> Result<Option<String>, MigrationError> {
        let Some(job) = self.queue.job(id).await?.filter(|job| job.payload.is_some()) else {
            return Ok(Some("it has ended".into()));
        };
        if job.state == State::Claimed {
            return Ok(Some(IS_RUNNING.into()));
        }
        let line = line_of_migration(self.version.number());
        Ok(match self.replay(job).await? {
            Verdict::Done(_) if is_dry || self.queue.migrate(id, seen, &self.version, &line).await? => None,
            Verdict::Done(_) => Some(IS_RUNNING.into()),
            Verdict::Failed(failure) => Some(failure.message),
            Verdict::Snoozed { message, .. } | Verdict::NotRun(message) => Some(message),
        })
    }

    async fn replay(&self, job: Job) -> Result<Verdict, MigrationError> {
        let folders = if self.grants.files { Some(self.folders(&job).await?) } else { None };
        let journal = Arc::new(Replay(self.queue.journal(&job.id).into()));
        let attempt = Attempt {
            id: job.id.to_string(),
            tenant: job.queue.tenant.as_str().into(),
            job_type: job.queue.job_type.as_str().into(),
            number: 1,
            max_attempts: self.max_attempts,
            enqueued_at: job.enqueued_at,
            info: Some(guest_info(&job.info).into()),
            traceparent: None,
            folders: folders.as_ref().map(|folders| folders.path().into()),
            transaction: None,
            run: Some(Run { services: journal, version: self.version.number(), is_check: true }),
        };
        let tenant = self.tenant.clone();
        let services = Arc::new(Standalone::with_secrets(move |name| {
            let (tenant, name) = (tenant.clone(), name.to_owned());
            let unavailable = |error: jobcell_queue::Error| ReadError::Unavailable(error.to_string());
            Box::pin(async move { tenant.reveal_tenant_secret(&name).await.map_err(unavailable) })
        }));
        let (guest, grants, tasks) = (self.guest.clone(), self.grants.clone(), Handle::current());
        let payload = job.payload.unwrap_or_default();
        // On this thread it would hold up lease renewals.
        let replay = move || {
            Ok::<_, FileError>(tasks.block_on(guest.run(attempt, &payload, &grants, services, None)).verdict)
        };
        Ok(off_thread(replay).await?)
    }

    async fn folders(&self, job: &Job) -> Result<Arc<RemovedOffThread<JobFolders>>, FileError> {
        let folders = self.files.job_folders().await?;
        self.files.fetch_input(&self.tenant, job.files.clone(), &folders).await?;
        let written = self.tenant.files_of_steps(&self.queue, &job.id).await?;
        self.files.fetch_output(&self.tenant, written, &folders).await.map(|()| folders)
    }
}

/// A journal that can only be read. A check asks for nothing else.
struct Replay(Mutex<JournalReader>);

fn read_only() -> Verdict {
    Verdict::NotRun("a check changes nothing".into())
}

#[async_trait]
impl RunServices for Replay {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn retry_delay(&self, _: u32) -> Duration {
        Duration::ZERO
    }

    fn max_snooze_age(&self) -> Duration {
        Duration::ZERO
    }

    async fn read_journal(&self) -> Result<(Bytes, bool), Verdict> {
        self.0.lock().await.next_page().await.map_err(|error| Verdict::NotRun(error.to_string()))
    }

    async fn sleep(&self, _: Duration) -> bool {
        false
    }

    async fn start_step(&self, _: &str) -> Result<StepStart, Verdict> {
        Err(read_only())
    }

    async fn roll_back_step(&self) -> Option<Verdict> {
        None
    }

    async fn save(&self, _: Save) -> Result<(), NotSaved> {
        Err(NotSaved::Attempt(read_only()))
    }

    fn note_running(&self, _: Vec<RunningStep>) {}

    fn log_step_failure(&self, _: u32, _: &Failure) {}
}
