//! A process's view of the file store, and the check that it is the one that Redis means.
//!
//! Redis has a random identity, and the store has a folder of that name with an empty object `_identity` in it. A file is
//! `IDENTITY/TENANT/ID`. So two Redis can share one bucket.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use jobcell_queue::{Client, Tenant, details::FileId};
use jobcell_sandbox::Scratch;
use object_store::path::Path as Key;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::{
    error::FileError,
    objects::{Objects, S3Options},
};

/// No tenant can have this name.
const MARKER: &str = "_identity";

const CHECK_AGAIN_AFTER: Duration = Duration::from_secs(5);

const PROBLEM_LASTS: Duration = Duration::from_secs(30);

/// How to set a [`FileStore`] up.
#[derive(Debug, Clone)]
pub struct FileOptions {
    /// It has the scratch folders and, without S3, the files.
    pub data_directory: PathBuf,
    /// The store that several machines can share.
    pub s3: Option<S3Options>,
    /// How long an upload is kept that no job has taken.
    pub keep_uploads_for: Duration,
}

impl FileOptions {
    /// Where this data directory's temporary folders are.
    pub fn scratch(&self) -> Scratch {
        Scratch::new(self.data_directory.join("scratch"))
    }
}

/// The bytes of jobs' files. It touches neither the disk nor the network until it is used. Cheap to clone.
#[derive(Clone)]
pub struct FileStore {
    pub(super) client: Client,
    pub(crate) scratch: Scratch,
    pub(super) options: Arc<FileOptions>,
    objects: Arc<OnceCell<Objects>>,
    /// The identity, and when the store last had it.
    checked: Arc<Mutex<Option<(FileId, Instant)>>>,
    problem: Arc<Mutex<Option<(String, Instant)>>>,
}

/// A store that has been found to be the right one.
pub(super) struct Opened<'a> {
    pub(super) objects: &'a Objects,
    pub(super) root: Key,
}

impl Opened<'_> {
    pub(super) fn folder_of(&self, tenant: &Tenant) -> Key {
        self.root.clone().join(tenant.name().as_str())
    }

    pub(super) fn key(&self, tenant: &Tenant, id: &FileId) -> Key {
        self.folder_of(tenant).join(id.as_str())
    }
}

impl FileStore {
    /// For the files of this Redis.
    pub fn new(client: Client, options: FileOptions) -> Self {
        Self {
            client,
            scratch: options.scratch(),
            options: Arc::new(options),
            objects: Arc::default(),
            checked: Arc::default(),
            problem: Arc::default(),
        }
    }

    /// The same store, reached through another client of the same Redis.
    pub fn with_client(&self, client: Client) -> Self {
        Self { client, ..self.clone() }
    }

    /// Its address or its folder, for the operator.
    pub fn place(&self) -> String {
        self.options.s3.as_ref().map_or_else(|| self.folder().display().to_string(), |s3| s3.url.clone())
    }

    /// Fails unless the store answers and, if there has ever been a file, is the one that has the files.
    pub async fn check(&self) -> Result<(), FileError> {
        if self.open_if_used().await?.is_none() && self.options.s3.is_some() {
            self.objects().await?.folders(&Key::ROOT).await?;
        }
        Ok(())
    }

    /// The first use decides which store this Redis has.
    pub(super) async fn open(&self) -> Result<Opened<'_>, FileError> {
        loop {
            if let Some(opened) = self.open_if_used().await? {
                return Ok(opened);
            }
            let identity = FileId::random();
            let marker = Key::from_iter([identity.as_str(), MARKER]);
            self.objects().await?.put_bytes(&marker, Bytes::new()).await?;
            self.client.set_file_store(&identity).await?;
        }
    }

    pub(super) async fn open_if_used(&self) -> Result<Option<Opened<'_>>, FileError> {
        let lately = self.checked.lock().clone().filter(|(_, at)| at.elapsed() < CHECK_AGAIN_AFTER);
        let identity = match lately {
            Some((identity, _)) => identity,
            None => {
                let Some(identity) = self.client.file_store().await? else { return Ok(None) };
                if !self.objects().await?.exists(&Key::from_iter([identity.as_str(), MARKER])).await? {
                    return Err(FileError::OtherStore { identity: identity.to_string() });
                }
                *self.checked.lock() = Some((identity.clone(), Instant::now()));
                identity
            }
        };
        Ok(Some(Opened { objects: self.objects().await?, root: identity.as_str().into() }))
    }

    /// Tells an object that is missing from a store that has gone as a whole, as a volume can.
    pub(super) async fn missing(&self, what: String) -> FileError {
        self.check_again();
        self.open_if_used().await.err().unwrap_or(FileError::Missing(what))
    }

    /// Has the next use ask the store itself.
    pub(crate) fn check_again(&self) {
        *self.checked.lock() = None;
    }

    /// What has lately kept this daemon from running jobs with files.
    pub(crate) fn problem(&self) -> Option<String> {
        self.problem.lock().clone().filter(|(_, at)| at.elapsed() < PROBLEM_LASTS).map(|(problem, _)| problem)
    }

    pub(crate) fn note_problem(&self, problem: Option<String>) {
        *self.problem.lock() = problem.map(|problem| (problem, Instant::now()));
    }

    fn folder(&self) -> PathBuf {
        self.options.data_directory.join("files")
    }

    async fn objects(&self) -> Result<&Objects, FileError> {
        let open = async || {
            self.options.s3.as_ref().map_or_else(|| Objects::in_folder(&self.folder()), Objects::in_s3)
        };
        self.objects.get_or_try_init(open).await
    }
}
