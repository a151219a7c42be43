//! The children of a call or a map. Each one's id is a stem, a dash, and its position in four digits.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;

use super::record::ChildEnding;

pub(crate) struct Children {
    pub(crate) job_type: String,
    pub(crate) count: u32,
    /// There is a further one for each time that children were sent again.
    pub(crate) stems: Vec<String>,
    /// By position, for those that have been sent: which stem it has, and its result.
    sent: BTreeMap<u32, (usize, Option<Bytes>)>,
    /// The position and the message of each that has failed, in the order that they did.
    failed: Vec<(u32, String)>,
    pub(crate) done: u32,
    /// When the last one succeeded, or the first one failed.
    pub(crate) decided_at: i64,
}

pub(crate) fn child_id(stem: &str, position: u32) -> String {
    format!("{stem}-{position:04}")
}

impl Children {
    pub(super) fn new(job_type: String, count: u32) -> Self {
        Self {
            job_type,
            count,
            stems: Vec::new(),
            sent: BTreeMap::new(),
            failed: Vec::new(),
            done: 0,
            decided_at: 0,
        }
    }

    pub(crate) fn is_sent(&self, position: u32) -> bool {
        self.sent.contains_key(&position)
    }

    pub(crate) fn failure(&self) -> Option<&str> {
        self.failed.first().map(|(_, message)| message.as_str())
    }

    pub(super) fn note_sent(&mut self, stem: &str, positions: Vec<u32>) {
        if self.stems.last().is_none_or(|last| last != stem) {
            self.stems.push(stem.into());
        }
        for position in positions.into_iter().filter(|&position| position < self.count) {
            self.sent.entry(position).or_insert((self.stems.len() - 1, None));
        }
    }

    pub(super) fn note_ending(&mut self, position: u32, ending: ChildEnding) {
        let ChildEnding { at, job, state, result, result_base64, failure } = ending;
        let Some((_, kept @ None)) = self.sent.get_mut(&position) else { return };
        if self.failed.is_empty() {
            self.decided_at = at;
        }
        let binary = || BASE64_STANDARD.decode(result_base64?).ok();
        let reason = match (result.map(String::into_bytes).or_else(binary), failure) {
            (Some(result), _) => {
                *kept = Some(result.into());
                self.done += 1;
                return;
            }
            (None, _) if state == "done" => {
                "is done, and its result is over 1 MiB, or has no room in the journal or \
                the tenant's quota; have it store its data and return where that is"
                    .into()
            }
            (None, Some(failure)) => format!("is {state} ({}): {}", failure.cause, failure.message),
            (None, None) => format!("is {state}"),
        };
        self.failed.push((position, format!("its child {job} {reason}")));
    }

    /// Those that have failed are to be sent again.
    pub(super) fn forget_failures(&mut self) {
        for (position, _) in self.failed.drain(..) {
            self.sent.remove(&position);
        }
    }

    pub(crate) fn results(&self) -> impl Iterator<Item = &Bytes> {
        self.sent.values().filter_map(|(_, result)| result.as_ref())
    }

    /// The id of the child that has failed first, or else of the first that has not ended, or else of the first.
    pub(super) fn most_telling(&self) -> Option<String> {
        let pending =
            || self.sent.iter().find(|(_, (_, result))| result.is_none()).map(|(position, _)| *position);
        let position = self.failed.first().map(|(position, _)| *position).or_else(pending).unwrap_or(0);
        Some(child_id(&self.stems[self.sent.get(&position)?.0], position))
    }
}
