//! `serve`.

use std::{io, net::SocketAddr, pin::pin, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use clap::Args;
use jobcell_api::Api;
use jobcell_queue::Client;
use jobcell_sandbox::Sandbox;
use jobcell_worker::{FileStore, KEPT_INSTANCES, Shutdown, Traces, Worker, WorkerOptions};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    time::timeout,
};

use crate::{
    confinement::{self, Confinement},
    daemon::{
        api_threads::ApiThreads,
        logging::setup as logging,
        paths,
        private_redis::{self, PrivateRedis},
    },
    doctor::preflight,
    settings::{
        in_force::Settings,
        serve::{LogFormat, ServeSettings},
    },
};

const LISTEN: &str = "127.0.0.1:7733";

/// Longer than load balancers keep theirs, which would otherwise send a request as it closes. Google's keep 600 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(620);

const LOG_RATE: ByteSize = ByteSize::kib(256);

/// How long requests under way get to finish once the worker has stopped.
const LAST_REQUESTS: Duration = Duration::from_millis(500);

#[derive(Args, Default)]
#[command(
    after_help = "Without --redis, it runs a private Redis in the data directory, which the other commands find. \
    The dashboard is at the address that it listens on.\n\nExample:\n  jobcell serve --redis redis://127.0.0.1:6379 --concurrency 64"
)]
pub(crate) struct Serve {
    #[command(flatten)]
    pub(crate) flags: ServeSettings,

    /// Exit once nothing that it could run is ready, delayed or claimed
    #[arg(long)]
    pub(crate) until_idle: bool,
}

impl Serve {
    fn start_logging(&self, settings: &Settings) -> Result<()> {
        let flags = &self.flags;
        let file = &settings.serve;
        let format = flags.log_format.or(settings.json.then_some(LogFormat::Json)).or(file.log_format);
        let level = flags.log_level.as_ref().or(file.log_level.as_ref());
        let rate = flags.log_rate.or(file.log_rate).unwrap_or(LOG_RATE);
        logging::start_without_blocking(
            format.unwrap_or(LogFormat::Text),
            level.map_or("info", String::as_str),
            rate,
        )
    }

    pub(super) async fn run(self, settings: &Settings) -> Result<()> {
        let options = WorkerOptions { until_idle: self.until_idle, ..settings.worker_options(&self.flags)? };
        let redis_directory =
            settings.redis.is_none().then(|| private_redis::directory(settings)).transpose()?;
        settings.launcher.start(redis_directory.as_deref()).context("cannot start the launcher")?;
        let confinement = match self.flags.unconfined || settings.serve.unconfined {
            true => None,
            false => Some(confinement::confine_daemon(&paths::needed(settings)?)),
        };
        self.start_logging(settings)?;
        if let Some(lack) = confinement.as_ref().and_then(Confinement::lack) {
            tracing::warn!("the daemon runs without {lack}; to confine it, {}", confinement::REQUIREMENTS);
        }
        let confinement = confinement.as_ref().map(Confinement::in_force).unwrap_or_default();
        self.run_with(settings, WorkerOptions { confinement, ..options }).await
    }

    /// It is not confined, because the same process runs the project's builds.
    pub(super) async fn run_for_development(settings: &Settings) -> Result<()> {
        let serve = Self::default();
        serve.run_with(settings, settings.worker_options(&serve.flags)?).await
    }

    async fn run_with(&self, settings: &Settings, options: WorkerOptions) -> Result<()> {
        let shutdown = shutdown_on_signals()?;
        // Every loaded component holds a descriptor, and the usual soft limit is 1,024.
        let files = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;

        let Some(url) = &settings.redis else {
            let (mut redis, client) = PrivateRedis::start(settings).await?;
            let url = redis.url();
            let served = tokio::select! {
                served = self.serve(settings, (&url, client.clone()), options, &shutdown) => served,
                Err(error) = redis.keep_alive() => Err(error),
            };
            return served.and(redis.stop(&client).await);
        };
        self.serve(settings, (url, settings.connect(url).await?), options, &shutdown).await
    }

    async fn serve(
        &self,
        settings: &Settings,
        (url, client): (&str, Client),
        options: WorkerOptions,
        shutdown: &Shutdown,
    ) -> Result<()> {
        let flags = &self.flags;
        let file = &settings.serve;
        let idle_timeout = flags.idle_timeout.or(file.idle_timeout).unwrap_or(IDLE_TIMEOUT);
        ensure!(
            (Duration::from_secs(1)..=Duration::from_secs(24 * 3600)).contains(&idle_timeout),
            "an idle timeout of {idle_timeout:?} is not allowed\nhelp: use 1s to 24h"
        );
        if let Some(tenant) = options.placement.only_tenant() {
            client.keep_to_if_limited(&tenant).await?;
        }
        preflight::check(&client, flags.allow_eviction || file.allow_eviction).await?;
        let sandbox = Sandbox::new(settings.sandbox_options((options.concurrency + KEPT_INSTANCES) as u32)?)?;
        let api_threads = ApiThreads::start(options.threads)?;
        let api_client = api_threads.connect(url, &client).await?;
        let listener = listen(flags.listen.as_deref().or(file.listen.as_deref())).await?;
        let address = listener.local_addr()?;
        if !address.ip().is_loopback() {
            tracing::warn!(%address, "the API can be reached from other machines, and has no TLS; put a proxy in front");
        }

        tracing::info!(url = format!("http://{address}"), concurrency = options.concurrency, "listening");
        let files = FileStore::new(client.clone(), settings.file_options());
        let (placement, traces) = (options.placement.clone(), Traces::start());
        let worker = Worker::new(client, sandbox.clone(), files.clone(), options);
        let files = files.with_client(api_client.clone());
        let router = Api::new(api_client, files, settings.limits, move || Ok(sandbox.clone())).daemon_router(
            worker.health(),
            placement,
            flags.request_limits(file),
        );
        let (worker_stopped, stop_api) = tokio::sync::oneshot::channel::<()>();
        let listener = listener.into_std()?;
        let listener = api_threads.spawn(async { TcpListener::from_std(listener) }).await??;
        let api = api_threads
            .spawn(jobcell_api::serve(listener, router, idle_timeout, async { _ = stop_api.await }));

        let mut working = pin!(worker.run(shutdown));
        let worked = tokio::select! {
            worked = &mut working => worked.map_err(Into::into),
            _ = settings.launcher.exited() => {
                shutdown.begin.cancel();
                let _ = working.await;
                Err(anyhow!("the launcher has exited, so nothing can be compiled\nhelp: start the daemon again"))
            }
        };
        drop(worker_stopped);
        let _ = timeout(LAST_REQUESTS, api).await;
        tokio::task::spawn_blocking(|| drop(traces)).await?;
        tracing::info!("stopped");
        worked
    }
}

/// The first SIGTERM or SIGINT begins the shutdown, and the second hurries it.
fn shutdown_on_signals() -> Result<Shutdown> {
    let shutdown = Shutdown::default();
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let steps = [shutdown.begin.clone(), shutdown.hurry.clone()];
    tokio::spawn(async move {
        for step in steps {
            tokio::select! {
                _ = terminate.recv() => step.cancel(),
                _ = interrupt.recv() => step.cancel(),
            }
        }
    });
    Ok(shutdown)
}

/// A second daemon on one machine needs no setting up, so the default port may give way. A chosen one may not.
async fn listen(chosen: Option<&str>) -> Result<TcpListener> {
    let address = chosen.unwrap_or(LISTEN);
    match TcpListener::bind(address).await {
        Err(error) if chosen.is_none() && error.kind() == io::ErrorKind::AddrInUse => {
            tracing::warn!("{LISTEN} is taken, so the API gets another port; choose one with --listen");
            TcpListener::bind(SocketAddr::from(([127, 0, 0, 1], 0)))
                .await
                .context("cannot listen on loopback")
        }
        bound => bound.map_err(|error| {
            anyhow!(
                "cannot listen on {address}: {error}\nhelp: give --listen a free address, such as {LISTEN}"
            )
        }),
    }
}
