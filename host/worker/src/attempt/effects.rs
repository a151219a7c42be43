//! Turns what a guest asked for into what the queue commits.

use jiff::Timestamp;
use jobcell_queue::{
    Claim, Effects, Error, FollowUp, NewJob, Queue, Write,
    details::{JobFile, NewBatch},
};
use jobcell_sandbox::{self as sandbox, ParentFile};

#[derive(Debug, thiserror::Error)]
pub(crate) enum InvalidChild {
    #[error(transparent)]
    Options(#[from] Error),
    #[error("its file `{0:.200}` had gone from /out when the handler ended")]
    FileGone(String),
}

type Result<T> = std::result::Result<T, InvalidChild>;

/// Fails if a child or a batch is not one that `queue`'s tenant could make.
pub(crate) fn checked(
    asked: sandbox::Effects,
    input_files: &[JobFile],
    output_files: Vec<JobFile>,
    queue: &Queue,
    parent: &Claim,
) -> Result<Effects> {
    let mut effects = Effects::default();
    effects.reads.extend(asked.reads);
    effects.writes.extend(asked.writes.into_iter().map(|(key, write)| match write {
        sandbox::Write::Set(value) => (key, value.map_or(Write::Delete, Write::Set)),
        sandbox::Write::Add(amount) => (key, Write::Add(amount)),
    }));
    effects.expiries.extend(asked.expiries);
    for asked in asked.batches.created {
        let mut batch = NewBatch::default();
        batch.follow_up =
            asked.follow_up.map(|job_type| follow_up(&job_type, asked.data.clone())).transpose()?;
        batch.on_success = asked.on_success.map(|job_type| follow_up(&job_type, asked.data)).transpose()?;
        batch.validate()?;
        effects.new_batches.push((asked.id.parse()?, batch));
    }
    for id in asked.batches.sealed {
        effects.sealed_batches.push(id.parse()?);
    }
    for mut child in asked.children {
        let job_type = child.job_type.parse()?;
        let files = child.files.drain(..).map(|(name, of_parent)| {
            let (among, parent_name) = match of_parent {
                ParentFile::Input(name) => (input_files, name),
                ParentFile::Output(name) => (&output_files[..], name),
            };
            let mut file = among
                .iter()
                .find(|it| it.name.as_str() == parent_name)
                .cloned()
                .ok_or(InvalidChild::FileGone(parent_name))?;
            file.name = name.parse()?;
            Ok(file)
        });
        let files = files.collect::<Result<_>>()?;
        let is_called = child.is_called;
        let mut job = new_job(child)?.files(files);
        if is_called {
            job = job.follow_up(FollowUp::to_run(&parent.id)?);
        }
        if let Some(trace) = &parent.traceparent {
            job = job.traceparent(trace.clone());
        }
        queue.validate(&job)?;
        effects.children.push((job_type, job));
    }
    effects.output_files = output_files;
    Ok(effects)
}

fn new_job(child: sandbox::Child) -> Result<NewJob> {
    let mut job = NewJob::new(child.payload.0)
        .delay(child.delay)
        .priority(child.priority.as_deref().unwrap_or("normal").parse()?);
    if let Some(key) = child.dedup {
        job = job.dedup(key);
    }
    if let Some(key) = child.idempotency_key {
        job = job.idempotency_key(key);
    }
    if let Some(key) = child.order_key {
        job = job.order_key(key);
    }
    if let Some(duration) = child.expires_in {
        job = job.expires_in(duration);
    }
    if let Some((key, max_wait)) = child.debounce {
        job = job.debounce(key, max_wait);
    }
    if let Some((job_type, data)) = child.follow_up {
        job = job.follow_up(follow_up(&job_type, data)?);
    }
    if let Some(ms) = child.at_ms {
        job =
            job.at(Timestamp::from_millisecond(ms.try_into().unwrap_or(i64::MAX)).unwrap_or(Timestamp::MAX));
    }
    if let Some(id) = child.batch {
        job = job.batch(id.parse()?);
    }
    if let Some(id) = child.id {
        job = job.with_id(id.parse()?);
    }
    Ok(if child.joins_batch { job.in_parent_batch() } else { job })
}

fn follow_up(job_type: &str, data: Option<String>) -> Result<FollowUp> {
    Ok(data.into_iter().fold(FollowUp::new(job_type.parse()?), FollowUp::data))
}
