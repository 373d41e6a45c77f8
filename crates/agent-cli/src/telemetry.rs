//! Where `tracing` goes: events to stderr and, when the standard variables ask for it, spans to an
//! OpenTelemetry collector. Whatever goes to neither stays disabled.

use std::sync::Once;
use std::time::Duration;
use std::{env, fmt, io};

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::ExporterBuildError;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use tracing::Level;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::prelude::*;

use crate::output;

/// How long the end of a command waits for the collector.
const PATIENCE: Duration = Duration::from_secs(3);

/// Spans are exported while this lives. Dropping it sends the last of them.
pub(crate) struct Export(SdkTracerProvider);

/// Trouble with telemetry is a warning, and never stops a run.
pub(crate) fn start() -> Option<Export> {
    let export = is_wanted().then(provider).and_then(|it| it.inspect_err(warn).ok()).map(Export);
    // Libraries' spans and events may hold prompts and results. Our spans never do.
    let ours = filter_fn(|it| {
        it.is_span() && ["agent_interp", "belay"].iter().any(|us| it.target().starts_with(us))
    });
    let spans = export.as_ref().map(|Export(provider)| {
        tracing_opentelemetry::layer()
            .with_tracer(provider.tracer("belay"))
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false)
            .with_filter(ours)
    });
    let logged = env::var("BELAY_LOG").ok().and_then(|targets| targets.parse().ok());
    let logged =
        logged.unwrap_or_else(|| Targets::new().with_target("agent_telegram", Level::INFO));
    let log = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_ansi(false);
    let log = log.with_target(false).log_internal_errors(false).with_filter(logged);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(log).with(spans))
        .ok()?;
    export
}

fn is_wanted() -> bool {
    let value = |name: &str| env::var(name).unwrap_or_default().trim().to_ascii_lowercase();
    let endpoints = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];
    endpoints.iter().any(|name| !value(name).is_empty())
        && value("OTEL_SDK_DISABLED") != "true"
        && value("OTEL_TRACES_EXPORTER") != "none"
}

fn provider() -> Result<SdkTracerProvider, ExporterBuildError> {
    let is_named = env::var_os("OTEL_SERVICE_NAME").is_some()
        || env::var("OTEL_RESOURCE_ATTRIBUTES").is_ok_and(|all| all.contains("service.name="));
    let resource = Resource::builder();
    let resource = if is_named { resource } else { resource.with_service_name("belay") };
    Ok(SdkTracerProvider::builder()
        .with_batch_exporter(Watched(
            opentelemetry_otlp::SpanExporter::builder().with_http().build()?,
        ))
        .with_resource(resource.build())
        .build())
}

impl Drop for Export {
    fn drop(&mut self) {
        let _ = self.0.shutdown_with_timeout(PATIENCE).inspect_err(warn);
    }
}

/// An exporter whose failures are reported. The batch processor would drop them.
#[derive(Debug)]
struct Watched(opentelemetry_otlp::SpanExporter);

impl SpanExporter for Watched {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.0.export(batch).await.inspect_err(warn)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}

fn warn(error: &impl fmt::Display) {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        output::warn(format_args!(
            "spans were not exported; OTEL_EXPORTER_OTLP_ENDPOINT must name a collector of OTLP \
             over HTTP, usually on port 4318 ({error})"
        ));
    });
}
