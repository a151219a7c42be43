//! Runs a job without a daemon: one attempt or, for a run, as many as take it to its end.

use std::{fs, io, sync::Arc, time::Duration};

use bytes::Bytes;
use jiff::Timestamp;

use super::offline_journal::{OfflineJournal, Stored};
use crate::{
    Access, Attempt, Grants, Guest, Outcome, Run, RunServices, Standalone, Verdict, Wait, WaitKind,
    folders::job_folders::TMP,
    journal::{Journal, Kind, StepState, StepSummary, record::Record},
    replay::{
        case::{ChildResult, Signal},
        tape::Tape,
    },
};

/// A case can script the replies of so many snoozes in a row.
const SNOOZES: u32 = 100;

/// What stands in for Redis.
#[derive(Default)]
pub struct Surroundings {
    /// The state, and what else a job can read.
    pub standalone: Standalone,
    /// What a run has stored so far.
    pub journal: String,
    /// They are there when it begins.
    pub signals: Vec<Signal>,
    /// For its calls and maps.
    pub child_results: Vec<ChildResult>,
    /// With it, a run's clock moves only for its steps and its sleeps.
    pub started_at: Option<Timestamp>,
    /// Whether a run loses its instance after every step.
    pub crashes: bool,
}

/// What came of a job without a daemon.
pub struct Offline {
    /// A run's has the effects and the output of all its steps.
    pub outcome: Outcome,
    /// `None` unless it is a run.
    pub steps: Option<Vec<StepSummary>>,
    /// The signals and results that a run waits for in vain.
    pub missing: Vec<String>,
}

impl Guest {
    /// Runs a job with real clocks, requests and connections. A run's sleeps are skipped.
    pub async fn run_offline(
        &self,
        attempt: Attempt,
        payload: &Bytes,
        grants: &Arc<Grants>,
        surroundings: Surroundings,
    ) -> io::Result<Offline> {
        self.run_offline_on(None, attempt, payload, grants, surroundings).await
    }

    pub(super) async fn run_offline_on(
        &self,
        tape: Option<Tape>,
        mut attempt: Attempt,
        payload: &Bytes,
        grants: &Arc<Grants>,
        surroundings: Surroundings,
    ) -> io::Result<Offline> {
        if grants.steps != Access::Granted {
            let outcome =
                self.run_on(tape, attempt, payload, grants, Arc::new(surroundings.standalone), None).await;
            return Ok(Offline { outcome, steps: None, missing: Vec::new() });
        }
        let journal = Arc::new(offline_journal(surroundings, grants));
        attempt.run = Some(Run { services: journal.clone(), version: 1, is_check: false });
        let mut whole = Outcome::without_guest(Verdict::Done(Vec::new()));
        let mut snoozes_left = if tape.is_some() { SNOOZES } else { 0 };
        loop {
            let outcome = self
                .run_on(tape.clone(), attempt.clone(), payload, grants, journal.state.clone(), None)
                .await;
            let ending = outcome.run.unwrap_or_default();
            whole.output += &outcome.output;
            whole.busy += outcome.busy;
            whole.peak_memory = whole.peak_memory.max(outcome.peak_memory);
            whole.verdict = outcome.verdict;

            let now = journal.now();
            let stored = &mut *journal.stored.lock();
            (stored.read, stored.transaction) = (0, None);
            if !std::mem::take(&mut stored.has_crashed) {
                stored.lines.extend(ending.lines.unwrap_or_default());
                let Some(Wait { kind, until, .. }) = ending.wait else { break };
                let is_snooze = kind == WaitKind::Retry && matches!(whole.verdict, Verdict::Snoozed { .. });
                match until {
                    _ if kind == WaitKind::Others && stored.has_news => {}
                    Some(time) if !is_snooze || snoozes_left > 0 => {
                        stored.skipped += now.duration_until(time).try_into().unwrap_or_default();
                        snoozes_left -= u32::from(is_snooze);
                    }
                    _ => break,
                }
            }
            if let Some(folders) = &attempt.folders {
                fs::remove_dir_all(folders.join(TMP)).and_then(|()| fs::create_dir(folders.join(TMP)))?;
            }
        }

        let Stored { lines, effects, mut missing, .. } = std::mem::take(&mut *journal.stored.lock());
        let mut contents = Journal::default();
        contents.read(&lines).map_err(io::Error::other)?;
        let steps = contents.summaries();
        if matches!(whole.verdict, Verdict::Snoozed { .. }) {
            let unanswered =
                steps.iter().filter(|step| (step.kind, step.state) == (Kind::Wait, StepState::Waiting));
            missing.extend(unanswered.map(|step| format!("the signal `{}`", step.name)));
        }
        Ok(Offline { outcome: Outcome { effects, ..whole }, steps: Some(steps), missing })
    }
}

fn offline_journal(surroundings: Surroundings, grants: &Grants) -> OfflineJournal {
    let Surroundings { standalone, journal, signals, child_results, started_at, crashes } = surroundings;
    let mut lines = journal.into_bytes();
    lines.push(b'\n');
    let at = started_at.unwrap_or_else(Timestamp::now).as_millisecond();
    lines.extend(
        signals.into_iter().flat_map(|Signal { name, payload }| Record::Signal { at, name, payload }.line()),
    );
    let database = grants.transactional.as_ref().and_then(|name| grants.connections.get(name)?.clone());
    OfflineJournal {
        state: Arc::new(standalone),
        database: database.map(|connection| (connection, grants.limits.timeout + Duration::from_secs(5))),
        started_at,
        crashes,
        stored: Stored { lines, child_results, ..Stored::default() }.into(),
    }
}
