//! Exports spans over OTLP, if the standard `OTEL_*` variables ask for that.

use std::{sync::OnceLock, time::Duration};

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::{
    Resource,
    trace::{SdkTracer, SdkTracerProvider},
};

/// How long the last spans may take to reach the collector.
const LAST_SPANS: Duration = Duration::from_secs(2);

pub(super) static TRACER: OnceLock<SdkTracer> = OnceLock::new();

/// Spans are exported by a thread of its own, which drops them when its queue is full. Dropping this blocks while the
/// last ones are sent.
pub struct Traces(SdkTracerProvider);

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_lowercase()).filter(|value| !value.is_empty())
}

/// A variable for traces comes before the one for all signals.
fn otlp_variable(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or(variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

impl Traces {
    /// `None` if tracing is off. A setting that cannot work gives a warning, and keeps no job from running.
    pub fn start() -> Option<Self> {
        let is_asked = match variable("OTEL_TRACES_EXPORTER") {
            Some(exporters) => exporters.split(',').any(|name| name.trim() == "otlp"),
            None => otlp_variable("ENDPOINT").is_some(),
        };
        if !is_asked || variable("OTEL_SDK_DISABLED").is_some_and(|value| value == "true") {
            return None;
        }
        if let Some(protocol) = otlp_variable("PROTOCOL").filter(|protocol| protocol != "http/protobuf") {
            tracing::warn!(
                protocol,
                "no traces are exported; use OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, and the collector's port for that, usually 4318"
            );
            return None;
        }
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let exporter = SpanExporter::builder().with_http().build();
        let exporter = exporter.inspect_err(|error| tracing::warn!(%error, "no traces are exported")).ok()?;
        let is_named = variable("OTEL_SERVICE_NAME").is_some()
            || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|list| list.contains("service.name="));
        let resource =
            if is_named { Resource::builder() } else { Resource::builder().with_service_name("jobcell") };
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(exporter)
            .with_resource(resource.build())
            .build();
        TRACER.set(provider.tracer("jobcell")).ok()?;
        tracing::info!("exporting traces");
        Some(Self(provider))
    }
}

impl Drop for Traces {
    fn drop(&mut self) {
        let _ = self.0.shutdown_with_timeout(LAST_SPANS);
    }
}
