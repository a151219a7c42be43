//! What is known of one step.

use bytes::Bytes;

use super::{
    children::Children,
    record::{Kind, StepId},
};
use crate::Cause;

pub(crate) struct Step {
    pub(crate) id: StepId,
    pub(crate) kind: Kind,
    pub(crate) started_at: Option<i64>,
    /// The end of its sleep or its timeout, or the time of its next attempt.
    pub(crate) due_at: Option<i64>,
    pub(crate) failed_attempts: u32,
    /// Of its last attempt.
    pub(crate) failure: Option<(Cause, String)>,
    pub(crate) end: Option<End>,
    pub(crate) result: Option<Bytes>,
    pub(crate) children: Option<Box<Children>>,
    /// The job was abandoned for it, and nothing has happened since.
    pub(super) is_to_be_retried: bool,
    /// It came after a step that is retried, perhaps to undo earlier work. So the handler need not get to it again.
    pub(crate) is_optional: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct End {
    /// How many steps had ended before it.
    pub(crate) order: u32,
    /// How many steps the journal had by then.
    pub(super) steps_so_far: usize,
    pub(crate) at: i64,
}

impl Step {
    pub(super) fn new(id: StepId, kind: Kind) -> Self {
        Self {
            id,
            kind,
            started_at: None,
            due_at: None,
            failed_attempts: 0,
            failure: None,
            end: None,
            result: None,
            children: None,
            is_to_be_retried: false,
            is_optional: false,
        }
    }

    /// What the handler is told, if it has failed for good.
    pub(crate) fn error(&self) -> Option<String> {
        let (_, message) = self.failure.as_ref().filter(|_| self.end.is_some())?;
        Some(format!("the step {} failed: {message}", self.id))
    }

    pub(super) fn reopen_if_retried(&mut self) {
        if std::mem::take(&mut self.is_to_be_retried) {
            (self.end, self.failure, self.due_at, self.failed_attempts) = (None, None, None, 0);
            self.children.iter_mut().for_each(|children| children.forget_failures());
        }
    }
}
