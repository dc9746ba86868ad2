use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::{Router, body::Bytes, routing::post};
use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest,
    common::v1::{KeyValue, any_value::Value},
    trace::v1::status::StatusCode,
};
use prost::Message;

use super::{Site, eventually, serve_mock};

const CALLER_SPAN: &str = "cdcdcdcdcdcdcdcd";

/// An OTLP collector that keeps every span.
#[derive(Clone, Default)]
pub(crate) struct Collector(Arc<Mutex<Vec<Span>>>);

#[derive(Clone, Debug)]
pub(crate) struct Span {
    /// `service: name`.
    pub(crate) label: String,
    pub(crate) attributes: BTreeMap<String, String>,
    pub(crate) has_failed: bool,
    trace: String,
    id: String,
    parent: String,
}

impl Collector {
    /// The trace that [`Self::traceparent`] names.
    pub(crate) const TRACE: &str = "abababababababababababababababab";

    pub(crate) fn traceparent() -> String {
        format!("00-{}-{CALLER_SPAN}-01", Self::TRACE)
    }

    /// A site whose programs export here.
    pub(crate) fn site(&self) -> Site {
        let collector = self.clone();
        let export = async move |body: Bytes| collector.keep(body);
        let url = serve_mock(Router::new().route("/v1/traces", post(export)));
        Site::new().with("OTEL_EXPORTER_OTLP_ENDPOINT", url).with("OTEL_BSP_SCHEDULE_DELAY", 20)
    }

    pub(crate) fn spans(&self) -> Vec<Span> {
        self.0.lock().unwrap().clone()
    }

    /// Waits for a span with this label and all its ancestors, up to the caller's.
    pub(crate) async fn span(&self, label: &str) -> Span {
        self.lineage(label).await.remove(0)
    }

    /// The labels from the caller's child down to the span with this one.
    pub(crate) async fn path_to(&self, label: &str) -> Vec<String> {
        self.lineage(label).await.into_iter().rev().map(|span| span.label).collect()
    }

    async fn lineage(&self, label: &str) -> Vec<Span> {
        let mut lineage = Vec::new();
        eventually(label, async || {
            let mut spans = self.spans();
            spans.retain(|span| span.trace == Self::TRACE);
            let first = spans.iter().find(|span| span.label == label);
            let parent = |child: &&Span| spans.iter().find(|span| span.id == child.parent);
            lineage = std::iter::successors(first, parent).cloned().collect();
            lineage.last().is_some_and(|root| root.parent == CALLER_SPAN)
        })
        .await;
        lineage
    }

    pub(crate) fn keep(&self, body: Bytes) {
        for batch in ExportTraceServiceRequest::decode(body).unwrap().resource_spans {
            let resource = texts(batch.resource.unwrap().attributes);
            let received = batch.scope_spans.into_iter().flat_map(|scope| scope.spans);
            self.0.lock().unwrap().extend(received.map(|span| Span {
                label: format!("{}: {}", resource["service.name"], span.name),
                attributes: texts(span.attributes),
                has_failed: span.status.is_some_and(|status| status.code() == StatusCode::Error),
                trace: hex(&span.trace_id),
                id: hex(&span.span_id),
                parent: hex(&span.parent_span_id),
            }));
        }
    }
}

impl Span {
    #[track_caller]
    pub(crate) fn assert_has(&self, expected: &[(&str, &str)]) {
        for (key, value) in expected {
            assert_eq!(self.attributes.get(*key).map(String::as_str), Some(*value), "{self:#?}");
        }
    }
}

fn texts(attributes: Vec<KeyValue>) -> BTreeMap<String, String> {
    let text = |attribute: KeyValue| match attribute.value.unwrap().value.unwrap() {
        Value::StringValue(text) => (attribute.key, text),
        Value::IntValue(number) => (attribute.key, number.to_string()),
        other => (attribute.key, format!("{other:?}")),
    };
    attributes.into_iter().map(text).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
