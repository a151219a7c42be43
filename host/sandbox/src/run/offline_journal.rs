//! A run's journal when there is no daemon. Time passes only on paper, and children end as they are scripted.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use jiff::Timestamp;
use jobcell_connections::{Begun, Connection, JobTransaction};
use parking_lot::Mutex;

use crate::{
    Cause, Child, Effects, Failure, NotSaved, RunServices, RunningStep, Save, Standalone, StepStart, Verdict,
    Write,
    capabilities::failure::failure,
    journal::record::{ChildEnding, ChildFailure, Record},
    model::effects::add_to_counter,
    replay::case::ChildResult,
};

/// Each crash replays all steps before it, so after this many they come only when the count of steps has doubled.
const CRASH_AFTER_EACH: u32 = 256;

pub(super) struct OfflineJournal {
    pub(super) state: Arc<Standalone>,
    /// The real database of a transactional handler, and the silence that it is to allow.
    pub(super) database: Option<(Arc<Connection>, Duration)>,
    /// Without it, the real time passes too.
    pub(super) started_at: Option<Timestamp>,
    pub(super) crashes: bool,
    pub(super) stored: Mutex<Stored>,
}

#[derive(Default)]
pub(super) struct Stored {
    pub(super) lines: Vec<u8>,
    /// How much of those this attempt has read.
    pub(super) read: usize,
    pub(super) skipped: Duration,
    pub(super) child_results: Vec<ChildResult>,
    /// Of all its steps together.
    pub(super) effects: Effects,
    pub(super) missing: Vec<String>,
    /// Whether a child has ended that this attempt has not read of.
    pub(super) has_news: bool,
    pub(super) has_crashed: bool,
    pub(super) transaction: Option<JobTransaction>,
    pub(super) finished_steps: u32,
}

#[async_trait]
impl RunServices for OfflineJournal {
    fn now(&self) -> Timestamp {
        let start = self.started_at.unwrap_or_else(Timestamp::now);
        start.checked_add(self.stored.lock().skipped).unwrap_or(Timestamp::MAX)
    }

    fn retry_delay(&self, _: u32) -> Duration {
        Duration::from_secs(1)
    }

    fn max_snooze_age(&self) -> Duration {
        Duration::MAX
    }

    async fn read_journal(&self) -> Result<(Bytes, bool), Verdict> {
        let stored = &mut *self.stored.lock();
        let start = std::mem::replace(&mut stored.read, stored.lines.len());
        stored.has_news = false;
        Ok((Bytes::copy_from_slice(&stored.lines[start..]), true))
    }

    async fn sleep(&self, duration: Duration) -> bool {
        if !self.crashes {
            self.stored.lock().skipped += duration;
        }
        !self.crashes
    }

    async fn start_step(&self, _: &str) -> Result<StepStart, Verdict> {
        self.stored.lock().skipped += Duration::from_millis(1);
        let Some((database, silence)) = &self.database else { return Ok(StepStart::Open(None)) };
        match database.slot().await.begin_job("", *silence).await {
            Ok(Begun::Open(transaction)) => {
                Ok(StepStart::Open(Some(self.stored.lock().transaction.insert(transaction).session.clone())))
            }
            Ok(Begun::Earlier(_)) => {
                Err(Verdict::NotRun("jobcell_transactions has a row with an empty job_id".into()))
            }
            Err(error) => Err(Verdict::NotRun(error.to_string())),
        }
    }

    async fn roll_back_step(&self) -> Option<Verdict> {
        self.stored.lock().transaction = None;
        None
    }

    async fn save(
        &self,
        Save { lines, result, effects, is_between_steps, .. }: Save,
    ) -> Result<(), NotSaved> {
        let transaction = self.stored.lock().transaction.take();
        if let Some(transaction) = transaction
            && let Err(error) = transaction.commit_without_row().await
        {
            let message = format!("its transaction cannot be committed: {error}");
            return Err(NotSaved::Step(Verdict::Failed(failure(Cause::Error, message))));
        }
        let at = self.now().as_millisecond();
        let stored = &mut *self.stored.lock();
        stored.lines.extend(lines);
        effects.children.iter().filter(|child| child.is_called).for_each(|child| stored.end_child(child, at));
        self.commit(effects, &mut stored.effects);

        stored.finished_steps += u32::from(result.is_some());
        let is_due = stored.finished_steps <= CRASH_AFTER_EACH || stored.finished_steps.is_power_of_two();
        // A step that ran beside it would run twice, and the case has only one reply for each request.
        stored.has_crashed = self.crashes && result.is_some() && is_between_steps && is_due;
        if stored.has_crashed { Err(NotSaved::Attempt(Verdict::NotRun("crashed".into()))) } else { Ok(()) }
    }

    fn note_running(&self, _: Vec<RunningStep>) {}

    fn log_step_failure(&self, _: u32, _: &Failure) {}
}

impl OfflineJournal {
    /// Changes the state, and adds the effects to those of earlier steps.
    fn commit(&self, effects: Effects, all: &mut Effects) {
        let Effects { reads, writes, expiries, children, batches, .. } = effects;
        all.reads.extend(reads.into_iter().filter(|(key, _)| !all.writes.contains_key(key)));
        let mut state = self.state.state.lock();
        for (key, write) in writes {
            let value = match &write {
                Write::Set(value) => value.clone(),
                Write::Add(amount) => add_to_counter(state.get(&key).map(|counter| &counter[..]), *amount),
            };
            match value.clone() {
                Some(value) => state.insert(key.clone(), value),
                None => state.remove(&key),
            };
            let together = match (all.writes.get(&key), write) {
                (None, write) => write,
                (Some(Write::Add(earlier)), Write::Add(amount)) => Write::Add(earlier.saturating_add(amount)),
                _ => Write::Set(value),
            };
            all.writes.insert(key, together);
        }
        all.expiries.extend(expiries);
        all.children.extend(children);
        all.batches.created.extend(batches.created);
        all.batches.sealed.extend(batches.sealed);
    }
}

impl Stored {
    fn end_child(&mut self, child: &Child, at: i64) {
        let fits = |scripted: &ChildResult| {
            scripted.job_type == child.job_type
                && scripted.payload.as_ref().is_none_or(|payload| payload.matches(&child.payload.0))
        };
        let Some(first) = self.child_results.iter().position(fits) else {
            let asked = format!("the result of a `{}` child", child.job_type);
            if !self.missing.contains(&asked) {
                self.missing.push(asked);
            }
            return;
        };
        let is_last = !self.child_results[first + 1..].iter().any(fits);
        let scripted =
            if is_last { self.child_results[first].clone() } else { self.child_results.remove(first) };
        let job = child.id.clone().unwrap_or_default();
        let ending = match scripted.error {
            Some(message) => {
                let failure = Some(ChildFailure { cause: "rejected".into(), message });
                ChildEnding { at, job, state: "abandoned".into(), failure, ..ChildEnding::default() }
            }
            None => {
                let result_base64 = Some(BASE64_STANDARD.encode(scripted.result.unwrap_or_default().0));
                ChildEnding { at, job, state: "done".into(), result_base64, ..ChildEnding::default() }
            }
        };
        self.lines.extend(Record::Child(ending).line());
        self.has_news = true;
    }
}
