//! All that a journal's lines say.

use std::collections::{HashMap, VecDeque};

use bytes::Bytes;

use super::{
    children::Children,
    record::{Kind, Record, StepId},
    step::{End, Step},
};

/// A line is not what jobcell writes.
#[derive(Debug, thiserror::Error)]
#[error("the run's journal is damaged, or is of a later jobcell: {0}")]
pub struct DamagedJournal(#[from] serde_json::Error);

/// A run's steps and signals.
#[derive(Default)]
pub struct Journal {
    /// When the run began, and the seed of its random numbers.
    pub(crate) began: Option<(i64, String)>,
    pub(super) version: Option<u32>,
    pub(crate) steps: Vec<Step>,
    by_id: HashMap<StepId, usize>,
    by_stem: HashMap<String, usize>,
    /// The time and the payload of each that no wait has taken, by name.
    pub(super) signals: HashMap<String, VecDeque<(i64, Bytes)>>,
    pub(crate) received: u64,
    ended: u32,
    pub(crate) bytes: usize,
}

pub(crate) fn records(lines: &[u8]) -> impl Iterator<Item = Result<(Record, usize), DamagedJournal>> {
    let lines = lines.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    lines.map(|line| Ok((serde_json::from_slice(line)?, line.len())))
}

impl Journal {
    /// Takes in the next whole lines.
    pub fn read(&mut self, lines: &[u8]) -> Result<(), DamagedJournal> {
        records(lines).try_for_each(|read| read.map(|(record, size)| self.apply(record, size)))
    }

    /// Takes in what has come from outside. The run knows its own lines.
    pub(crate) fn read_received(&mut self, lines: &[u8]) -> Result<(), DamagedJournal> {
        for read in records(lines) {
            let (record, size) = read?;
            if record.is_received() {
                self.apply(record, size);
            }
        }
        Ok(())
    }

    /// For a run that goes on, which after its abandonment means that it has been retried.
    pub(crate) fn reopen_retried(&mut self) {
        self.steps.iter_mut().for_each(Step::reopen_if_retried);
    }

    /// The step's position, which is at the end if it is new.
    pub(crate) fn find_or_add(&mut self, id: StepId, kind: Kind) -> usize {
        *self.by_id.entry(id).or_insert_with_key(|id| {
            self.steps.push(Step::new(id.clone(), kind));
            self.steps.len() - 1
        })
    }

    /// When the oldest unused signal of that name came.
    pub(crate) fn signal_time(&self, name: &str) -> Option<i64> {
        Some(self.signals.get(name)?.front()?.0)
    }

    fn step(&mut self, id: StepId, kind: Kind) -> &mut Step {
        let index = self.find_or_add(id, kind);
        self.steps[index].reopen_if_retried();
        &mut self.steps[index]
    }

    fn next_end(&mut self, at: i64) -> End {
        self.ended += 1;
        End { order: self.ended, steps_so_far: self.steps.len(), at }
    }

    pub(crate) fn apply(&mut self, record: Record, size: usize) {
        self.bytes += size;
        self.received += u64::from(record.is_received());
        match record {
            Record::Began { at, seed, version } => {
                (self.began, self.version) = (Some((at, seed)), Some(version))
            }
            Record::Migrated { version } => self.version = Some(version),
            Record::Started { step, kind, at, due_at, children } => {
                let step = self.step(step, kind);
                (step.started_at, step.due_at) = (Some(at), due_at);
                step.children = children.map(|(job_type, count)| Box::new(Children::new(job_type, count)));
            }
            Record::Sent { step, stem, positions } => {
                if let Some(children) = &mut self.step(step.clone(), Kind::Map).children {
                    children.note_sent(&stem, positions);
                }
                let index = self.find_or_add(step, Kind::Map);
                self.by_stem.insert(stem, index);
            }
            Record::Done { step, started_at, at, result, has_signal } => {
                let signals = self.signals.get_mut(&step.0).filter(|_| has_signal);
                let signal = signals.and_then(VecDeque::pop_front).map(|(_, payload)| payload);
                let end = self.next_end(at);
                let step = self.step(step, Kind::Run);
                step.started_at = step.started_at.or(started_at);
                (step.end, step.failure, step.result) =
                    (Some(end), None, result.map(|blob| blob.0).or(signal));
            }
            Record::Failed { step, started_at, at, cause, message, retry_at } => {
                let end = retry_at.is_none().then(|| self.next_end(at));
                let step = self.step(step, Kind::Run);
                step.started_at.get_or_insert(started_at);
                step.failed_attempts = step.failed_attempts.saturating_add(1);
                (step.end, step.failure, step.due_at) = (end, Some((cause, message)), retry_at);
            }
            Record::Abandoned { step } => {
                let index = self.find_or_add(step, Kind::Run);
                let later = self.steps[index].end.map_or(usize::MAX, |end| end.steps_so_far.max(index + 1));
                self.steps.iter_mut().skip(later).for_each(|step| step.is_optional = true);
                self.steps[index].is_to_be_retried = true;
            }
            Record::Signal { at, name, payload } => {
                self.signals.entry(name).or_default().push_back((at, payload.0))
            }
            Record::Child(ending) => {
                let (stem, position) = ending.job.rsplit_once('-').unwrap_or_default();
                if let Some((&index, position)) = self.by_stem.get(stem).zip(position.parse().ok())
                    && let Some(children) = &mut self.steps[index].children
                {
                    children.note_ending(position, ending);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::StepState;

    /// Journals outlast an upgrade, so this text must always be read.
    #[test]
    fn a_journal_of_format_2_is_read_whole() {
        let lines = r#"{"signal":{"at":1,"name":"go","payload":{"base64":"/w=="}}}
            {"began":{"at":2,"seed":"00","version":3}}
            {"failed":{"step":["pay",1],"started_at":2,"at":3,"cause":"trap","message":"no","retry_at":4}}
            {"done":{"step":["pay",1],"started_at":4,"at":5,"result":"7"}}
            {"started":{"step":["go",1],"kind":"wait","at":5,"due_at":9}}
            {"done":{"step":["go",1],"at":6,"has_signal":true}}
            {"started":{"step":["all",1],"kind":"map","at":6,"children":["label",2]}}
            {"sent":{"step":["all",1],"stem":"label.a","positions":[0,1]}}
            {"child":{"at":7,"job":"label.a-0001","state":"done","result":"b"}}
            {"child":{"at":8,"job":"label.a-0000","state":"abandoned","failure":{"cause":"error","message":"x"}}}
            {"failed":{"step":["all",1],"started_at":6,"at":9,"cause":"error","message":"its child failed"}}
            {"abandoned":{"step":["all",1]}}
            {"migrated":{"version":4}}"#;
        let mut journal = Journal::default();
        journal.read(lines.as_bytes()).unwrap();
        let steps = journal.summaries();
        let seen =
            Vec::from_iter(steps.iter().map(|it| (&*it.name, it.state, it.attempts, it.result.as_deref())));
        assert_eq!(
            seen,
            [
                ("pay", StepState::Done, 2, Some(&b"7"[..])),
                ("go", StepState::Done, 1, Some(&[0xff][..])),
                ("all", StepState::Failed, 1, None)
            ]
        );
        assert_eq!((journal.version(), journal.received), (Some(4), 3));

        journal.reopen_retried();
        let children = journal.steps[2].children.as_ref().unwrap();
        assert_eq!([children.is_sent(0), children.is_sent(1)], [false, true]);
    }
}
