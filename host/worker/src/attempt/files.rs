//! An attempt's files: fetched before its guest starts, and stored before its job is settled.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use jobcell_queue::{
    Claim, Error,
    details::{FileName, JobFile},
    internal::{HasFiles, check_file_names},
};
use jobcell_sandbox::{Cause, JobFolders, LocalFile, Verdict};
use tokio_util::task::AbortOnDropHandle;

use super::settlement::failed;
use crate::{
    FileError,
    files::blocking::{RemovedOffThread, off_thread},
    handlers::loaded::LoadedHandler,
};

pub(super) struct AttemptFiles {
    pub(super) handler: Arc<LoadedHandler>,
    pub(super) folders: Arc<RemovedOffThread<JobFolders>>,
    /// A PHP queue's jobs have only `/tmp` and an `/out` that must stay empty.
    is_native: bool,
    pub(super) input: Vec<JobFile>,
}

impl AttemptFiles {
    /// The error is how the attempt ends instead.
    pub(super) async fn fetch(
        handler: &Arc<LoadedHandler>,
        claim: &Claim,
        is_native: bool,
    ) -> Result<Self, Verdict> {
        if !handler.grants.files {
            let message = "the job has files, and its handler may not have any; deploy it with --allow-files";
            return Err(failed(Cause::Limit, message.into()));
        }
        let (store, tenant, queue) =
            (handler.files.clone(), handler.tenant.clone(), handler.native_queue.clone());
        let claim = claim.clone();
        let fetch = async move {
            // Or the handler would run, only for its files to be refused.
            if is_native {
                store.check().await?;
            }
            let folders = store.job_folders().await?;
            if claim.has_files == HasFiles::No {
                return Ok((folders, Vec::new()));
            }
            let input = tenant.files_of(&queue, &claim).await?;
            store.fetch_input(&tenant, input.clone(), &folders).await?;
            Ok((folders, input))
        };
        let (folders, input) = on_control_thread(handler, fetch).await?;
        Ok(Self { handler: handler.clone(), folders, is_native, input })
    }

    pub(super) fn folders(&self) -> PathBuf {
        self.folders.path().into()
    }

    /// For a job that is done.
    pub(super) async fn store_output(&self) -> Result<Vec<JobFile>, Verdict> {
        let (is_native, is_transactional) = (self.is_native, self.handler.transactional().is_some());
        let (store, tenant, folders) =
            (self.handler.files.clone(), self.handler.tenant.clone(), self.folders.clone());
        let stored = on_control_thread(&self.handler, async move {
            let written = output_files(&folders).await?;
            match (written.is_empty(), is_native) {
                (true, _) => Ok(Some(Vec::new())),
                (false, true) => store.store_output(&tenant, written, is_transactional).await.map(Some),
                (false, false) => Ok(None),
            }
        });
        let not_in_php =
            || failed(Cause::Limit, "MediaWiki's and Drupal's queues cannot keep files; use /tmp".into());
        let stored = stored.await?.ok_or_else(not_in_php)?;
        self.handler.files.note_problem(None);
        Ok(stored)
    }
}

/// What is in `/out`, if a job can have such files.
pub(super) async fn output_files(
    folders: &Arc<RemovedOffThread<JobFolders>>,
) -> Result<Vec<(FileName, LocalFile)>, FileError> {
    let (listed, mut written) = (folders.clone(), Vec::new());
    for file in off_thread(move || listed.output_files()).await? {
        written.push((file.name.parse::<FileName>()?, file));
    }
    check_file_names(written.iter().map(|(name, _)| name))?;
    Ok(written)
}

/// Connections live there, and must not wait for guests.
pub(super) async fn on_control_thread<T: Send + 'static>(
    handler: &LoadedHandler,
    work: impl Future<Output = Result<T, FileError>> + Send + 'static,
) -> Result<T, Verdict> {
    match AbortOnDropHandle::new(handler.control.spawn(work)).await {
        Ok(Err(error @ (FileError::Away(_) | FileError::OtherStore { .. }))) => {
            handler.files.check_again();
            handler.has_lost_store.store(true, Relaxed);
            Err(verdict(error))
        }
        Ok(done) => done.map_err(verdict),
        Err(stopped) => Err(Verdict::NotRun(stopped.to_string())),
    }
}

/// Only what is wrong with the job itself uses an attempt.
fn verdict(error: FileError) -> Verdict {
    let message = error.to_string().replace("\nhelp: ", "; ");
    match error {
        FileError::Missing(_) | FileError::Damaged(_) | FileError::Queue(Error::Damaged { .. }) => {
            failed(Cause::Unreadable, message)
        }
        FileError::Queue(Error::Invalid { .. } | Error::QuotaExceeded { .. }) => {
            failed(Cause::Limit, format!("what the handler wrote to /out cannot be kept: {message}"))
        }
        _ => Verdict::NotRun(message),
    }
}
