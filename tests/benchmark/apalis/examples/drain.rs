//! Fills an apalis queue, drains it, and prints the seconds that the draining took.
//!
//! Usage: `drain PORT JOBS SETTING PAYLOAD_FILE`, where SETTING is `default`, `tuned:BATCH` or
//! `tuned:WORKERSxBATCH`. A worker fetches, runs and acknowledges in turn, so it takes several to keep Redis busy.
//! A suffix `@BACKLOG` queues at most that many jobs at once, and sums the times of the rounds.

use std::{
    env, fs,
    num::NonZeroUsize,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use apalis::prelude::{BoxDynError, Data, TaskSink, WorkerBuilder};
use apalis_redis::{Config, ConnectionManager, RedisStorage};
use redis::AsyncTypedCommands;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::{sync::Notify, task::JoinSet, time::timeout};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DEADLINE: Duration = Duration::from_secs(300);
const PUSH_BATCH: usize = 500;
/// Locking a job searches the whole backlog, so the default settings drain rounds of about the largest backlog
/// that apalis can take up by itself (see [`fill`]).
const DEFAULT_BACKLOG: usize = 7_000;

struct Setting {
    config: Config,
    workers: usize,
    backlog: usize,
}

impl Setting {
    fn parse(text: &str) -> Result<Self> {
        if let Some((rest, backlog)) = text.split_once('@') {
            return Ok(Self { backlog: backlog.parse::<NonZeroUsize>()?.get(), ..Self::parse(rest)? });
        }
        if text == "default" {
            return Ok(Self { config: Config::default(), workers: 1, backlog: DEFAULT_BACKLOG });
        }
        let tuning = text.strip_prefix("tuned:").context("SETTING is default or tuned:[WORKERSx]BATCH")?;
        let (workers, batch) = tuning.split_once('x').unwrap_or(("1", tuning));
        // Results stay on: with `persist_results(false)` no job is ever acknowledged.
        let config = Config::default().batch_size(batch.parse()?).lock_tasks(false).emit_events(false);
        Ok(Self { config, workers: workers.parse()?, backlog: usize::MAX })
    }
}

#[derive(Deserialize, Serialize)]
struct Job {
    user: String,
}

struct Progress {
    user: String,
    jobs: usize,
    ran: AtomicUsize,
    all_ran: Notify,
}

async fn field(job: Job, progress: Data<Arc<Progress>>) -> Result<String, BoxDynError> {
    assert_eq!(job.user, progress.user);
    if progress.ran.fetch_add(1, Ordering::Relaxed) + 1 == progress.jobs {
        progress.all_ran.notify_one();
    }
    Ok(job.user)
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [port, jobs, setting, payload_file] = arguments.as_slice() else {
        bail!("usage: drain PORT JOBS SETTING PAYLOAD_FILE");
    };
    let url = format!("redis://127.0.0.1:{}", port.parse::<u16>()?);
    let jobs: usize = jobs.parse()?;
    let setting = Setting::parse(setting)?;
    let payload = RawValue::from_string(fs::read_to_string(payload_file)?)?;

    let mut elapsed = Duration::ZERO;
    for first in (0..jobs).step_by(setting.backlog) {
        let config = setting.config.clone().queue(format!("field-{first}"));
        let backlog = setting.backlog.min(jobs - first);
        let round = async {
            fill(&url, &config, backlog, &payload).await?;
            drain(&url, &config, setting.workers, backlog, &payload).await
        };
        elapsed += timeout(DEADLINE, round).await.context("the jobs were not all acknowledged in time")??;
    }
    println!("{}", elapsed.as_secs_f64());
    Ok(())
}

/// Pushes the jobs and makes them ready.
///
/// apalis pushes to its scheduled set, and a fetch moves all that is due to the ready list with one Lua `unpack`,
/// which fails at about 8,000 jobs. Making that move here, untimed, lets it drain a backlog of any size.
async fn fill(url: &str, config: &Config, jobs: usize, payload: &RawValue) -> Result<()> {
    let mut redis = apalis_redis::connect(url).await?;
    let mut storage = RedisStorage::<Box<RawValue>>::new(redis.clone()).with_config(config.clone());
    for first in (0..jobs).step_by(PUSH_BATCH) {
        storage.push_bulk(vec![payload.to_owned(); PUSH_BATCH.min(jobs - first)]).await?;
        let ids = redis.zrange(config.scheduled_jobs_set(), 0, -1).await?;
        redis.rpush(config.active_jobs_list(), ids).await?;
        redis.del(config.scheduled_jobs_set()).await?;
    }
    ensure!(redis.llen(config.active_jobs_list()).await? == jobs, "the queue does not hold {jobs} jobs");
    Ok(())
}

/// Returns the time from the start of the workers until Redis has every job as done.
async fn drain(
    url: &str,
    config: &Config,
    workers: usize,
    jobs: usize,
    payload: &RawValue,
) -> Result<Duration> {
    let Job { user } = serde_json::from_str(payload.get())?;
    let progress = Arc::new(Progress { user, jobs, ran: AtomicUsize::new(0), all_ran: Notify::new() });
    let mut redis = apalis_redis::connect(url).await?;
    let mut connections: Vec<ConnectionManager> = Vec::new();
    for _ in 0..workers {
        connections.push(apalis_redis::connect(url).await?);
    }

    let began = Instant::now();
    let mut running = JoinSet::new();
    for (index, connection) in connections.into_iter().enumerate() {
        let storage = RedisStorage::<Job>::new(connection).with_config(config.clone());
        let worker = WorkerBuilder::new(format!("worker-{index}")).backend(storage).data(progress.clone());
        running.spawn(worker.build(field).run());
    }
    let acknowledged = async {
        progress.all_ran.notified().await;
        // Only the last batches are outstanding by now, so asking without a pause costs the workers little.
        while redis.scard(config.done_jobs_set()).await? < jobs {}
        anyhow::Ok(began.elapsed())
    };
    let elapsed = tokio::select! {
        elapsed = acknowledged => elapsed?,
        ended = running.join_next() => bail!("a worker stopped: {ended:?}"),
    };
    running.shutdown().await;
    ensure!(progress.ran.load(Ordering::Relaxed) == jobs, "some jobs ran twice");
    Ok(elapsed)
}
