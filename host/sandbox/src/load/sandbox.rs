//! Turns components into guests.

use std::{
    collections::HashMap,
    io,
    path::PathBuf,
    sync::{Arc, Weak},
};

use bytes::Bytes;
use bytesize::ByteSize;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;
use wasmtime::component::Linker;

use super::{
    cache::{Cache, Code, Draft},
    contract,
    engine::{self, Layout},
    sources::{self, Purpose, Sources},
    unsupported,
};
use crate::{
    Compiler, Guest, KeyedLocks, Limits, LoadError, Source, StartError,
    capabilities::http::clients::Clients,
    run::{host::Host, slot_reset, ticker::Ticker},
};

/// Each compilation uses every core.
const COMPILATIONS_AT_ONCE: usize = 4;

/// The owner of what is run without a daemon. No tenant can have this name.
const OFFLINE: &str = "_offline";

/// How to set a [`Sandbox`] up.
#[derive(Debug, Clone)]
pub struct SandboxOptions {
    /// How many guests can run at once.
    pub slots: u32,
    /// Where machine code is cached.
    pub cache_directory: PathBuf,
    /// How to compile.
    pub compiler: Compiler,
}

/// One Wasmtime engine, with its pool of instances and its compile cache. Cheap to clone.
#[derive(Clone)]
pub struct Sandbox(Arc<Parts>);

struct Parts {
    layout: Layout,
    linker: Linker<Host>,
    module_linker: wasmtime::Linker<Host>,
    ticker: Arc<Ticker>,
    cache: Cache,
    compiler: Compiler,
    compilations: Semaphore,
    owners: KeyedLocks,
    digests: KeyedLocks,
    /// Tenants that run the same component share its code.
    loaded: Mutex<HashMap<String, Weak<Guest>>>,
    clients: Arc<Clients>,
    sources: Sources,
}

impl Sandbox {
    /// Where the address space is too small for a pool, it warns and works without one.
    pub fn new(options: SandboxOptions) -> Result<Self, StartError> {
        let engine_error = |error: wasmtime::Error| StartError::Engine(format!("{error:#}"));
        let (engine, layout) = match engine::pooled(options.slots + sources::AT_ONCE) {
            Ok(engine) => (engine, Layout::Reserved),
            Err(error) => {
                tracing::warn!(
                    reason = error.root_cause().to_string(),
                    "the address space is too small for a pool of instances, so jobs will start more slowly; \
                     lift `ulimit -v` or lower --concurrency"
                );
                (engine::on_demand(Layout::Compact).map_err(engine_error)?, Layout::Compact)
            }
        };
        let cache = Cache::open(&options.cache_directory, engine.clone())
            .map_err(|error| StartError::Cache { path: options.cache_directory, error })?;
        Ok(Self(Arc::new(Parts {
            layout,
            linker: Host::linker(&engine).map_err(engine_error)?,
            module_linker: Host::module_linker(&engine).map_err(engine_error)?,
            ticker: Arc::new(Ticker::start(engine).map_err(|error| engine_error(error.into()))?),
            cache,
            compiler: options.compiler,
            compilations: Semaphore::new(COMPILATIONS_AT_ONCE),
            owners: KeyedLocks::default(),
            digests: KeyedLocks::default(),
            loaded: Mutex::default(),
            clients: Arc::default(),
            sources: Sources::new(),
        })))
    }

    /// Whether there was room for the pool.
    pub fn has_pool(&self) -> bool {
        self.0.layout == Layout::Reserved
    }

    /// The component with this SHA-256. `fetch` is called only if it is neither loaded nor cached, and once
    /// however many ask at the same time.
    pub async fn load_by_digest<E: From<LoadError>>(
        &self,
        digest: &str,
        owner: &str,
        fetch: impl Future<Output = Result<Bytes, E>>,
    ) -> Result<Arc<Guest>, E> {
        let _only_loader = self.0.digests.lock(digest).await;
        let (name, loaded) = (if owner.is_empty() { OFFLINE } else { owner }.to_owned(), digest.to_owned());
        // A full disk stops no job, and leaves no code to remove.
        self.off_thread(move |parts| Ok(parts.cache.note_owner(&name, &loaded).ok())).await?;
        if let Some(guest) = self.0.loaded.lock().get(digest).and_then(Weak::upgrade) {
            return Ok(guest);
        }
        let wanted = digest.to_owned();
        let cached =
            move |parts: &Parts| parts.cache.find(&wanted).map(|copy| parts.load(&wanted, &copy)).transpose();
        let guest = match self.off_thread(cached).await {
            Ok(Some(guest)) => guest,
            _ => {
                let _one_at_a_time = self.0.owners.lock(owner).await;
                let _permit = self.0.compilations.acquire().await;
                self.compile(&fetch.await?, digest.to_owned()).await?
            }
        };
        let guest = Arc::new(guest);
        let mut loaded = self.0.loaded.lock();
        loaded.retain(|_, guest| guest.strong_count() > 0);
        loaded.insert(digest.into(), Arc::downgrade(&guest));
        Ok(guest)
    }

    /// Checks that a component is a handler that can start within `limits`, compiling it if need be. Each
    /// `owner` compiles one at a time.
    pub async fn load(
        &self,
        component: Bytes,
        owner: &str,
        limits: &Limits,
    ) -> Result<Arc<Guest>, LoadError> {
        contract::check_header(&component)?;
        let bytes = component.clone();
        let read = move |_: &Parts| {
            unsupported::check(&bytes)?;
            Ok((hex::encode(Sha256::digest(&bytes)), contract::declared_memory(&bytes)))
        };
        let (digest, needed) = self.off_thread(read).await?;
        let guest = self.load_by_digest(&digest, owner, async { Ok::<_, LoadError>(component) }).await?;
        if needed > limits.memory {
            return Err(LoadError::MemoryTooSmall { needed, limit: limits.memory });
        }
        guest.check_limits(limits).map(|()| guest)
    }

    /// A handler that `runtime` makes of source. It shares the runtime's machine code, and nothing else.
    pub async fn load_source(
        &self,
        runtime: Arc<Guest>,
        source: &Source,
        purpose: Purpose,
        owner: &str,
    ) -> Result<Guest, LoadError> {
        let program = self.0.sources.compile(&runtime, source, purpose, owner).await?;
        Ok(Guest {
            digest: source.digest(),
            code_size: ByteSize(program.len() as u64),
            program: Some(program),
            runtime: Some(runtime.clone()),
            ..(*runtime).clone()
        })
    }

    /// All that have code in the cache.
    pub async fn owners(&self) -> Vec<String> {
        self.off_thread(|parts| Ok(parts.cache.owners())).await.unwrap_or_default()
    }

    /// Deletes the cached code that only this owner has used.
    pub async fn remove_owner(&self, owner: String) -> Result<(), LoadError> {
        let host_error = |error| LoadError::Host { action: "delete machine code".into(), error };
        self.off_thread(move |parts| parts.cache.remove_owner(&owner).map_err(host_error)).await
    }

    async fn compile(&self, component: &[u8], digest: String) -> Result<Guest, LoadError> {
        let host_error = |error| LoadError::Host { action: "make room for machine code".into(), error };
        let draft = Draft::new().map_err(host_error)?;
        self.0.compiler.compile(component, self.0.layout, draft.0.try_clone().map_err(host_error)?).await?;
        self.off_thread(move |parts| {
            let in_memory = parts.load(&digest, &draft)?;
            match parts.cache.store(&draft, &digest) {
                // The kernel can drop the pages of a file on disk.
                Ok(()) => {
                    let on_disk = parts.cache.find(&digest).and_then(|copy| parts.load(&digest, &copy).ok());
                    Ok(on_disk.unwrap_or(in_memory))
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot write to the compile cache, so the code stays in memory");
                    Ok(in_memory)
                }
            }
        })
        .await
    }

    /// Hashing and mapping a large component would hold up lease renewals.
    async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Parts) -> Result<T, LoadError> + Send + 'static,
    ) -> Result<T, LoadError> {
        let parts = self.0.clone();
        let done = tokio::task::spawn_blocking(move || work(&parts)).await;
        done.map_err(|panic| LoadError::Invalid(panic.to_string()))?
    }
}

impl Parts {
    fn load(&self, digest: &str, draft: &Draft) -> Result<Guest, LoadError> {
        let host_error = |error: wasmtime::Error| LoadError::Host {
            action: format!("load the machine code of {digest:.12}"),
            error: io::Error::other(contract::brief(&error)),
        };
        let code = self.cache.load(draft).map_err(|error| {
            // Apart from I/O, what can fail is the pool's check of the component's shape.
            if error.is::<io::Error>() {
                host_error(error)
            } else {
                LoadError::TooLarge(contract::brief(&error))
            }
        })?;
        let (entry, needs, image) = match &code {
            Code::Component(it) => {
                (contract::link(it, &self.linker)?, it.resources_required(), it.image_range())
            }
            Code::Module(it) => (
                contract::link_module(it, &self.module_linker)?,
                Some(it.resources_required()),
                it.image_range(),
            ),
        };
        let initial_memory = contract::initial_memory(needs)?;
        match &code {
            Code::Component(it) => it.initialize_copy_on_write_image().map_err(host_error)?,
            Code::Module(it) => it.initialize_copy_on_write_image().map_err(host_error)?,
        }
        let code_size = ByteSize((image.end.addr() - image.start.addr()) as u64);
        Ok(Guest {
            entry,
            engine: self.linker.engine().clone(),
            code_size,
            clients: self.clients.clone(),
            digest: digest.into(),
            initial_memory,
            program: None,
            runtime: None,
            reset_slot_every: slot_reset::RESET_EVERY,
            ticker: self.ticker.clone(),
        })
    }
}
