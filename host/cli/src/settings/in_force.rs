//! The settings in force: a flag beats the environment, which beats the config file.

use std::{num::NonZeroUsize, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use clap::{ArgMatches, parser::ValueSource};
use jobcell_api::ApiLimits;
use jobcell_queue::{Client, ClientOptions, SecretKey, TenantName};
use jobcell_sandbox::{Compiler, Limits, SandboxOptions};
use jobcell_worker::{FileOptions, S3Options, WorkerOptions};

use super::{
    config_file::{Config, FilesConfig},
    flags::Shared,
    machine,
    serve::{CONCURRENCY, GRACE, LEASE, MAX_CONCURRENCY, MAX_LEASE, MIN_LEASE, ServeSettings},
};
use crate::{launcher::client::Launcher, terminal::wrong_usage::WrongUsage};

const COMPONENT_LIMIT: ByteSize = ByteSize::mib(64);

const FILE_LIMIT: ByteSize = ByteSize::gib(16);

const KEEP_UPLOADS: Duration = Duration::from_secs(3600);

const COMPILE_TIME: Duration = Duration::from_secs(120);

pub(crate) struct Settings {
    pub(crate) redis: Option<String>,
    pub(crate) is_redis_from_flag: bool,
    /// Set only where it takes precedence over `redis`.
    pub(crate) url: Option<String>,
    pub(crate) token: Option<String>,
    pub(crate) tenant: Option<TenantName>,
    pub(crate) json: bool,
    pub(crate) serve: ServeSettings,
    pub(crate) client: ClientOptions,
    pub(crate) limits: ApiLimits,
    pub(crate) launcher: Launcher,
    data: Option<PathBuf>,
    compile_time: Duration,
    s3: Option<S3Options>,
    keep_uploads_for: Duration,
}

impl Settings {
    pub(crate) fn resolve(shared: Shared, matches: &ArgMatches) -> Result<Self> {
        let of_user = || {
            Some(directories::ProjectDirs::from("", "", "jobcell")?.config_dir().join("config.toml"))
                .filter(|path| path.exists())
        };
        let config =
            shared.config.or_else(of_user).as_deref().map(Config::load).transpose()?.unwrap_or_default();
        // A variable that is set to nothing counts as unset.
        let given = |value: Option<String>| value.filter(|value| !value.is_empty());
        let redis = given(shared.redis);
        let url = given(shared.url);

        let rank = |name, value: &Option<String>, in_file: &Option<String>| match matches.value_source(name) {
            Some(ValueSource::CommandLine) if value.is_some() => 3,
            _ if value.is_some() => 2,
            _ => u8::from(in_file.is_some()),
        };
        let redis_rank = rank("redis", &redis, &config.redis);
        let url_rank = rank("url", &url, &config.url);
        if (redis_rank, url_rank) == (3, 3) {
            let message = "--redis and --url are two ways to the same jobs; give one of them";
            bail!(WrongUsage(message));
        }
        if url_rank == 0 && matches.value_source("token") == Some(ValueSource::CommandLine) {
            let message =
                "--token needs --url; without it the command acts as the operator, on Redis directly";
            bail!(WrongUsage(message));
        }

        let mut client = ClientOptions::default();
        client.prefix = config.prefix.unwrap_or(client.prefix);
        client.payload_limit = config.limits.payload.unwrap_or(client.payload_limit);
        client.idempotency_window = config.limits.idempotency_window.unwrap_or(client.idempotency_window);
        client.kept_versions = config.limits.versions.unwrap_or(client.kept_versions);
        client.durability = config.durability;
        client.mediawiki = config.mediawiki;
        client.drupal = config.drupal;
        // It has no flag, because anybody can read a command line.
        let secret_keys = given(std::env::var("JOBCELL_SECRET_KEY").ok()).or(config.secret_key);
        for key in secret_keys.iter().flat_map(|keys| keys.split(',')).filter(|key| !key.trim().is_empty()) {
            add_secret_key(&mut client, key.parse()?);
        }
        let mut attempt = Limits::default();
        attempt.result = config.limits.result.unwrap_or(attempt.result);
        attempt.log = config.limits.log.unwrap_or(attempt.log);
        let FilesConfig { store, endpoint, region, keep_uploads_for } = config.files;
        let store = given(std::env::var("JOBCELL_FILE_STORE").ok()).or(store);
        let s3 = store.map(|url| S3Options { url, endpoint, region });
        s3.iter().try_for_each(S3Options::validate)?;
        let keep_uploads_for = keep_uploads_for.unwrap_or(KEEP_UPLOADS);
        ensure!(
            (Duration::from_secs(1)..=168 * KEEP_UPLOADS).contains(&keep_uploads_for),
            "`keep_uploads_for` under [files] is out of its range\nhelp: use 1s to 7d"
        );

        Ok(Self {
            launcher: Launcher::default(),
            s3,
            keep_uploads_for,
            redis: redis.or(config.redis),
            is_redis_from_flag: redis_rank == 3,
            url: url.or(config.url).filter(|_| url_rank >= redis_rank),
            token: given(shared.token).or(config.token),
            tenant: shared.tenant.or(config.tenant),
            json: shared.json,
            serve: config.serve,
            client,
            limits: ApiLimits {
                component: config.limits.component.unwrap_or(COMPONENT_LIMIT),
                file: config.limits.file.unwrap_or(FILE_LIMIT),
                attempt,
            },
            compile_time: config
                .limits
                .compile_time
                .unwrap_or(COMPILE_TIME)
                .clamp(Duration::from_secs(1), 30 * COMPILE_TIME),
            data: shared.data.or(config.data),
        })
    }

    pub(crate) fn data_directory(&self) -> Result<PathBuf> {
        let default = || Some(directories::ProjectDirs::from("", "", "jobcell")?.data_dir().to_owned());
        let Some(directory) = self.data.clone().or_else(default) else {
            bail!("this user has no home directory\nhelp: name a data directory with --data");
        };
        std::path::absolute(&directory)
            .with_context(|| format!("cannot use {} for data", directory.display()))
    }

    pub(crate) fn sandbox_options(&self, slots: u32) -> Result<SandboxOptions> {
        let compiler = Compiler { process: Arc::new(self.launcher.clone()), cpu_time: self.compile_time };
        Ok(SandboxOptions { slots, cache_directory: self.data_directory()?.join("cache"), compiler })
    }

    pub(crate) fn file_options(&self) -> FileOptions {
        // A user with no home can run every command that needs no file. This is Debian's name for that home.
        let data_directory = self.data_directory().unwrap_or_else(|_| "/nonexistent".into());
        FileOptions { data_directory, s3: self.s3.clone(), keep_uploads_for: self.keep_uploads_for }
    }

    pub(crate) async fn connect(&self, redis: &str) -> jobcell_queue::Result<Client> {
        Client::connect_with(redis, self.client.clone()).await
    }
}

impl Settings {
    /// `flags` are those of `serve`.
    pub(crate) fn worker_options(&self, flags: &ServeSettings) -> Result<WorkerOptions> {
        let file = &self.serve;
        let concurrency = flags.concurrency.or(file.concurrency).unwrap_or(CONCURRENCY);
        let lease = flags.lease.or(file.lease).unwrap_or(LEASE);
        ensure!(
            (1..=MAX_CONCURRENCY).contains(&concurrency),
            "a concurrency of {concurrency} is not allowed\nhelp: use 1 to {MAX_CONCURRENCY}"
        );
        ensure!(
            (MIN_LEASE..=MAX_LEASE).contains(&lease),
            "a lease of {lease:?} is not allowed\nhelp: use 100ms to 24h"
        );
        Ok(WorkerOptions {
            concurrency: concurrency as usize,
            memory_budget: flags
                .memory_budget
                .or(file.memory_budget)
                .map_or_else(|| machine::memory() / 2, |size| size.as_u64()),
            threads: std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
            lease,
            grace: flags.grace.or(file.grace).unwrap_or(GRACE),
            until_idle: false,
            confinement: Vec::new(),
            placement: jobcell_queue::internal::Placement {
                only: flags.only.clone().or(file.only.clone()).unwrap_or_default(),
                except: flags.except.clone().or(file.except.clone()).unwrap_or_default(),
            },
            limits: self.limits.attempt,
        })
    }
}

/// The first key encrypts. All of them decrypt.
pub(crate) fn add_secret_key(client: &mut ClientOptions, key: SecretKey) {
    match client.secret_key {
        Some(_) => client.other_secret_keys.push(key),
        None => client.secret_key = Some(key),
    }
}
