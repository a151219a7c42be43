//! The span of an attempt, and those inside it. The names are those of OpenTelemetry's conventions.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use jobcell_queue::{Claim, QueueName, Settlement};
use jobcell_sandbox::{Operation, Span};
use opentelemetry::{
    Context, KeyValue,
    propagation::TextMapPropagator,
    trace::{SpanKind, Status, TraceContextExt, Tracer},
};
use opentelemetry_sdk::propagation::TraceContextPropagator;

use super::traces::TRACER;

/// One attempt must not fill the exporter's queue.
const SPANS_PER_ATTEMPT: u32 = 1000;

pub(crate) struct OpenSpan {
    context: Context,
    /// Shared by all of one attempt.
    started: Arc<AtomicU32>,
}

fn start(parent: &Context, name: String, kind: SpanKind, attributes: Vec<KeyValue>) -> Option<Context> {
    let tracer = TRACER.get()?;
    let span = tracer
        .span_builder(name)
        .with_kind(kind)
        .with_attributes(attributes)
        .start_with_context(tracer, parent);
    Some(Context::new().with_span(span))
}

/// A guest chooses some of these texts.
fn text(key: &'static str, value: &str) -> KeyValue {
    KeyValue::new(key, format!("{value:.256}"))
}

impl OpenSpan {
    /// `None` if tracing is off.
    pub(crate) fn of_attempt(queue: &QueueName, claim: &Claim) -> Option<Arc<Self>> {
        TRACER.get()?;
        let headers = HashMap::<_, _>::from_iter(
            claim.traceparent.iter().map(|it| ("traceparent".to_owned(), it.to_string())),
        );
        let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &headers);
        let attributes = vec![
            KeyValue::new("messaging.system", "jobcell"),
            KeyValue::new("messaging.operation.type", "process"),
            KeyValue::new("messaging.operation.name", "process"),
            text("messaging.destination.name", queue.job_type.as_str()),
            KeyValue::new("messaging.message.id", claim.id.to_string()),
            KeyValue::new("messaging.message.body.size", claim.payload.len() as i64),
            text("jobcell.tenant", queue.tenant.as_str()),
            KeyValue::new("jobcell.attempt", i64::from(claim.attempt)),
            KeyValue::new("jobcell.waited_ms", claim.waited().as_millis() as i64),
        ];
        let context = start(&parent, format!("process {}", queue.job_type), SpanKind::Consumer, attributes)?;
        Some(Arc::new(Self { context, started: Arc::default() }))
    }

    pub(crate) fn end(&self, settlement: &Settlement) {
        let (outcome, failure) = match settlement {
            Settlement::Acknowledge(_) | Settlement::Commit { .. } => ("done", None),
            Settlement::Release(failure, _) => ("failed", Some(failure)),
            Settlement::Abandon(failure) => ("abandoned", Some(failure)),
            Settlement::Wait(wait) => ("waiting", wait.failure.as_ref()),
            Settlement::Snooze(_) => ("snoozed", None),
            Settlement::Supersede => ("superseded", None),
            _ => ("stopped", None),
        };
        let span = self.context.span();
        span.set_attribute(KeyValue::new("jobcell.outcome", outcome));
        if let Some(failure) = failure {
            span.set_attribute(text("error.type", failure.cause.as_str()));
            span.set_status(Status::error(format!("{:.500}", failure.message)));
        }
        // An instance that is kept for reuse still refers to it.
        span.end();
    }
}

impl Span for OpenSpan {
    fn child(&self, operation: Operation<'_>) -> Option<Arc<dyn Span>> {
        if !self.context.span().is_recording() || self.started.fetch_add(1, Relaxed) >= SPANS_PER_ATTEMPT {
            return None;
        }
        let (name, kind, attributes) = match operation {
            Operation::Step { name, attempt } => (
                format!("step {name}"),
                SpanKind::Internal,
                vec![KeyValue::new("jobcell.attempt", i64::from(attempt))],
            ),
            Operation::Http { method, host, port } => {
                let port = KeyValue::new("server.port", i64::from(port));
                let attributes =
                    vec![text("http.request.method", method), text("server.address", host), port];
                (format!("{method:.20}"), SpanKind::Client, attributes)
            }
            Operation::Sql { connection, system, keyword } => {
                let keyword = format!("{keyword:.20}").to_uppercase();
                let attributes = vec![
                    text("db.system.name", system),
                    text("db.operation.name", &keyword),
                    text("jobcell.connection", connection),
                ];
                (format!("{keyword} {connection}"), SpanKind::Client, attributes)
            }
            Operation::Mail { connection } => {
                let attributes =
                    vec![text("network.protocol.name", "smtp"), text("jobcell.connection", connection)];
                ("send mail".into(), SpanKind::Client, attributes)
            }
        };
        Some(Arc::new(Self {
            context: start(&self.context, name, kind, attributes)?,
            started: self.started.clone(),
        }))
    }

    fn traceparent(&self) -> String {
        let mut headers = HashMap::new();
        TraceContextPropagator::new().inject_context(&self.context, &mut headers);
        headers.remove("traceparent").unwrap_or_default()
    }

    fn note_status(&self, status: u16) {
        self.context.span().set_attribute(KeyValue::new("http.response.status_code", i64::from(status)));
        if status >= 400 {
            self.note_error(&status.to_string());
        }
    }

    fn note_error(&self, kind: &str) {
        self.context.span().set_attribute(text("error.type", kind));
        self.context.span().set_status(Status::error(""));
    }
}
