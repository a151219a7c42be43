//! A run's `/out`, which is stored with each step that changes it, and is there again when the run resumes.

use std::{collections::HashMap, fs, io, os::unix::fs::MetadataExt, path::Path, time::Duration};

use jiff::Timestamp;
use jobcell_queue::{
    JobId,
    details::{FileName, JobFile},
};
use jobcell_sandbox::{LocalFile, Verdict, sha256_of};
use parking_lot::Mutex;

use super::files::{AttemptFiles, on_control_thread, output_files};
use crate::{FileError, files::blocking::off_thread};

/// The kernel stamps files from a coarse clock, so a change this soon after another may not show.
const CLOCK_STEP: Duration = Duration::from_millis(50);

pub(super) struct StepFiles {
    pub(super) attempt: AttemptFiles,
    /// As of the last step that was saved.
    stored: Mutex<Snapshot>,
}

/// Each file of `/out` as it is in the store. It has the time of its last change if that is enough to notice another.
#[derive(Clone, Default)]
pub(super) struct Snapshot(HashMap<FileName, (JobFile, Option<Timestamp>)>);

impl Snapshot {
    pub(super) fn of(files: Vec<JobFile>) -> Self {
        Self(files.into_iter().map(|file| (file.name.clone(), (file, None))).collect())
    }

    pub(super) fn files(&self) -> Vec<JobFile> {
        let mut files = Vec::from_iter(self.0.values().map(|(file, _)| file.clone()));
        files.sort_by(|one, other| one.name.cmp(&other.name));
        files
    }

    fn unchanged(
        &self,
        name: &FileName,
        file: &LocalFile,
        changed_at: Option<Timestamp>,
    ) -> io::Result<Option<JobFile>> {
        let Some((stored, then)) = self.0.get(name).filter(|(stored, _)| stored.size == file.size) else {
            return Ok(None);
        };
        let is_same =
            (then.is_some() && *then == changed_at) || sha256_of(&file.path)? == stored.sha256.as_str();
        Ok(is_same.then(|| stored.clone()))
    }
}

/// A guest cannot set this time, unlike that of the last write.
fn settled_change_time(path: &Path) -> io::Result<Option<Timestamp>> {
    let metadata = fs::metadata(path)?;
    let time = Timestamp::new(metadata.ctime(), metadata.ctime_nsec() as i32).ok();
    Ok(time.filter(|&time| time < Timestamp::now() - CLOCK_STEP))
}

impl StepFiles {
    /// The error is how the attempt ends instead.
    pub(super) async fn restore(attempt: AttemptFiles, run: Option<JobId>) -> Result<Self, Verdict> {
        let (handler, folders) = (attempt.handler.clone(), attempt.folders.clone());
        let restore = async move {
            let Some(id) = run else { return Ok(Vec::new()) };
            let files = handler.tenant.files_of_steps(&handler.native_queue, &id).await?;
            handler.files.fetch_output(&handler.tenant, files.clone(), &folders).await.map(|()| files)
        };
        let files = on_control_thread(&attempt.handler, Box::pin(restore)).await?;
        Ok(Self { attempt, stored: Snapshot::of(files).into() })
    }

    /// Puts what has changed into the store. That goes again unless a save or the acknowledgement follows.
    pub(super) async fn store(&self) -> Result<Snapshot, Verdict> {
        let (handler, folders) = (self.attempt.handler.clone(), self.attempt.folders.clone());
        let before = self.stored.lock().clone();
        let store = async move {
            let written = output_files(&folders).await?;
            if written.is_empty() {
                return Ok(Snapshot::default());
            }
            // The store links a file, and the guest may yet change this one.
            let copies = handler.files.job_folders().await?;
            let for_paths = copies.clone();
            let compare = move || {
                let (mut now, mut changed, mut times) = (Snapshot::default(), Vec::new(), Vec::new());
                for (name, file) in written {
                    let changed_at = settled_change_time(&file.path)?;
                    if let Some(stored) = before.unchanged(&name, &file, changed_at)? {
                        now.0.insert(name, (stored, changed_at));
                        continue;
                    }
                    let path = for_paths.output_path(name.as_str())?;
                    let size = fs::copy(&file.path, &path)?;
                    changed.push((name, LocalFile { path, size, ..file }));
                    times.push(changed_at);
                }
                Ok::<_, FileError>((now, changed, times))
            };
            let (mut now, changed, times) = off_thread(compare).await?;
            if !changed.is_empty() {
                let stored =
                    handler.files.store_output(&handler.tenant, changed, handler.transactional().is_some());
                now.0.extend(
                    stored
                        .await?
                        .into_iter()
                        .zip(times)
                        .map(|(file, time)| (file.name.clone(), (file, time))),
                );
            }
            Ok(now)
        };
        on_control_thread(&self.attempt.handler, Box::pin(store)).await
    }

    pub(super) fn stored(&self) -> Vec<JobFile> {
        self.stored.lock().files()
    }

    pub(super) fn note_saved(&self, snapshot: Snapshot) {
        *self.stored.lock() = snapshot;
    }
}
