//! A handler's last versions, and its canary.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;
use serde::Deserialize;

use serde_json::json;

use crate::{
    Error, Handler, JobType, NewJob, Result, Tenant,
    backends::shared::arguments::add_policy,
    model::{
        duration::millis,
        json::{from_json, timestamp, to_json},
    },
    redis::script::Call,
};

/// A canary is judged on no fewer failures, or passes, than these.
const BAD_AFTER_FAILURES: u64 = 5;

const GOOD_AFTER_PASSES: u64 = 100;

const TOLERATED_PERCENT: u64 = 5;

/// What one deploy made.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Version {
    /// It counts from 1.
    pub number: u32,
    /// Its component and settings.
    pub handler: Handler,
    /// Why it was taken out of use, if something spoke against it.
    pub note: Option<String>,
}

/// A version that gets a share of the jobs, on trial.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trial {
    /// Its number.
    pub version: u32,
    /// Its share.
    pub percent: u8,
    /// It is promoted no sooner than this.
    pub due_at: Option<Timestamp>,
    /// The jobs that it has done.
    pub passed: u64,
    /// The jobs that it has failed, and that the stable version then did.
    pub failed: u64,
}

/// The last versions of a job type's handler.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Versions {
    /// Oldest first.
    pub kept: Vec<Version>,
    /// The number of the stable one.
    pub current: u32,
    /// The canary, if there is one.
    pub trial: Option<Trial>,
}

#[derive(Deserialize)]
struct State {
    current: u32,
    canary: Option<StoredTrial>,
    kept: Vec<Kept>,
}

#[derive(Deserialize)]
struct StoredTrial {
    version: u32,
    percent: u8,
    time_ms: i64,
    began_ms: i64,
    passed: u64,
    failed: u64,
}

#[derive(Deserialize)]
struct Kept {
    number: u32,
    note: Option<String>,
}

impl Trial {
    /// Whether it has proved good or bad by now.
    fn verdict(&self, now: Timestamp) -> Option<bool> {
        if self.failed * 100 > (self.passed + self.failed) * TOLERATED_PERCENT {
            return (self.failed >= BAD_AFTER_FAILURES).then_some(false);
        }
        (self.passed >= GOOD_AFTER_PASSES && self.due_at <= Some(now)).then_some(true)
    }
}

impl Versions {
    /// One that is kept.
    pub fn get(&self, number: u32) -> Result<&Version> {
        let kept = || format!("use one of {:?}", Vec::from_iter(self.kept.iter().map(|it| it.number)));
        self.kept
            .iter()
            .find(|it| it.number == number)
            .ok_or_else(|| Error::invalid("version", &number.to_string(), kept()))
    }

    /// Where a rollback goes: away from the canary or else to the newest earlier version that nothing spoke against.
    pub fn before(&self) -> Option<u32> {
        let earlier = self.kept.iter().rfind(|it| it.number < self.current && it.note.is_none());
        self.trial.as_ref().map(|_| self.current).or(earlier.map(|it| it.number))
    }
}

impl Tenant {
    /// The versions of the tenant's own handler, or [`Error::NoHandler`].
    pub async fn versions(&self, job_type: &JobType) -> Result<Versions> {
        let read = redis::cmd("HGETALL").arg(self.native_queue(job_type).versions_key()).take();
        let fields: HashMap<String, String> = self.store().connection.query(&read).await?;
        let state = fields.get("state").ok_or_else(|| Error::NoHandler(job_type.clone()))?;
        let State { current, canary, kept } = from_json("a handler's versions", state.as_bytes())?;
        let version = |Kept { number, note }| {
            let json = fields.get(&number.to_string()).map_or("", String::as_str);
            Ok(Version { number, handler: from_json("a handler's version", json.as_bytes())?, note })
        };
        let trial = canary.map(|StoredTrial { version, percent, time_ms, began_ms, passed, failed }| Trial {
            version,
            percent,
            due_at: timestamp(began_ms + time_ms),
            passed,
            failed,
        });
        Ok(Versions { kept: kept.into_iter().map(version).collect::<Result<_>>()?, current, trial })
    }

    /// Like [`deploy`](Self::deploy), but the handler gets only `percent` of the jobs, and is promoted no sooner than
    /// after `time`. A job that it fails runs again on the stable version, without using an attempt.
    pub async fn deploy_canary(
        &self,
        job_type: &JobType,
        handler: &Handler,
        component: &[u8],
        percent: u8,
        time: Duration,
    ) -> Result<()> {
        if !(1..=100).contains(&percent) {
            return Err(Error::invalid("share for a canary", &percent.to_string(), "use 1% to 100%"));
        }
        if self.name().is_all() {
            return Err(Error::invalid(
                "canary",
                job_type.as_str(),
                "a handler for all tenants can have none; try it on one tenant",
            ));
        }
        let canary = serde_json::json!({ "percent": percent, "time_ms": millis(time) });
        self.add_version(job_type, handler, component, &canary.to_string()).await
    }

    /// Makes a kept version the handler, with the settings that it had, and ends any canary. That is a rollback, or
    /// the canary's promotion. It fails with [`Error::Changed`] unless `seen` is still how things are.
    pub async fn switch_to(&self, job_type: &JobType, seen: &Versions, number: u32) -> Result<()> {
        self.switch(job_type, seen, seen.get(number)?, None, "it was rolled back").await
    }

    /// Stores other settings for the stable version of `changed`, and for its canary.
    pub async fn change_settings(&self, job_type: &JobType, changed: &Versions) -> Result<()> {
        let canary = changed.trial.as_ref().map(|trial| changed.get(trial.version)).transpose()?;
        self.switch(job_type, changed, changed.get(changed.current)?, canary, "").await
    }

    /// For workers: adds to a canary's counts, and acts on its verdict. Returns that, if it was this call that did.
    #[doc(hidden)]
    pub async fn judge_canary(
        &self,
        job_type: &JobType,
        version: u32,
        passed: u64,
        failed: u64,
    ) -> Result<Option<bool>> {
        let queue = self.native_queue(job_type);
        if !queue
            .keyspace
            .run_once::<bool>("daemon/canary", &[], |call| _ = call.arg(version).arg(passed).arg(failed))
            .await?
        {
            return Ok(None);
        }
        let (seen, now) = tokio::try_join!(self.versions(job_type), self.store().now(self.name()))?;
        let Some((trial, is_good)) = seen.trial.as_ref().and_then(|trial| Some((trial, trial.verdict(now)?)))
        else {
            return Ok(None);
        };
        // A limited Redis user may not change which version is current.
        if is_good && self.store().only_tenant.get().is_some() {
            return Ok(None);
        }
        let counts = format!("failed {} of {} jobs as a canary", trial.failed, trial.passed + trial.failed);
        let target = seen.get(if is_good { trial.version } else { seen.current })?;
        match self.switch(job_type, &seen, target, None, &format!("it {counts}")).await {
            Err(Error::Changed(_)) => return Ok(None),
            switched => switched?,
        }
        let action = if is_good { "promote-canary" } else { "roll-back-canary" };
        self.audit(None, action, &format!("{job_type} version {}, which {counts}", trial.version)).await?;
        if let Some(told) = target.handler.on_rollback.as_ref().filter(|_| !is_good) {
            let event = json!({
                "event": "rollback", "tenant": self.name(), "type": job_type, "version": trial.version,
                "passed": trial.passed, "failed": trial.failed,
            });
            self.queue(told.as_str())?.enqueue(NewJob::new(event.to_string())).await?;
        }
        Ok(Some(is_good))
    }

    async fn switch(
        &self,
        job_type: &JobType,
        seen: &Versions,
        to: &Version,
        canary: Option<&Version>,
        note: &str,
    ) -> Result<()> {
        [to].into_iter().chain(canary).try_for_each(|version| version.handler.policy.validate())?;
        let arguments = |call: &mut Call| {
            call.arg(seen.current)
                .arg(seen.trial.as_ref().map(|it| it.version.to_string()).unwrap_or_default());
            call.arg(to.number)
                .arg(to_json(&to.handler))
                .arg(canary.map(|it| to_json(&it.handler)).unwrap_or_default());
            add_policy(call.arg(note), &to.handler.policy);
        };
        let queue = self.native_queue(job_type);
        queue.require_format_for(&to.handler).await?;
        if !queue.keyspace.run_once::<bool>("admin/switch", &[], arguments).await? {
            return Err(Error::Changed(format!("the handler of {job_type}")));
        }
        queue.spread().await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_canary_needs_enough_evidence_either_way() {
        let early = Timestamp::MIN;
        let due = Timestamp::UNIX_EPOCH;
        let verdict = |passed, failed, now| {
            Trial { version: 2, percent: 10, due_at: Some(due), passed, failed }.verdict(now)
        };
        assert_eq!(
            [verdict(0, 4, due), verdict(0, 5, early), verdict(94, 5, early)],
            [None, Some(false), Some(false)]
        );
        assert_eq!(
            [verdict(99, 0, due), verdict(100, 0, early), verdict(100, 5, due)],
            [None, None, Some(true)]
        );
    }
}
