//! Runs a case.

use std::{io, sync::Arc};

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::{
    Attempt, Grants, Guest, JobFolders, LocalFile, Outcome, Standalone, Verdict,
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
}

impl Guest {
    /// Runs a case. `attempt` and `grants` apply where it says nothing else. `folders` are empty, and are
    /// for a handler that is allowed files. If it `is_live`, requests that the case has no reply for are sent.
    pub async fn play(
        &self,
        case: &Case,
        mut attempt: Attempt,
        mut grants: Grants,
        folders: Option<&JobFolders>,
        is_live: bool,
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

        let player = Arc::new(Player {
            seed: case.seed.clone().unwrap_or_default(),
            clock: Clock::new(case.started_at.unwrap_or_else(Timestamp::now), case.clock_ns.clone()),
            is_live,
            unused: Mutex::new(case.http.clone()),
            unused_sql: Mutex::new(case.sql.clone()),
            unused_mail: Mutex::new(case.mail.clone()),
            missing: Mutex::default(),
            differences: Mutex::default(),
        });
        let services = Standalone {
            batch_results: case.batch_results.clone(),
            batch_failures: case.batch_failures.clone(),
            ids: case.ids.clone(),
            ..Standalone::new(case.state.iter().map(|(key, value)| (key.clone(), value.0.clone())).collect())
        };
        let payload = case.payload.clone().unwrap_or_default().0;
        let tape = Some(Tape::Play(player.clone()));
        let outcome = self.run_on(tape, attempt, &payload, &Arc::new(grants), Arc::new(services), None).await;

        let mut missing = std::mem::take(&mut *player.missing.lock());
        if let Some(unset) = &case.unset_state {
            let unknown = |key: &&String| !unset.contains(*key) && !case.state.contains_key(*key);
            missing
                .extend(outcome.effects.reads.keys().filter(unknown).map(|key| format!("the state `{key}`")));
        }
        missing.extend(case.batch_is_cut.then(|| "the rest of its batch's results and failures".into()));
        let mut differences =
            case.expect.differences(&outcome.verdict, &outcome.effects, &outcome.output, &case.state);
        let is_done = matches!(outcome.verdict, Verdict::Done(_));
        let output_files =
            folders.filter(|_| is_done).map(JobFolders::output_files).transpose()?.unwrap_or_default();
        differences.extend(case.expect.other_files(&output_files));
        differences.append(&mut player.differences.lock());
        differences.extend(player.unsent());
        let unused = player.unused.lock();
        let unsent = unused.iter().filter(|it| it.request_body.is_some() || !it.request_headers.is_empty());
        differences.extend(unsent.map(|reply| format!("expected a request to {}, and none came", reply.url)));
        Ok(Played { outcome, output_files, missing, differences })
    }
}
