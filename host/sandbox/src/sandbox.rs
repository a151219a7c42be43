//! Turns components into guests.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;
use wasmtime::component::Linker;

use crate::{
    Compiler, Guest, LoadError, StartError,
    cache::Cache,
    contract,
    engine::{self, Layout},
    host::Host,
    ticker::Ticker,
};

/// Each compilation uses every core.
const COMPILATIONS_AT_ONCE: usize = 3;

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
    ticker: Arc<Ticker>,
    cache: Cache,
    compiler: Compiler,
    compilations: Semaphore,
}

impl Sandbox {
    /// Where the address space is too small for a pool, it warns and works without one.
    pub fn new(options: SandboxOptions) -> Result<Self, StartError> {
        let engine_error = |error: wasmtime::Error| StartError::Engine(format!("{error:#}"));
        let (engine, layout) = match engine::pooled(options.slots) {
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
            ticker: Arc::new(Ticker::start(engine).map_err(|error| engine_error(error.into()))?),
            cache,
            compiler: options.compiler,
            compilations: Semaphore::new(COMPILATIONS_AT_ONCE),
        })))
    }

    /// The component with this SHA-256, if the cache has its machine code and that still loads.
    pub async fn load_cached(&self, digest: &str) -> Option<Guest> {
        let digest = digest.to_owned();
        self.off_thread(move |parts| parts.load(&digest, &parts.cache.path(&digest))).await.ok()
    }

    /// Compiles a component, unless it is cached, and checks that it is a handler.
    pub async fn load(&self, component: Bytes) -> Result<Guest, LoadError> {
        contract::check_header(&component)?;
        let bytes = component.clone();
        let read =
            move |_: &Parts| Ok((hex::encode(Sha256::digest(&bytes)), contract::declared_memory(&bytes)));
        let (digest, declared_memory) = self.off_thread(read).await?;
        let guest = match self.load_cached(&digest).await {
            Some(guest) => guest,
            None => self.compile(&component, digest).await?,
        };
        Ok(Guest { initial_memory: guest.initial_memory.max(declared_memory), ..guest })
    }

    async fn compile(&self, component: &[u8], digest: String) -> Result<Guest, LoadError> {
        let _turn = self.0.compilations.acquire().await;
        let path = self.0.cache.path(&digest);
        let action = format!("write {}", path.display());
        let cache_error = move |error| LoadError::Host { action: action.clone(), error };
        let file = self.0.cache.new_file().map_err(&cache_error)?;
        self.0.compiler.compile(component, self.0.layout, file.reopen().map_err(&cache_error)?).await?;
        self.off_thread(move |parts| {
            let guest = parts.load(&digest, file.path())?;
            parts.cache.store(file, &path).map_err(cache_error)?;
            Ok(guest)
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
    fn load(&self, digest: &str, path: &Path) -> Result<Guest, LoadError> {
        let host_error = |error: wasmtime::Error| LoadError::Host {
            action: format!("load {}", path.display()),
            error: io::Error::other(contract::brief(&error)),
        };
        let component = self.cache.load(path).map_err(|error| {
            // Apart from I/O, what can fail is the pool's check of the component's shape.
            if error.is::<io::Error>() {
                host_error(error)
            } else {
                LoadError::TooLarge(contract::brief(&error))
            }
        })?;
        let linked = contract::link(&component, &self.linker)?;
        let initial_memory = contract::initial_memory(&component)?;
        component.initialize_copy_on_write_image().map_err(host_error)?;
        Ok(Guest { linked, digest: digest.into(), initial_memory, ticker: self.ticker.clone() })
    }
}
