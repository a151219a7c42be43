//! What the sandbox tells a trace.

use std::sync::Arc;

/// Something that an attempt does. None of it holds a path, a statement's text or an address of mail, which can
/// be secret.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Operation<'a> {
    Step { name: &'a str, attempt: u32 },
    Http { method: &'a str, host: &'a str, port: u16 },
    Sql { connection: &'a str, system: &'static str, keyword: &'a str },
    Mail { connection: &'a str },
}

/// It ends when it is dropped.
pub trait Span: Send + Sync {
    /// `None` if the attempt has had too many.
    fn child(&self, operation: Operation<'_>) -> Option<Arc<dyn Span>>;

    /// For a request that belongs to it.
    fn traceparent(&self) -> String;

    /// Hears the status of an HTTP reply.
    fn note_status(&self, status: u16);

    /// `kind` is a short name, such as a cause or an SQLSTATE.
    fn note_error(&self, kind: &str);
}
