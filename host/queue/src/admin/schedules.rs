//! Storing schedules, and acting on their ticks.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;
use serde::Deserialize;

use crate::{
    Enqueued, Error, JobId, Missed, Overlap, Result, Schedule, Tenant,
    backends::shared::enqueue_options::sha1,
    model::{
        jobs::new_job::check_time,
        json::{from_json, timestamp, to_json},
        name_rules::{PLAIN_NAME_RULE, is_plain_name},
    },
};

/// A tick that is later than this has been missed.
const GRACE: Duration = Duration::from_secs(60);

/// A schedule that has been set.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scheduled {
    /// Its name, within its tenant.
    pub name: String,
    /// What was set.
    pub schedule: Schedule,
    /// Whether it is paused.
    pub paused: bool,
    /// Its next tick, unless it is paused or has had its last.
    pub next_at: Option<Timestamp>,
    /// The job of the last tick that got one.
    pub last_job: Option<JobId>,
}

#[derive(Default, Deserialize)]
struct Ticks {
    next_ms: Option<i64>,
    from_ms: Option<i64>,
    last_job: Option<JobId>,
    #[serde(default)]
    paused: bool,
}

impl Tenant {
    /// Sets or replaces a schedule. A tick that is due stays due, and gets the new job.
    pub async fn set_schedule(&self, name: &str, schedule: &Schedule) -> Result<()> {
        if !is_plain_name(name) {
            return Err(Error::invalid("name of a schedule", name, PLAIN_NAME_RULE));
        }
        let first = schedule.ticks_after(self.store().now(self.name()).await?)?.next();
        let first = first.ok_or_else(|| {
            Error::invalid("cron pattern", &schedule.cron, "it never ticks; check its day and month")
        })?;
        let mut call = self.store().tenant_call("admin/put_schedule", self.name(), &self.schedule_keys());
        self.store().connection.call(call.arg(name).arg(to_json(schedule)).arg(first.as_millisecond())).await
    }

    /// Returns whether there was such a schedule. Jobs that it has enqueued stay.
    pub async fn remove_schedule(&self, name: &str) -> Result<bool> {
        let existed = self.store().field(&self.schedule_keys()[0], name).await?.is_some();
        let mut call = self.store().tenant_call("admin/put_schedule", self.name(), &self.schedule_keys());
        self.store().connection.call::<()>(call.arg(name).arg("").arg("")).await.map(|()| existed)
    }

    /// Its schedules, in order of name.
    pub async fn schedules(&self) -> Result<Vec<Scheduled>> {
        let ([schedules, ticks], store) = (self.schedule_keys(), self.store());
        let (schedules, ticks) =
            tokio::try_join!(store.records(&schedules, "*"), store.records::<Ticks>(&ticks, "*"))?;
        let mut ticks: HashMap<_, _> = ticks.into_iter().collect();
        let scheduled = schedules.into_iter().map(|(name, schedule)| {
            let Ticks { next_ms, last_job, paused, .. } = ticks.remove(&name).unwrap_or_default();
            Scheduled {
                name,
                schedule,
                paused,
                next_at: next_ms.and_then(timestamp).filter(|_| !paused),
                last_job,
            }
        });
        Ok(scheduled.collect())
    }

    /// One schedule, or [`Error::UnknownSchedule`].
    pub async fn schedule(&self, name: &str) -> Result<Scheduled> {
        let found = self.schedules().await?.into_iter().find(|scheduled| scheduled.name == name);
        found.ok_or_else(|| Error::UnknownSchedule(format!("{name:.80}")))
    }

    /// Enqueues a schedule's job now, also if it is paused, for `tick` or else for the present. That moves no tick.
    pub async fn run_schedule(
        &self,
        name: &str,
        tick: Option<Timestamp>,
        idempotency_key: Option<String>,
    ) -> Result<Enqueued> {
        check_time("tick", tick)?;
        let (Scheduled { schedule, .. }, now) =
            tokio::try_join!(self.schedule(name), self.store().now(self.name()))?;
        let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let job = crate::NewJob { idempotency_key, ..schedule.job(name, tick.unwrap_or(now)) };
        self.queue(schedule.job_type.as_str())?.enqueue(job).await
    }

    /// Has a schedule's ticks get no job until it is resumed. Setting it again does not resume it.
    pub async fn pause_schedule(&self, name: &str) -> Result<()> {
        self.schedule(name).await?;
        let mut call = self.store().tenant_call("admin/pause_schedule", self.name(), &self.schedule_keys());
        self.store().connection.call(call.arg(name).arg("pause").arg("")).await
    }

    /// Has a paused schedule go on with its next tick from now.
    pub async fn resume_schedule(&self, name: &str) -> Result<()> {
        let (Scheduled { schedule, .. }, now) =
            tokio::try_join!(self.schedule(name), self.store().now(self.name()))?;
        let next = schedule.ticks_after(now)?.next().map(|tick| tick.as_millisecond().to_string());
        let mut call = self.store().tenant_call("admin/pause_schedule", self.name(), &self.schedule_keys());
        self.store().connection.call(call.arg(name).arg("resume").arg(next.unwrap_or_default())).await
    }

    /// For workers: acts on a schedule's tick that is due by `now`, which is Redis's time. Returns whether this
    /// call enqueued its job.
    #[doc(hidden)]
    pub async fn tick(&self, name: &str, now: Timestamp) -> Result<bool> {
        let keys = self.schedule_keys();
        let store = self.store();
        let (Some(json), Some(ticks)) =
            tokio::try_join!(store.field(&keys[0], name), store.field(&keys[1], name))?
        else {
            return Ok(false);
        };
        let (schedule, ticks): (Schedule, Ticks) =
            (from_json("a schedule", json.as_bytes())?, from_json("a schedule", ticks.as_bytes())?);
        let Some(tick) = ticks.next_ms.and_then(timestamp).filter(|&tick| tick <= now) else {
            return Ok(false);
        };
        let is_missed = now.duration_since(tick).unsigned_abs() > GRACE;
        let after = match (is_missed, schedule.missed) {
            (false, _) => tick,
            (true, Missed::Once) => now,
            (true, Missed::Skip) => now - GRACE,
        };
        // New times count from when they were set.
        let after = after.max(ticks.from_ms.and_then(timestamp).unwrap_or(after));
        let next = schedule.ticks_after(after)?.next();

        let job = schedule.job(name, tick);
        let jobs = if is_missed && schedule.missed == Missed::Skip { &[][..] } else { &[job] };
        let queue = self.native_queue(&schedule.job_type);
        let obstacle = ticks.last_job.filter(|_| schedule.overlap == Overlap::Skip);

        let mut call = queue.keyspace.call_with("daemon/tick", &keys);
        call.arg(name).arg(sha1(&json)).arg(tick.as_millisecond());
        call.arg(next.map(|next| next.as_millisecond().to_string()).unwrap_or_default());
        call.arg(&*obstacle.as_ref().map(|id| queue.keyspace.local(id)).unwrap_or_default());
        queue.add_jobs(&mut call, jobs.iter());
        queue.keyspace.run(&call).await
    }

    fn schedule_keys(&self) -> [String; 2] {
        ["h-schedules", "h-ticks"].map(|name| self.store().tenant_key(self.name(), name))
    }
}
