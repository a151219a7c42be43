//! Any text, as a cursor or an id of a listing, gives a page or the caller's error, and never the server's.
//!
//! It reads the Redis that `FUZZ_REDIS` names, so the scripts parse their part too. `FUZZ_BATCH` is a batch there.
#![no_main]

use std::{env, sync::LazyLock, time::Duration};

use axum::{
    Router,
    body::{Body, to_bytes},
    http::Request,
};
use bytesize::ByteSize;
use jobcell_api::{Api, ApiLimits};
use jobcell_queue::Client;
use jobcell_sandbox::StartError;
use jobcell_worker::{FileOptions, FileStore};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use tokio::runtime::{Builder, Runtime};
use tower::ServiceExt;

/// The input stands for `@`.
const PATHS: [&str; 18] = [
    "audit?cursor=@",
    "batches?cursor=@",
    "batches/BATCH/failures?cursor=@",
    "batches/BATCH/jobs?cursor=@",
    "batches/BATCH/results?cursor=@",
    "batches/@",
    "jobs/@",
    "logs?cursor=@",
    "queues?cursor=@",
    "queues/work/jobs?limit=2&cursor=@",
    "queues/work/jobs?limit=2&order_key=k&cursor=@",
    "queues/work/jobs?limit=2&order_key=@",
    "queues/@/jobs?limit=2",
    "secrets?cursor=@",
    "secrets?prefix=@",
    "state?cursor=@",
    "state?prefix=@",
    "usage?cursor=@",
];

static API: LazyLock<(Runtime, Router, String)> = LazyLock::new(|| {
    let variable = |name| env::var(name).expect("scripts/fuzz sets it");
    let runtime = Builder::new_current_thread().enable_all().build().expect("a runtime");
    let client = runtime.block_on(Client::connect(&variable("FUZZ_REDIS"))).expect("that Redis is up");
    let options =
        FileOptions { data_directory: "/nonexistent".into(), s3: None, keep_uploads_for: Duration::MAX };
    let limits = ApiLimits { component: ByteSize(0), file: ByteSize(0), attempt: Default::default() };
    let no_sandbox = || Err(StartError::Engine("no listing needs one".into()));
    let api = Api::new(client.clone(), FileStore::new(client, options), limits, no_sandbox);
    (runtime, api.direct_router(), variable("FUZZ_BATCH"))
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (Some((path, text)), (runtime, router, batch)) = (input.split_first(), &*API) else { return };
    let path = PATHS[usize::from(*path) % PATHS.len()].replace("BATCH", batch);
    let path = path.replace('@', &percent_encode(text, NON_ALPHANUMERIC).to_string());
    runtime.block_on(async {
        let request = Request::get(format!("/v1/{path}")).body(Body::empty()).expect("the path is encoded");
        let Ok(reply) = router.clone().oneshot(request).await;
        let status = reply.status();
        assert!(!status.is_server_error(), "{path}: {:?}", to_bytes(reply.into_body(), usize::MAX).await);
    });
});
