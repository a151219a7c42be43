//! Turns what a guest asked for into what the queue commits.

use jobcell_queue::{Effects, NewJob, Queue, Result, Write};
use jobcell_sandbox as sandbox;

/// Fails if a child is not one that `queue`'s tenant could enqueue.
pub(crate) fn checked(asked: sandbox::Effects, queue: &Queue) -> Result<Effects> {
    let mut effects = Effects::default();
    effects.reads.extend(asked.reads);
    effects.writes.extend(asked.writes.into_iter().map(|(key, write)| match write {
        sandbox::Write::Set(value) => (key, value.map_or(Write::Delete, Write::Set)),
        sandbox::Write::Add(amount) => (key, Write::Add(amount)),
    }));
    for child in asked.children {
        let job = child.dedup.into_iter().fold(NewJob::new(child.payload).delay(child.delay), NewJob::dedup);
        queue.validate(&job)?;
        effects.children.push((child.job_type.parse()?, job));
    }
    Ok(effects)
}
