//! Log lines, each with the id of the trace that it was written in.

use std::{
    fmt,
    io::{self, IsTerminal},
};

use opentelemetry::{Context, trace::TraceContextExt};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    EnvFilter, Layer,
    filter::{FilterExt, dynamic_filter_fn},
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    registry::LookupSpan,
};

use crate::Settings;

const DEFAULT_FILTER: &str = "warn,toolyard=info,mcp_=info";
/// rmcp logs what servers answer, which may quote a credential.
const WITHOUT_RMCP: &str = "rmcp=off";

struct WithTraceId<F> {
    format: F,
    is_json: bool,
}

pub(super) fn layer<S>(settings: &Settings) -> impl Layer<S> + use<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    // Standard output belongs to the protocol under `--transport stdio`.
    let logs = tracing_subscriber::fmt::layer().with_writer(io::stderr);
    let on_terminal = io::stderr().is_terminal();
    let usual_format = if on_terminal { "text" } else { "json" };
    let logs = match settings.text("TOOLYARD_LOG_FORMAT").unwrap_or(usual_format) {
        "json" => (logs.json().flatten_event(true).with_current_span(false).with_span_list(false))
            .map_event_format(|format| WithTraceId { format, is_json: true })
            .boxed(),
        format => {
            if format != "text" {
                settings.reject("TOOLYARD_LOG_FORMAT", "expected text or json");
            }
            let coloured = on_terminal && settings.text("NO_COLOR").is_none();
            (logs.with_target(false).with_ansi(coloured))
                .map_event_format(|format| WithTraceId {
                    format: format.with_ansi(coloured),
                    is_json: false,
                })
                .boxed()
        }
    };
    let filter = settings.parse("RUST_LOG", EnvFilter::new(DEFAULT_FILTER));
    let filter = filter.add_directive(WITHOUT_RMCP.parse().expect("it is a directive"));
    // Formatting each span's fields, in case a line is logged, would slow every request.
    // The filter is dynamic because a cached verdict loses the line after each `log_enabled!` that
    // is followed by no event, as sqlx's is for PostgreSQL's notices.
    let events = dynamic_filter_fn(|site, _| site.is_event());
    // With no hint here, the other filter's would be lost, and libraries would offer every line.
    logs.with_filter(events.with_max_level_hint(Level::TRACE).and(filter))
}

impl<S, N, F> FormatEvent<S, N> for WithTraceId<F>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
    F: FormatEvent<S, N>,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let trace = Context::map_current(|current| current.span().span_context().clone());
        if !trace.is_valid() {
            return self.format.format_event(context, writer, event);
        }
        let mut line = String::new();
        self.format.format_event(context, Writer::new(&mut line), event)?;
        let (line, id) = (line.trim_end(), trace.trace_id());
        match line.strip_suffix('}').filter(|_| self.is_json) {
            Some(fields) => writeln!(writer, r#"{fields},"trace_id":"{id}"}}"#),
            None => writeln!(writer, "{line} trace_id={id}"),
        }
    }
}
