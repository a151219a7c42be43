//! Job ids.

use std::{borrow::Cow, str::FromStr};

use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use sha2::{Digest, Sha256};

use crate::{
    Error, JobType, Result,
    model::text::{decode, encode, text_form},
};

/// Names a job among all of its tenant's jobs, for ever. Treat its text as opaque.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId(String);

text_form!(JobId);

impl JobId {
    /// `stem` names the queue, and `local` is what Redis stores.
    pub(crate) fn new(stem: &str, local: &[u8]) -> Self {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');
        let mut id = String::with_capacity(stem.len() + 1 + local.len());
        id.extend([stem, "."].into_iter().chain(percent_encode(local, ESCAPED)));
        Self(id)
    }

    /// An id for a job of this type in jobcell's own queue.
    #[doc(hidden)]
    pub fn generate(job_type: &JobType) -> Self {
        Self::new(&encode(job_type.as_str()), new_local_id().as_bytes())
    }

    /// The id of the job that a row of an outbox becomes. It is the same each time, and sorts by the row's number.
    #[doc(hidden)]
    pub fn of_outbox_row(job_type: &JobType, number: i64, uuid: &str) -> Self {
        let digest = Sha256::digest(uuid).iter().fold(0, |bits: u64, &byte| (bits << 8) | u64::from(byte));
        let bits = (u128::from(number.cast_unsigned()) << RANDOM_BITS) | u128::from(digest);
        Self::new(&encode(job_type.as_str()), spell(bits).as_bytes())
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn parts(&self) -> (&str, &str) {
        self.0.rsplit_once('.').unwrap_or_default()
    }

    pub(crate) fn stem(&self) -> &str {
        self.parts().0
    }

    pub(crate) fn local(&self) -> Cow<'_, [u8]> {
        percent_decode_str(self.parts().1).into()
    }

    /// `None` if it has another stem.
    pub(crate) fn local_in(&self, stem: &str) -> Option<Cow<'_, [u8]>> {
        let local = self.0.strip_prefix(stem)?.strip_prefix('.').filter(|local| !local.contains('.'))?;
        Some(percent_decode_str(local).into())
    }

    /// The type of its job.
    #[doc(hidden)]
    pub fn job_type(&self) -> Result<JobType> {
        decode(self.stem().rsplit(':').next().unwrap_or_default()).parse()
    }

    pub(crate) fn source(&self) -> Option<Cow<'_, str>> {
        self.stem().split_once(':').map(|(source, _)| decode(source))
    }
}

impl FromStr for JobId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let id = Self(text.to_owned());
        let is_valid = text.len() <= 1024
            && text.bytes().all(|byte| byte.is_ascii_graphic())
            && !id.local().is_empty()
            && id.job_type().is_ok();
        if is_valid {
            Ok(id)
        } else {
            Err(Error::invalid("job id", text, "use the whole id, as `enqueue` or `jobs` printed it"))
        }
    }
}

pub(super) const LOCAL_ID_BYTES: usize = 22;

const RANDOM_BITS: u32 = 65;

/// Makes the local part of an id: 45 bits of time and 65 random ones, in 22 characters.
///
/// It is made by the producer because a counter in Redis can roll back at a failover. One process's ids
/// sort in the order they were made, which keeps that order among jobs that fall due together.
pub(crate) fn new_local_id() -> String {
    static LAST: Mutex<u128> = Mutex::new(0);

    let now = u128::from(jiff::Timestamp::now().as_millisecond().unsigned_abs());
    let mut last = LAST.lock();
    if now > *last >> RANDOM_BITS {
        *last = (now << RANDOM_BITS) | u128::from(rand::random::<u64>());
    } else {
        *last += 1;
    }
    spell(*last)
}

fn spell(bits: u128) -> String {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    (0..LOCAL_ID_BYTES).rev().map(|digit| char::from(ALPHABET[(bits >> (5 * digit)) as usize % 32])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_ids_sort_in_the_order_they_were_made() {
        let ids: Vec<_> = (0..10_000).map(|_| new_local_id()).collect();
        assert!(ids.is_sorted_by(|earlier, later| earlier < later));
    }

    #[test]
    fn an_id_names_its_job_type() {
        let id: JobId = "mail.v2%2Fhtml.0abc".parse().unwrap();
        assert_eq!((id.job_type().unwrap().as_str(), &*id.local()), ("mail.v2/html", &b"0abc"[..]));
        assert_eq!(
            (id.source(), "my%3Fhwiki:mail.0abc".parse::<JobId>().unwrap().source()),
            (None, Some("my?hwiki".into()))
        );
        for bad in ["", "nodot", "mail.", ".0abc", "mail.0a bc"] {
            assert!(bad.parse::<JobId>().is_err(), "{bad:?}");
        }
    }
}
