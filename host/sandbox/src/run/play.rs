//! Runs a case.

use std::{io, sync::Arc};

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::{
    Attempt, Grants, Guest, JobFolders, LocalFile, Offline, Outcome, Standalone, Surroundings, Verdict,
    journal::StepSummary,
    replay::{case::Case, clock::Clock, player::Player, tape::Tape},
};

/// What came of a case.
pub struct Played {
    /// How the attempt ended.
    pub outcome: Outcome,
    /// What it left in `/out`, if it is done.
    pub output_files: Vec<LocalFile>,
    /// What the handler asked for that the case does not hold, in order.
    pub missing: Vec<String>,
    /// How the attempt differs from what the case expects.
    pub differences: Vec<String>,
    /// `None` unless it is a run.
    pub steps: Option<Vec<StepSummary>>,
}

/// How a case is run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Playing {
    /// With nothing but what it holds.
    Offline,
    /// Requests that it has no reply for are sent.
    Live,
    /// Offline, and a run loses its instance after every step.
    Crashing,
}

impl Guest {
    /// Runs a case. `attempt` and `grants` apply where it says nothing else. `folders` are empty, and are
    /// for a handler that is allowed files.
    pub async fn play(
        &self,
        case: &Case,
        mut attempt: Attempt,
        mut grants: Grants,
        folders: Option<&JobFolders>,
        playing: Playing,
    ) -> io::Result<Played> {
        for (name, file) in &case.files {
            let folders =
                folders.ok_or_else(|| io::Error::other("the handler does not have `allow_files`"))?;
            file.write_to(folders.input_path(name)?)?;
        }
        attempt.folders = folders.map(|folders| folders.path().into());
        let context = case.context.clone();
        attempt.id = context.id.unwrap_or(attempt.id);
        attempt.tenant = context.tenant.map_or(attempt.tenant, Into::into);
        attempt.job_type = context.job_type.map_or(attempt.job_type, Into::into);
        attempt.number = context.attempt.unwrap_or(attempt.number);
        attempt.max_attempts = context.max_attempts.unwrap_or(attempt.max_attempts);
        attempt.enqueued_at = context.enqueued_at.or(case.started_at).or(attempt.enqueued_at);
        attempt.info = Some(context.info.into());
        grants.config.extend(case.config.clone());
        grants.secrets.extend(case.secrets.clone());

        let started_at = case.started_at.unwrap_or_else(Timestamp::now);
        let player = Arc::new(Player {
            seed: case.seed.clone().unwrap_or_default(),
            clock: Clock::new(started_at, case.clock_ns.clone()),
            is_live: playing == Playing::Live,
            unused: Mutex::new(case.http.clone()),
            unused_sql: Mutex::new(case.sql.clone()),
            unused_mail: Mutex::new(case.mail.clone()),
            missing: Mutex::default(),
            differences: Mutex::default(),
        });
        let standalone = Standalone {
            batch_results: case.batch_results.clone(),
            batch_failures: case.batch_failures.clone(),
            ids: case.ids.clone(),
            ..Standalone::new(case.state.iter().map(|(key, value)| (key.clone(), value.0.clone())).collect())
        };
        let payload = case.payload.clone().unwrap_or_default().0;
        let tape = Some(Tape::Play(player.clone()));
        let surroundings = Surroundings {
            standalone,
            journal: case.journal.clone(),
            signals: case.signals.clone(),
            child_results: case.child_results.clone(),
            started_at: Some(started_at),
            crashes: playing == Playing::Crashing,
        };
        let Offline { outcome, steps, mut missing } =
            self.run_offline_on(tape, attempt, &payload, &Arc::new(grants), surroundings).await?;

        missing.append(&mut player.missing.lock());
        if let Some(unset) = &case.unset_state {
            let unknown = |key: &&String| !unset.contains(*key) && !case.state.contains_key(*key);
            missing
                .extend(outcome.effects.reads.keys().filter(unknown).map(|key| format!("the state `{key}`")));
        }
        missing.extend(case.batch_is_cut.then(|| "the rest of its batch's results and failures".into()));
        let is_done = matches!(outcome.verdict, Verdict::Done(_));
        let committed = (is_done || steps.is_some()).then_some(&outcome.effects);
        let mut differences =
            case.expect.differences(&outcome.verdict, committed, &outcome.output, &case.state);
        differences.extend(case.expect.other_steps(steps.iter().flatten().map(|step| &step.name)));
        let output_files =
            folders.filter(|_| is_done).map(JobFolders::output_files).transpose()?.unwrap_or_default();
        differences.extend(case.expect.other_files(&output_files));
        differences.append(&mut player.differences.lock());
        differences.extend(player.unsent());
        let unused = player.unused.lock();
        let unsent = unused.iter().filter(|it| it.request_body.is_some() || !it.request_headers.is_empty());
        differences.extend(unsent.map(|reply| format!("expected a request to {}, and none came", reply.url)));
        Ok(Played { outcome, output_files, missing, differences, steps })
    }
}
