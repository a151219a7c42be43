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
    /// In the order that they have failed.
    failed: Vec<Failed>,
    /// By position, the stem of each that is to be retried. It keeps its id, and so its own journal.
    to_retry: BTreeMap<u32, usize>,
    pub(crate) done: u32,
    /// When the last one succeeded, or the first one failed.
    pub(crate) decided_at: i64,
}

struct Failed {
    position: u32,
    message: String,
    is_abandoned: bool,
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
            to_retry: BTreeMap::new(),
            done: 0,
            decided_at: 0,
        }
    }

    pub(crate) fn is_sent(&self, position: u32) -> bool {
        self.sent.contains_key(&position)
    }

    pub(crate) fn failure(&self) -> Option<&str> {
        self.failed.first().map(|it| it.message.as_str())
    }

    /// The stem that a child has, if it exists already.
    pub(crate) fn stem_to_retry(&self, position: u32) -> Option<String> {
        Some(self.stems[*self.to_retry.get(&position)?].clone())
    }

    pub(super) fn note_sent(&mut self, stem: &str, positions: Vec<u32>) {
        let index = self.stems.iter().position(|known| known == stem).unwrap_or_else(|| {
            self.stems.push(stem.into());
            self.stems.len() - 1
        });
        for position in positions.into_iter().filter(|&position| position < self.count) {
            self.sent.entry(position).or_insert((index, None));
            self.to_retry.remove(&position);
        }
    }

    pub(super) fn note_ending(&mut self, position: u32, ending: ChildEnding) {
        let ChildEnding { at, job, state, result, result_base64, failure } = ending;
        // One that was retried by itself can end before its parent has sent it again.
        if let Some(stem) = self.to_retry.remove(&position) {
            self.sent.insert(position, (stem, None));
        }
        let Some((_, kept @ None)) = self.sent.get_mut(&position) else { return };
        self.failed.retain(|it| it.position != position);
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
        let message = format!("its child {job} {reason}");
        self.failed.push(Failed { position, message, is_abandoned: state == "abandoned" });
    }

    /// Those that have failed are to be sent again.
    pub(super) fn forget_failures(&mut self) {
        for Failed { position, is_abandoned, .. } in self.failed.drain(..) {
            let sent = self.sent.remove(&position).filter(|_| is_abandoned);
            self.to_retry.extend(sent.map(|(stem, _)| (position, stem)));
        }
    }

    pub(crate) fn results(&self) -> impl Iterator<Item = &Bytes> {
        self.sent.values().filter_map(|(_, result)| result.as_ref())
    }

    /// The id of the child that has failed first, or else of the first that has not ended, or else of the first.
    pub(super) fn most_telling(&self) -> Option<String> {
        let pending =
            || self.sent.iter().find(|(_, (_, result))| result.is_none()).map(|(position, _)| *position);
        let position = self.failed.first().map(|it| it.position).or_else(pending).unwrap_or(0);
        Some(child_id(&self.stems[self.sent.get(&position)?.0], position))
    }
}
