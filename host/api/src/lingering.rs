//! Reads on for a while in a request that was refused early.
//!
//! Closing a socket with unread bytes resets it, and a sender that is still writing would never read why.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::Request,
};
use http_body_util::BodyExt;
use hyper::body::{Frame, SizeHint};
use tokio::time::timeout;

/// As in nginx: for this long in all, unless the sender falls silent.
const LINGER: Duration = Duration::from_secs(30);

const SILENCE: Duration = Duration::from_secs(2);

/// A smaller one is in the socket's buffer by then.
const LARGE_BYTES: u64 = 64 << 10;

struct Lingering(Body);

pub(crate) async fn linger(request: Request) -> Request {
    let is_small = request.body().size_hint().upper().is_some_and(|bytes| bytes < LARGE_BYTES);
    if is_small { request } else { request.map(|body| Body::new(Lingering(body))) }
}

impl HttpBody for Lingering {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        Pin::new(&mut self.0).poll_frame(context)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) = (self.0.is_end_stream(), tokio::runtime::Handle::try_current()) {
            let mut rest = std::mem::take(&mut self.0);
            let discard = async move { while let Ok(Some(Ok(_))) = timeout(SILENCE, rest.frame()).await {} };
            runtime.spawn(timeout(LINGER, discard));
        }
    }
}
