//! Reads a run's journal for the routes that show it.

use jobcell_queue::{Job, Queue};
use jobcell_sandbox::journal::Journal;

use crate::{Api, problem::Problem};

/// Gives `take` each page.
pub(super) async fn read_pages(
    api: &Api,
    queue: &Queue,
    job: &Job,
    mut take: impl FnMut(&[u8]),
) -> Result<(), Problem> {
    let (mut reader, mut permit) = (queue.journal(&job.id), None);
    let mut has_more = job.has_journal;
    while has_more {
        let (lines, is_last) = reader.next_page().await?;
        take(&lines);
        has_more = !is_last;
        if has_more && permit.is_none() {
            permit = Some(api.long_journals.acquire().await);
        }
    }
    Ok(())
}

/// As far as it can be read. If it is damaged, the run's own failure says so.
pub(super) async fn read(api: &Api, queue: &Queue, job: &Job) -> Result<Journal, Problem> {
    let mut journal = Journal::default();
    read_pages(api, queue, job, |lines| _ = journal.read(lines)).await.map(|()| journal)
}
