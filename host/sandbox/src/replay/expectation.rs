//! How a case is to end, and how an outcome differs from that.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::case_file::CaseFile;
use crate::{
    Cause, Child, Effects, LocalFile, Verdict, Write,
    model::{blob::Blob, effects::add_to_counter},
};

/// What is left out is not checked.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expectation {
    /// Without it, `failed` if there is a cause, and otherwise `done`.
    pub outcome: Option<Ending>,
    pub result: Option<Blob>,
    pub cause: Option<Cause>,
    /// A part of the message is enough.
    pub message: Option<String>,
    /// A part of the output is enough.
    pub output: Option<String>,
    #[serde(with = "humantime_serde")]
    pub delay: Option<Duration>,
    pub children: Option<Vec<ExpectedChild>>,
    /// The names of all a run's steps, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<String>>,
    /// What keys hold once the job is committed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub state: BTreeMap<String, Blob>,
    /// Some of what is in `/out` once the job is done.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub output_files: BTreeMap<String, CaseFile>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Done,
    Snoozed,
    Failed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedChild {
    #[serde(rename = "type")]
    pub job_type: String,
    pub payload: Option<Blob>,
    /// The names of all its files.
    pub files: Option<BTreeSet<String>>,
}

impl ExpectedChild {
    fn matches(&self, child: &Child) -> bool {
        let names = || child.files.iter().map(|(name, _)| name.clone()).collect();
        self.job_type == child.job_type
            && self.payload.as_ref().is_none_or(|it| it.matches(&child.payload.0))
            && self.files.as_ref().is_none_or(|it| *it == names())
    }
}

impl Expectation {
    /// `state` is what the attempt began with. `committed` is what would have taken effect.
    pub(crate) fn differences(
        &self,
        verdict: &Verdict,
        committed: Option<&Effects>,
        output: &str,
        state: &BTreeMap<String, Blob>,
    ) -> Vec<String> {
        let (ending, cause, message, delay) = match verdict {
            Verdict::Done(_) => (Ending::Done, None, "", None),
            Verdict::Snoozed { message, delay } => (Ending::Snoozed, None, &**message, Some(*delay)),
            Verdict::Failed(it) => (Ending::Failed, Some(it.cause), &*it.message, it.retry_after),
            Verdict::NotRun(reason) => return vec![format!("the handler could not start: {reason}")],
        };
        let expected =
            self.outcome.unwrap_or(if self.cause.is_some() { Ending::Failed } else { Ending::Done });
        if ending != expected {
            return vec![format!("expected the outcome {expected:?}, and it is {ending:?}").to_lowercase()];
        }

        let mut found = Vec::new();
        if let (Some(expected), Verdict::Done(result)) = (&self.result, verdict)
            && !expected.matches(result)
        {
            found.push(format!("expected the result {expected}, and it is {}", Blob::copy(result)));
        }
        if let Some((expected, cause)) = self.cause.zip(cause).filter(|(expected, cause)| expected != cause) {
            found.push(format!("expected the cause {expected:?}, and it is {cause:?}").to_lowercase());
        }
        for (what, part, text) in [("message", &self.message, message), ("output", &self.output, output)] {
            let missing = part.as_ref().filter(|part| !text.contains(*part));
            found.extend(missing.map(|part| format!("expected `{part}` in the {what}, which is `{text}`")));
        }
        if let Some(expected) = self.delay.filter(|&expected| Some(expected) != delay) {
            let delay = delay.map_or("the backoff".into(), |delay| format!("{delay:?}"));
            found.push(format!("expected a delay of {expected:?}, and it is {delay}"));
        }

        found.extend(self.other_children(committed.map_or(&[], |effects| &effects.children)));
        for (key, expected) in &self.state {
            let value = written(state.get(key), committed.and_then(|effects| effects.writes.get(key)));
            if !value.as_ref().is_some_and(|value| expected.matches(&value.0)) {
                let value = value.map_or("unset".into(), |value| value.to_string());
                found.push(format!("expected the state `{key}` to be {expected}, and it is {value}"));
            }
        }
        found
    }

    pub(crate) fn other_steps<'a>(&self, names: impl Iterator<Item = &'a String>) -> Option<String> {
        let (expected, names) = (self.steps.as_ref()?, Vec::from_iter(names.cloned()));
        (*expected != names)
            .then(|| format!("{:.2000}", format!("expected the steps {expected:?}, and they are {names:?}")))
    }

    pub(crate) fn other_files(&self, written: &[LocalFile]) -> impl Iterator<Item = String> {
        self.output_files.iter().filter_map(|(name, expected)| {
            match written.iter().find(|it| it.name == *name) {
                Some(file) => expected
                    .difference(file)
                    .unwrap_or_else(|error| Some(format!("cannot compare /out/{name}: {error}"))),
                None => Some(format!("expected the file /out/{name}, and there is none")),
            }
        })
    }

    fn other_children(&self, children: &[Child]) -> Option<String> {
        let expected = self.children.as_ref()?;
        if expected.len() != children.len() {
            return Some(format!("expected {} children, and there are {}", expected.len(), children.len()));
        }
        let (number, (_, child)) =
            (1..).zip(expected.iter().zip(children)).find(|(_, (it, child))| !it.matches(child))?;
        Some(format!("child {number} is not the one expected: {} {}", child.job_type, child.payload))
    }
}

fn written(before: Option<&Blob>, write: Option<&Write>) -> Option<Blob> {
    match write {
        None => before.cloned(),
        Some(Write::Set(value)) => value.clone().map(Blob),
        Some(Write::Add(amount)) => add_to_counter(before.map(|it| &*it.0), *amount).map(Blob),
    }
}
