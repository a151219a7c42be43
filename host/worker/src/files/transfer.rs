//! Moves jobs' files into the store and out of it.

use std::{
    collections::BTreeMap, fmt::Display, io, ops::Range, path::PathBuf, pin::pin, sync::Arc, time::Duration,
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use jobcell_queue::{
    Digest, Tenant,
    details::{FileId, FileName, JobFile},
    internal::{FileKind, NewFile},
};
use jobcell_sandbox::{JobFolders, LocalFile, sha256_of};
use tokio::io::{AsyncWriteExt, BufWriter};

use super::{
    blocking::{RemovedOffThread, off_thread, removed_off_thread},
    error::FileError,
    objects::{Chunks, link_or_copy},
    store::FileStore,
};

/// How long the files of a daemon that has died count towards a quota, at most.
const WRITING_HOLD: Duration = Duration::from_secs(120);

const FILES_AT_ONCE: usize = 4;

const UPLOAD_SILENCE: Duration = Duration::from_secs(120);

const BUFFER_BYTES: usize = 256 << 10;

impl FileStore {
    /// Stores `size` bytes for a job to take. It is refused before any is read if the quota has no room.
    pub async fn upload<E: Display>(
        &self,
        tenant: &Tenant,
        size: u64,
        chunks: impl Stream<Item = Result<Bytes, E>>,
    ) -> Result<(FileId, Digest), FileError> {
        let store = self.open().await?;
        let file = NewFile::new(size);
        let id = file.id.clone();
        let write = async {
            let scratch = self.scratch.clone();
            let folder = removed_off_thread(off_thread(move || scratch.folder()).await?);
            let path = folder.path().join("upload");
            receive(chunks, size, &path).await?;
            let key = store.key(tenant, &id);
            let (digest, ()) =
                tokio::try_join!(digest_of(path.clone()), store.objects.put_file(&key, &path, size))?;
            Ok(vec![digest])
        };
        let mut digests = self
            .write_files(tenant, FileKind::File, vec![file], self.options.keep_uploads_for, write)
            .await?;
        Ok((id, digests.remove(0)))
    }

    /// The bytes of a file, or of a range that lies within it.
    pub async fn download(
        &self,
        tenant: &Tenant,
        file: &JobFile,
        range: Option<Range<u64>>,
    ) -> Result<Chunks, FileError> {
        let store = self.open().await?;
        match store.objects.read(&store.key(tenant, &file.id), range).await? {
            Some((size, chunks)) if size == file.size => Ok(chunks),
            Some(_) => Err(FileError::Damaged(describe(&file.name))),
            None => Err(self.missing(describe(&file.name)).await),
        }
    }

    /// Puts a job's files into its `/in`, and checks that they are what was stored.
    pub(crate) async fn fetch_input(
        &self,
        tenant: &Tenant,
        files: Vec<JobFile>,
        folders: &Arc<RemovedOffThread<JobFolders>>,
    ) -> Result<(), FileError> {
        // A file counts towards the quota once, so its other names must cost no room and no time.
        let mut names = BTreeMap::<_, (JobFile, Vec<FileName>)>::new();
        for file in files {
            match names.get_mut(&file.id) {
                Some((_, other_names)) => other_names.push(file.name),
                None => drop(names.insert(file.id.clone(), (file, Vec::new()))),
            }
        }
        let fetch = |(file, other_names)| self.fetch_file(tenant, file, other_names, folders.clone());
        stream::iter(names.into_values()).map(fetch).buffer_unordered(FILES_AT_ONCE).try_collect().await
    }

    /// Puts copies of what a run's steps have written into its `/out`, where the guest may change them.
    pub(crate) async fn fetch_output(
        &self,
        tenant: &Tenant,
        files: Vec<JobFile>,
        folders: &Arc<RemovedOffThread<JobFolders>>,
    ) -> Result<(), FileError> {
        if files.is_empty() {
            return Ok(());
        }
        let (links, folders) = (self.job_folders().await?, folders.clone());
        self.fetch_input(tenant, files.clone(), &links).await?;
        let copy = move |file: &JobFile| {
            let name = file.name.as_str();
            std::fs::copy(links.input_path(name)?, folders.output_path(name)?).map(drop)
        };
        Ok(off_thread(move || files.iter().try_for_each(copy)).await?)
    }

    async fn fetch_file(
        &self,
        tenant: &Tenant,
        file: JobFile,
        other_names: Vec<FileName>,
        folders: Arc<RemovedOffThread<JobFolders>>,
    ) -> Result<(), FileError> {
        let store = self.open().await?;
        let (name, for_path) = (file.name.clone(), folders.clone());
        let path = off_thread(move || for_path.input_path(name.as_str())).await?;
        if !store.objects.get_file(&store.key(tenant, &file.id), &path).await? {
            return Err(self.missing(describe(&file.name)).await);
        }
        if digest_of(path.clone()).await? != file.sha256 {
            return Err(FileError::Damaged(describe(&file.name)));
        }
        let link = move |name: &FileName| link_or_copy(&path, &folders.input_path(name.as_str())?);
        Ok(off_thread(move || other_names.iter().try_for_each(link)).await?)
    }

    /// Stores what a job has written. It is deleted again unless the job's acknowledgement follows soon. A transactional
    /// job cannot write it a second time, so its files wait as long as an upload.
    pub(crate) async fn store_output(
        &self,
        tenant: &Tenant,
        written: Vec<(FileName, LocalFile)>,
        is_transactional: bool,
    ) -> Result<Vec<JobFile>, FileError> {
        let hold = if is_transactional { self.options.keep_uploads_for } else { self.writing_hold() };
        let store = &self.open().await?;
        let files = Vec::from_iter(written.iter().map(|(_, file)| NewFile::new(file.size)));
        let put = |(id, file): (FileId, LocalFile)| async move {
            let key = store.key(tenant, &id);
            let put = store.objects.put_file(&key, &file.path, file.size);
            Ok(tokio::try_join!(digest_of(file.path.clone()), put)?.0)
        };
        let to_put =
            Vec::from_iter(files.iter().zip(&written).map(|(new, (_, file))| (new.id.clone(), file.clone())));
        let write = stream::iter(to_put).map(put).buffered(FILES_AT_ONCE).try_collect();
        let digests = self.write_files(tenant, FileKind::File, files.clone(), hold, write).await?;
        let stored = files.into_iter().zip(written).zip(digests);
        Ok(stored.map(|((file, (name, _)), digest)| JobFile::new(file.id, name, file.size, digest)).collect())
    }

    /// Reserves the files, and keeps them reserved while `write` stores their objects and returns their digests. They
    /// are then kept for `hold`.
    pub(super) async fn write_files(
        &self,
        tenant: &Tenant,
        kind: FileKind,
        mut files: Vec<NewFile>,
        hold: Duration,
        write: impl Future<Output = Result<Vec<Digest>, FileError>>,
    ) -> Result<Vec<Digest>, FileError> {
        tenant.reserve_files(kind, &files, self.writing_hold()).await?;
        let give_up = scopeguard::guard((tenant.clone(), files.clone()), |(tenant, files)| {
            tokio::spawn(async move { tenant.hold_files(kind, &files, Duration::ZERO).await });
        });
        let renew = async {
            loop {
                tokio::time::sleep(self.writing_hold() / 4).await;
                // If this keeps failing, so does the call that ends the writing.
                let _ = tenant.hold_files(kind, &files, self.writing_hold()).await;
            }
        };
        let digests = tokio::select! {
            written = write => written?,
            never = renew => never,
        };
        for (file, digest) in files.iter_mut().zip(&digests) {
            file.sha256 = Some(digest.clone());
        }
        tenant.hold_files(kind, &files, hold).await?;
        scopeguard::ScopeGuard::into_inner(give_up);
        Ok(digests)
    }

    fn writing_hold(&self) -> Duration {
        WRITING_HOLD.min(self.options.keep_uploads_for)
    }

    /// Empty folders for an attempt.
    pub(crate) async fn job_folders(&self) -> Result<Arc<RemovedOffThread<JobFolders>>, FileError> {
        let scratch = self.scratch.clone();
        Ok(Arc::new(removed_off_thread(off_thread(move || JobFolders::new(&scratch)).await?)))
    }
}

fn describe(name: &FileName) -> String {
    format!("the file `{name}`")
}

async fn digest_of(path: PathBuf) -> Result<Digest, FileError> {
    Ok(off_thread(move || sha256_of(&path)).await?.parse()?)
}

/// Onto the disk first, so that a slow sender holds neither memory nor a connection to S3.
async fn receive<E: Display>(
    chunks: impl Stream<Item = Result<Bytes, E>>,
    size: u64,
    path: &std::path::Path,
) -> Result<(), FileError> {
    let mut file = BufWriter::with_capacity(BUFFER_BYTES, tokio::fs::File::create(path).await?);
    let mut chunks = pin!(chunks.map_err(|error| FileError::BrokenUpload(error.to_string())));
    let silent = |_| FileError::BrokenUpload(io::ErrorKind::TimedOut.to_string());
    let mut received = 0;
    while let Some(chunk) =
        tokio::time::timeout(UPLOAD_SILENCE, chunks.try_next()).await.map_err(silent)??
    {
        received += chunk.len() as u64;
        if received > size {
            break;
        }
        file.write_all(&chunk).await?;
    }
    if received != size {
        return Err(FileError::BrokenUpload(format!("it does not have the {size} bytes that it declared")));
    }
    Ok(file.flush().await?)
}
