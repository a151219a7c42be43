//! Deletes the files that nothing refers to, and what killed processes have left.

use std::{collections::BTreeSet, convert::Infallible, time::Duration};

use futures_util::StreamExt;
use jobcell_queue::{JobType, Partition, Tenant, details::FileId};
use tokio::time::sleep;

use super::{blocking::off_thread, error::FileError, store::FileStore};

const SCRATCH_EVERY: Duration = Duration::from_secs(10);

/// It lists the whole store. Only a Redis that has lost writes leaves it anything to do.
const SEARCH_EVERY: Duration = Duration::from_secs(6 * 3600);

const SEARCH_AGAIN_AFTER: Duration = Duration::from_secs(60);

const ORPHANS_AT_ONCE: usize = 1000;

/// The format that this version reads and writes.
pub(crate) const FORMAT: u32 = 2;

impl FileStore {
    /// Acts on what a partition's index lists as unused. The objects go in the background: a store that is away must
    /// hold up no queue.
    pub(crate) async fn collect(&self, tenant: Tenant, unused: &[String]) -> jobcell_queue::Result<()> {
        let ids = tenant.collect_files(unused).await?;
        let files = self.clone();
        tokio::spawn(async move {
            if let Err(error) = files.delete(&tenant, ids).await {
                tracing::debug!(error = error.to_string(), "cannot delete unused files yet");
            }
        });
        Ok(())
    }

    async fn delete(&self, tenant: &Tenant, ids: Vec<FileId>) -> Result<(), FileError> {
        if ids.is_empty() {
            return Ok(());
        }
        if let Some(store) = self.open_if_used().await? {
            store.objects.delete(ids.iter().map(|id| store.key(tenant, id)).collect()).await?;
        }
        Ok(tenant.note_deleted(&ids).await?)
    }

    /// Deletes a tenant's objects that Redis has no record of, which is all of them once the tenant is deleted.
    pub async fn delete_orphans(&self, tenant: &Tenant) -> Result<(), FileError> {
        let Some(store) = self.open_if_used().await? else { return Ok(()) };
        let mut pages = store.objects.list(&store.folder_of(tenant)).chunks(ORPHANS_AT_ONCE);
        while let Some(page) = pages.next().await {
            let keys = page.into_iter().collect::<Result<Vec<_>, _>>()?;
            let ids = Vec::from_iter(keys.iter().filter_map(|key| key.filename()?.parse().ok()));
            if !ids.is_empty() {
                self.delete(tenant, tenant.orphans(ids).await?).await?;
            }
        }
        Ok(())
    }

    /// The chores that no index announces.
    pub(crate) async fn housekeep(&self) -> Infallible {
        let scratch = async {
            loop {
                let scratch = self.scratch.clone();
                if let Err(error) = off_thread(move || scratch.remove_leftovers()).await {
                    tracing::warn!(%error, "cannot remove the scratch folders of a process that was killed");
                }
                sleep(SCRATCH_EVERY).await;
            }
        };
        // The rest is for a daemon that has every tenant's keys.
        if self.client.only_tenant().is_some() {
            return scratch.await;
        }
        tokio::select! {
            never = scratch => never,
            never = repeat("search the file store for orphans", || self.delete_all_orphans()) => never,
            never = repeat("move the components of format 1", || self.move_components()) => never,
        }
    }

    async fn delete_all_orphans(&self) -> Result<bool, FileError> {
        let store = match self.open_if_used().await {
            Ok(Some(store)) => store,
            Ok(None) | Err(FileError::OtherStore { .. }) => return Ok(true),
            Err(error) => return Err(error),
        };
        for name in store.objects.folders(&store.root).await? {
            if let Some(tenant) = self.client.file_owner(&name) {
                self.delete_orphans(&tenant).await?;
            }
        }
        Ok(true)
    }

    /// Format 1 had a copy of each component for each type. A daemon of that release needs them where they are.
    async fn move_components(&self) -> Result<bool, FileError> {
        if self.client.living_daemons().await?.iter().any(|daemon| daemon.format < FORMAT) {
            return Ok(false);
        }
        let mut handlers = BTreeSet::new();
        for partition in Partition::all() {
            handlers.extend(self.client.handler_names_in(partition).await?);
        }
        for (tenant, job_type) in handlers {
            if let Err(error) =
                self.move_components_of(&self.client.tenant_named(tenant.clone()), &job_type).await
            {
                tracing::warn!(%tenant, r#type = %job_type, error = error.to_string(), "its components stay where they are");
            }
        }
        Ok(true)
    }

    async fn move_components_of(&self, tenant: &Tenant, job_type: &JobType) -> Result<(), FileError> {
        for digest in tenant.unmoved_components(job_type).await? {
            if let Some(component) = self.component(tenant, job_type, &digest).await? {
                self.store_component(tenant, &digest, component).await?;
                tenant.drop_moved_components(job_type).await?;
            }
        }
        Ok(())
    }
}

/// `chore` returns whether it is done for now.
async fn repeat<F: Future<Output = Result<bool, FileError>>>(
    what: &str,
    chore: impl Fn() -> F,
) -> Infallible {
    loop {
        let done = chore()
            .await
            .inspect_err(|error| tracing::debug!(error = error.to_string(), "cannot {what} yet"));
        sleep(if done.unwrap_or(false) { SEARCH_EVERY } else { SEARCH_AGAIN_AFTER }).await;
    }
}
