//! Retrying, promoting, cancelling and purging many jobs, in bounded steps.

use std::{collections::BTreeSet, time::Duration};

use serde_json::json;

use crate::{
    Cause, Error, JobId, Queue, Result, State,
    backends::shared::arguments::filter_fields,
    model::{duration::millis, jobs::filter::Filter},
    redis::script::Call,
};

/// Which of a queue's jobs. Start from the default, which is all, and change fields. Jobs that are enqueued or
/// that end after the operation has begun are never among them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// Only those in this state.
    pub state: Option<State>,
    /// Only those whose last failure had this cause.
    pub cause: Option<Cause>,
    /// Only those whose last failure had this message, but for ids and numbers.
    pub message: Option<String>,
    /// Only these. The state must then be [`State::Abandoned`].
    pub ids: Option<Vec<JobId>>,
    /// Only those that ended, or else were enqueued, at least this long ago.
    pub older_than: Option<Duration>,
    /// Only those that ended, or else were enqueued, at most this long ago.
    pub newer_than: Option<Duration>,
    /// Only those with this batch or order key.
    pub filter: Filter,
    /// Count them, and change nothing.
    pub dry_run: bool,
}

impl Queue {
    /// Makes abandoned jobs ready again, and returns their number. Those that are past their deadline stay.
    pub async fn retry_selected(&self, selection: &Selection) -> Result<u64> {
        if let Some(state) = selection.state.filter(|&state| state != State::Abandoned) {
            return Err(Error::invalid(
                "state to retry",
                state.as_str(),
                "only abandoned jobs can be retried",
            ));
        }
        if !selection.filter.is_empty() && self.name().source.is_some() {
            return Ok(0);
        }
        self.pass("retry", &[State::Abandoned], selection, &mut None).await
    }

    /// Makes delayed jobs ready now, and returns their number.
    pub async fn promote_selected(&self, selection: &Selection) -> Result<u64> {
        self.require_native("a promotion")?;
        if let Some(state) = selection.state.filter(|&state| state != State::Delayed) {
            return Err(Error::invalid(
                "state to promote",
                state.as_str(),
                "only delayed jobs can be promoted",
            ));
        }
        let selection = Selection { state: Some(State::Delayed), ..selection.clone() };
        self.pass("promote", &[State::Delayed], &selection, &mut None).await
    }

    /// Cancels jobs, and returns their number. Without a state, that is all that have not ended.
    pub async fn cancel_selected(&self, selection: &Selection) -> Result<u64> {
        match selection.state {
            // Waiting jobs go first, or each would become ready as the one before it went.
            None => {
                self.withdraw(
                    "cancel",
                    &[State::Waiting, State::Delayed, State::Ready, State::Claimed],
                    selection,
                )
                .await
            }
            Some(state) if !state.has_ended() || state == State::Abandoned => {
                self.withdraw("cancel", &[state], selection).await
            }
            Some(state) => Err(Error::invalid(
                "state to cancel",
                state.as_str(),
                "such jobs have ended; purge them instead",
            )),
        }
    }

    /// Deletes the jobs in one state with all that is kept of them, and returns their number. With a filter
    /// it needs no state, and then takes all that are not running.
    pub async fn purge_selected(&self, selection: &Selection) -> Result<u64> {
        match selection.state {
            None if !selection.filter.is_empty() => {
                let places = [State::Waiting, State::Delayed, State::Ready, State::Abandoned, State::Done];
                self.withdraw("purge", &places, selection).await
            }
            None => Err(Error::invalid("state to purge", "", "name one, or delete the whole queue")),
            Some(State::Claimed) => {
                Err(Error::invalid("state to purge", "claimed", "running jobs have to be cancelled"))
            }
            Some(state) => self.withdraw("purge", &[state], selection).await,
        }
    }

    /// Jobs move while this goes on, so it looks again until it finds none.
    async fn withdraw(&self, action: &str, states: &[State], selection: &Selection) -> Result<u64> {
        self.require_native("a cancellation or a purge")?;
        let mut total = 0;
        let mut began_ms = None;
        loop {
            let found = self.pass(action, states, selection, &mut began_ms).await?;
            total += found;
            if found == 0 || selection.dry_run {
                return Ok(total);
            }
        }
    }

    async fn pass(
        &self,
        action: &str,
        states: &[State],
        selection: &Selection,
        began_ms: &mut Option<u64>,
    ) -> Result<u64> {
        if selection.ids.is_some() && states != [State::Abandoned] {
            return Err(Error::invalid(
                "state of the jobs to choose by id",
                "",
                "only abandoned jobs can be chosen so",
            ));
        }
        let local = |id| String::from_utf8_lossy(&self.keyspace().local(id)).into_owned();
        let ids = selection.ids.as_ref().map(|ids| BTreeSet::from_iter(ids.iter().map(local)));
        let mut total = 0;
        for state in states {
            let mut position = 0;
            while position >= 0 {
                let mut filter = json!({
                    "state": selection.state,
                    "is_retry": action == "retry",
                    "is_promotion": action == "promote",
                    "cause": selection.cause,
                    "message": selection.message,
                    "ids": ids,
                    "began_ms": began_ms,
                    "older_ms": selection.older_than.map(millis),
                    "newer_ms": selection.newer_than.map(millis),
                });
                // Lua reads a JSON null as true.
                if let Some(fields) = filter.as_object_mut() {
                    fields.retain(|_, value| !value.is_null());
                    fields.extend(filter_fields(&selection.filter));
                }
                let arguments = |call: &mut Call| {
                    call.arg(if selection.dry_run { "count" } else { action })
                        .arg(state.place())
                        .arg(position);
                    call.arg(filter.to_string());
                };
                let (matched, next, now): (u64, i64, u64) =
                    self.keyspace().run_once("admin/bulk", &[], arguments).await?;
                began_ms.get_or_insert(now);
                total += matched;
                position = next;
            }
        }
        Ok(total)
    }
}

impl Queue {
    /// Retries every job that is abandoned now and is not past its deadline, and returns their number.
    pub async fn retry_all(&self) -> Result<u64> {
        self.retry_selected(&Selection::default()).await
    }
}
