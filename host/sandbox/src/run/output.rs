//! A guest's output: a stream that takes everything and keeps the end or, for a program's result, keeps it whole.

use std::{
    collections::VecDeque,
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use bytesize::ByteSize;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::{
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamError, StreamResult},
};

use crate::capabilities::checks::TooMuchData;

#[derive(Clone)]
pub(crate) struct Output(Arc<Mutex<Tail>>);

struct Tail {
    kept: VecDeque<u8>,
    limit: usize,
    /// Kept beyond the limit and then cut, because it may begin with the end of a secret.
    margin: usize,
    written: u64,
    must_be_whole: bool,
}

impl Output {
    pub(crate) fn new(limit: ByteSize, margin: usize) -> Self {
        let limit = limit.as_u64() as usize + margin;
        Self(Arc::new(Mutex::new(Tail {
            kept: VecDeque::new(),
            limit,
            margin,
            written: 0,
            must_be_whole: false,
        })))
    }

    /// A write past the limit ends the attempt.
    pub(crate) fn whole(limit: ByteSize) -> Self {
        let output = Self::new(limit, 0);
        output.0.lock().must_be_whole = true;
        output
    }

    pub(crate) fn take_bytes(&self) -> Vec<u8> {
        std::mem::take(&mut self.0.lock().kept).into()
    }

    pub(crate) fn clear(&self) {
        let mut tail = self.0.lock();
        tail.kept.clear();
        tail.written = 0;
    }

    pub(crate) fn append(&self, bytes: &[u8]) -> Result<(), TooMuchData> {
        let mut tail = self.0.lock();
        tail.written += bytes.len() as u64;
        if tail.must_be_whole && tail.written > tail.limit as u64 {
            return Err(TooMuchData);
        }
        let end = &bytes[bytes.len().saturating_sub(tail.limit)..];
        let surplus = (tail.kept.len() + end.len()).saturating_sub(tail.limit);
        tail.kept.drain(..surplus);
        tail.kept.extend(end);
        Ok(())
    }

    /// Empties it, for the next attempt.
    pub(crate) fn take(&self, redact: impl FnOnce(String) -> String) -> String {
        let mut tail = self.0.lock();
        let dropped = std::mem::take(&mut tail.written) - tail.kept.len() as u64;
        let text =
            redact(String::from_utf8_lossy(std::mem::take(&mut tail.kept).make_contiguous()).into_owned());
        let surplus = if dropped == 0 && tail.margin > 0 {
            text.len().saturating_sub(tail.limit - tail.margin)
        } else {
            tail.margin
        };
        if dropped == 0 && surplus == 0 {
            return text;
        }
        let cut = text.ceil_char_boundary(surplus.min(text.len()));
        format!("[{} earlier bytes were dropped]\n{}", dropped + cut as u64, &text[cut..])
    }
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Output {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl OutputStream for Output {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.append(&bytes).map_err(|overflow| StreamError::Trap(overflow.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

#[async_trait::async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

impl AsyncWrite for Output {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(self.append(bytes).map(|()| bytes.len()).map_err(io::Error::other))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_end_and_says_how_much_went() {
        let printed = |margin, writes: &[&str]| {
            let output = Output::new(ByteSize(4), margin);
            writes.iter().for_each(|text| output.append(text.as_bytes()).unwrap());
            output.take(|text| text.replace("secret", "#"))
        };
        assert_eq!(printed(0, &["abc"]), "abc");
        assert_eq!(printed(0, &["abc", "de"]), "[1 earlier bytes were dropped]\nbcde");
        assert_eq!(printed(0, &["abc", "0123456789"]), "[9 earlier bytes were dropped]\n6789");
        assert_eq!(printed(6, &["secret", "123456"]), "[8 earlier bytes were dropped]\n3456");
    }
}
