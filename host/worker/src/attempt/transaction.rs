//! The transaction around an attempt of a handler that is deployed with `--transactional`.

use std::{sync::Arc, time::Duration};

use jobcell_connections::{Begun, Committed, Connection, Error, JobTransaction, SharedSession};
use jobcell_queue::details::JobFile;
use jobcell_sandbox::{Batches, Cause, Child, Verdict, replay::Blob};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::settlement::failed;
use crate::{connections::prune::prune, handlers::loaded::LoadedHandler};

const FORMAT: u32 = 1;

/// MariaDB takes 16 MiB in a statement.
const MAX_SETTLEMENT_BYTES: usize = 15 << 20;

/// For room in the pool, and for each of jobcell's own steps.
const PATIENCE: Duration = Duration::from_secs(30);

/// The time for storing files, within which the transaction is silent.
const PATIENCE_WITH_FILES: Duration = Duration::from_secs(3600);

/// All that a done job is acknowledged with. `jobcell_transactions` has it as JSON.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Done {
    pub(super) result: Blob,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) children: Vec<Child>,
    #[serde(skip_serializing_if = "Batches::is_empty")]
    pub(super) batches: Batches,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) input_files: Vec<JobFile>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) output_files: Vec<JobFile>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    #[serde(flatten)]
    done: Done,
}

pub(super) struct Transaction {
    open: JobTransaction,
    connection: Arc<Connection>,
}

/// Why an attempt is not to run.
pub(super) enum NotBegun {
    CommittedEarlier(Done),
    Ended(Verdict),
}

impl Transaction {
    /// `id` is the job's or, for a step, that with `#` and the step's key.
    ///
    /// A database that is away costs no attempt: the job may have committed, and must not be abandoned for that.
    pub(super) async fn begin(
        handler: &LoadedHandler,
        connection: &Arc<Connection>,
        id: &str,
    ) -> Result<Self, NotBegun> {
        let full =
            |_| Verdict::NotRun(format!("the pool of the connection `{}` stays full", connection.name()));
        let slot = timeout(PATIENCE, connection.slot()).await.map_err(full).map_err(NotBegun::Ended)?;
        // Time in line for a core does not count towards the timeout.
        let silence = 2 * handler.grants.limits.timeout
            + if handler.grants.files { PATIENCE_WITH_FILES } else { Duration::ZERO };
        let begun = patiently(slot.begin_job(id, silence + Duration::from_secs(5))).await;
        let begun = begun.map_err(|error| {
            NotBegun::Ended(not_run(connection, "cannot begin the job's transaction", &error))
        })?;
        connection.note_problem(None);
        if connection.is_due_for_pruning() {
            handler.control.spawn(prune(connection.clone(), handler.tenant.clone()));
        }
        match begun {
            Begun::Open(open) => Ok(Self { open, connection: connection.clone() }),
            Begun::Earlier(json) => Err(match serde_json::from_str(&json) {
                Ok(Stored { format: FORMAT, done }) => NotBegun::CommittedEarlier(done),
                _ => NotBegun::Ended(failed(
                    Cause::Unreadable,
                    "the job has committed, and its row in jobcell_transactions is damaged or of a later jobcell".into(),
                )),
            }),
        }
    }

    pub(super) fn session(&self) -> SharedSession {
        self.open.session.clone()
    }

    /// How the attempt ends, whatever the handler says, if that has committed by itself. A retry would repeat its changes.
    pub(super) async fn failure_of_early_commit(&self) -> Option<Verdict> {
        let message = "a statement, such as a procedure that commits, has ended the transaction that --transactional \
                       keeps; its changes may have stayed, so the job is not retried";
        self.open.has_committed_early().await.then(|| failed(Cause::Rejected, message.into()))
    }

    /// The error is how the attempt ends instead.
    pub(super) async fn commit(self, done: Done) -> Result<(), Verdict> {
        let json = serde_json::json!(Stored { format: FORMAT, done }).to_string();
        if json.len() > MAX_SETTLEMENT_BYTES {
            let size = json.len();
            return Err(failed(
                Cause::Limit,
                format!("the result and the children take {size} bytes, and --transactional keeps 15 MiB"),
            ));
        }
        match patiently(self.open.commit(json)).await {
            Ok(Committed::ThisAttempt) => Ok(()),
            Ok(Committed::AnotherAttempt) => {
                Err(Verdict::NotRun("another attempt has committed first".into()))
            }
            Err(error) if error.is_conflict() => Err(Verdict::after_conflict(error.to_string())),
            Err(error) if error.is_outage() => {
                Err(not_run(&self.connection, "the job may not have committed", &error))
            }
            Err(error) => {
                Err(failed(Cause::Error, format!("the job's transaction cannot be committed: {error}")))
            }
        }
    }
}

async fn patiently<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(PATIENCE, work)
        .await
        .unwrap_or_else(|_| Err(Error::new("08006", "the database has not answered in 30 s")))
}

fn not_run(connection: &Connection, what: &str, error: &Error) -> Verdict {
    let problem = format!("{what}: {error}");
    connection.note_problem(Some(problem.clone()));
    Verdict::NotRun(problem)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows outlast an upgrade, so this text must always be read.
    #[test]
    fn a_settlement_of_format_1_is_read_whole() {
        let json = r#"{"format":1,"result":{"base64":"/w=="},"children":[{"job_type":"mail","payload":"7",
            "delay":{"secs":2,"nanos":0},"dedup":"d","debounce":["b",{"secs":3,"nanos":0}],"idempotency_key":"i",
            "priority":"high","order_key":"o","expires_in":{"secs":4,"nanos":0},"follow_up":["next","1"],
            "joins_batch":true,"files":[["a",{"output":"b"}],["c",{"input":"d"}]]}]}"#;
        let stored: Stored = serde_json::from_str(json).unwrap();
        assert_eq!(&stored.done.result.0[..], [0xff]);
        assert_eq!(serde_json::json!(stored), serde_json::from_str::<serde_json::Value>(json).unwrap());
    }
}
