//! What a job does besides returning a result.

use std::time::Duration;

use bytes::Bytes;

use crate::{
    BatchId, JobType, NewJob,
    model::{
        files::{BYTES_PER_FILE, JobFile},
        jobs::batch::NewBatch,
    },
};

/// Counts for each write or child in the size of a settlement, which bounds their number in one script.
const BYTES_PER_ITEM: usize = 4096;

/// The same for each type of its children, whose queue's keys the script is given.
const BYTES_PER_CHILD_TYPE: usize = 16 << 10;

/// A job's state writes, children and output files. They take effect with its acknowledgement, or not at all.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Effects {
    /// The state that it read. If any has changed since, the job is given back.
    pub reads: Vec<(String, Option<Bytes>)>,
    /// At most one for each key, and 1,000 in all.
    pub writes: Vec<(String, Write)>,
    /// The keys that are to go after so long, whether it has written them or not.
    pub expiries: Vec<(String, Duration)>,
    /// The batches to create, before its children join any.
    pub new_batches: Vec<(BatchId, NewBatch)>,
    /// The batches to seal, after that.
    pub sealed_batches: Vec<BatchId>,
    /// Jobs of the same tenant, at most 1,000.
    pub children: Vec<(JobType, NewJob)>,
    /// What it wrote to `/out`, which is in the file store already.
    pub output_files: Vec<JobFile>,
}

/// A change to one value of a tenant's state.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Write {
    /// It becomes this.
    Set(Bytes),
    /// It goes.
    Delete,
    /// It is a decimal integer, or absent, and grows by this much.
    Add(i64),
}

impl Effects {
    /// What it costs a script, in bytes or their equivalent.
    pub(crate) fn size(&self) -> usize {
        let read = self.reads.iter().map(|(_, value)| value.as_ref().map_or(0, Bytes::len));
        let written =
            self.writes.iter().map(|(_, write)| if let Write::Set(value) = write { value.len() } else { 0 });
        let child_types =
            std::collections::BTreeSet::from_iter(self.children.iter().map(|(job_type, _)| job_type));
        let items: usize = read
            .chain(written)
            .chain(self.children.iter().map(|(_, job)| job.size()))
            .map(|bytes| bytes + BYTES_PER_ITEM)
            .sum();
        let others = self.expiries.len() + self.new_batches.len() + self.sealed_batches.len();
        items
            + others * BYTES_PER_ITEM
            + child_types.len() * BYTES_PER_CHILD_TYPE
            + self.output_files.len() * BYTES_PER_FILE
    }
}
