//! The entries of the fuzz targets in `.ci/fuzz`.

use std::{
    fmt::{Debug, Display},
    str::FromStr,
};

use bytes::Bytes;

use crate::{
    BatchId, Digest, JobId, JobType, QueueName, Rate, TenantName, TraceParent,
    backends::{
        drupal, mediawiki,
        native::index::parse_hint,
        php::parse::Document,
        shared::records::{Meta, decode_failures, decode_result},
    },
    model::{
        files::{FileId, FileName},
        placement::QueuePattern,
    },
};

/// For the fuzz target: reads any bytes as both systems' blobs, and checks what comes out.
#[doc(hidden)]
pub fn fuzz_php_blob(blob: &[u8]) {
    const LIMIT: usize = 1 << 16;
    let blob = Bytes::copy_from_slice(blob);
    let whole = Document::parse(&blob).and_then(|document| document.json(document.root(), LIMIT));
    let opened = [mediawiki::blob::open, drupal::queue::open]
        .map(|open| open(&blob, LIMIT, false).map(|it| it.payload.into()));
    for json in opened.into_iter().chain([whole]).flatten() {
        assert!(json.len() <= LIMIT);
        assert!(
            str::from_utf8(&json).is_ok() && serde_json::from_slice::<serde::de::IgnoredAny>(&json).is_ok()
        );
    }
}

/// Reads any bytes as each kind of name, id and stored record. A name that is accepted must survive being stored.
pub fn fuzz_keys(input: &[u8]) {
    let bytes = Bytes::copy_from_slice(input);
    _ = (decode_result(&bytes), decode_failures(&bytes), Meta::read(Some(bytes.clone())).run());
    let id = JobId::new("work", input);
    assert!(id.local() == input && id.local_in("work").is_some_and(|local| local == input));

    let Ok(text) = str::from_utf8(input) else { return };
    _ = (parse_hint(text), mediawiki::release_time::parse(text));
    if let Some(queue) = QueueName::decode(text) {
        let stored = queue.encode();
        // Each of these has a meaning in a key, in a pattern of keys or in a member of the index.
        assert!(
            !stored.contains(['{', '}', ' ', '\n', '*', '?', '[', '\\']) && stored.matches(':').count() == 1
        );
        assert_eq!(JobId::generate(&queue.job_type).job_type().ok().as_ref(), Some(&queue.job_type));
        assert_eq!(QueueName::decode(&stored), Some(queue));
    }
    for check in [
        is_read_as_written::<TenantName>,
        is_read_as_written::<JobType>,
        is_read_as_written::<JobId>,
        is_read_as_written::<BatchId>,
        is_read_as_written::<FileId>,
        is_read_as_written::<FileName>,
        is_read_as_written::<Digest>,
        is_read_as_written::<Rate>,
        is_read_as_written::<TraceParent>,
        is_read_as_written::<QueuePattern>,
    ] {
        check(text);
    }
}

fn is_read_as_written<T: FromStr + Display + PartialEq + Debug>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse().ok(), Some(value));
    }
}
