//! Which spans are recorded, and where they go.

use opentelemetry::{
    Context, KeyValue,
    trace::{Link, SpanKind, TraceContextExt, TraceId},
};
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::{
    Resource,
    trace::{Config, Sampler, SamplingResult, SdkTracerProvider, ShouldSample},
};

use super::ids::IdsByTime;
use crate::{Settings, VERSION, http::PROBES};

/// Keeps probes and background work from starting traces, which would bury those of requests.
#[derive(Clone, Debug)]
struct WithoutUpkeep(Box<dyn ShouldSample>);

/// `None` unless a collector is named. Spans wait for a thread of its own, in a bounded queue that
/// drops what does not fit, so no request waits for the collector.
pub(super) fn exporting(
    service: &'static str,
    settings: &Settings,
) -> anyhow::Result<Option<SdkTracerProvider>> {
    let endpoint = settings
        .url("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
        .or_else(|| settings.url("OTEL_EXPORTER_OTLP_ENDPOINT"));
    let disabled =
        settings.flag("OTEL_SDK_DISABLED") || settings.text("OTEL_TRACES_EXPORTER") == Some("none");
    if endpoint.is_none() || disabled {
        return Ok(None);
    }
    if settings.text("OTEL_EXPORTER_OTLP_PROTOCOL").is_some_and(|name| name != "http/protobuf") {
        settings.reject("OTEL_EXPORTER_OTLP_PROTOCOL", "only http/protobuf is supported");
        return Ok(None);
    }
    let resource = Resource::builder()
        .with_service_name(settings.text("OTEL_SERVICE_NAME").unwrap_or(service).to_owned())
        .with_attribute(KeyValue::new("service.version", VERSION))
        .with_attribute(KeyValue::new(
            "service.instance.id",
            format!("{:016x}", rand::random::<u64>()),
        ));
    let provider = SdkTracerProvider::builder()
        .with_resource(resource.build())
        .with_id_generator(IdsByTime::default())
        // The default configuration has read `OTEL_TRACES_SAMPLER`.
        .with_sampler(WithoutUpkeep(Config::default().sampler))
        .with_batch_exporter(SpanExporter::builder().with_http().build()?);
    Ok(Some(provider.build()))
}

/// Records nothing, but trace ids are still made and passed on.
pub(super) fn silent() -> SdkTracerProvider {
    let sampler = Sampler::ParentBased(Box::new(Sampler::AlwaysOff));
    SdkTracerProvider::builder()
        .with_id_generator(IdsByTime::default())
        .with_sampler(sampler)
        .build()
}

impl ShouldSample for WithoutUpkeep {
    fn should_sample(
        &self,
        parent: Option<&Context>,
        trace_id: TraceId,
        name: &str,
        kind: &SpanKind,
        attributes: &[KeyValue],
        links: &[Link],
    ) -> SamplingResult {
        let is_root = !parent.is_some_and(|parent| parent.span().span_context().is_valid());
        let is_probe = name.split_once(' ').is_some_and(|(_, route)| PROBES.contains(&route));
        let is_upkeep = is_root && (is_probe || *kind == SpanKind::Client);
        let sampler: &dyn ShouldSample = if is_upkeep { &Sampler::AlwaysOff } else { &*self.0 };
        sampler.should_sample(parent, trace_id, name, kind, attributes, links)
    }
}
