//! Spans, usage and metrics.

use std::{cell::RefCell, fmt::Debug, sync::Once};

use mcp_server::{Revision::V2024_11_05, Transport};
use serde_json::{Value, json};
use tracing::{
    Event, Subscriber,
    field::Field,
    span::{Attributes, Id, Record},
};
use tracing_subscriber::{Layer, layer::Context, prelude::*, registry::LookupSpan};

use crate::support::*;

thread_local! {
    static SPANS: RefCell<Vec<Value>> = RefCell::default();
    static EVENTS: RefCell<Vec<Value>> = RefCell::default();
}

/// Keeps the fields of each event and closed span, for the test on whose thread that happened.
struct Keep;

fn into(fields: &mut Value) -> impl FnMut(&Field, &dyn Debug) {
    |field, value| fields[field.name()] = format!("{value:?}").trim_matches('"').into()
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Keep {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        context.span(id).unwrap().extensions_mut().insert(json!({}));
        self.on_record(id, &Record::new(attributes.values()), context);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        values.record(&mut into(context.span(id).unwrap().extensions_mut().get_mut().unwrap()));
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        SPANS.with_borrow_mut(|all| {
            all.extend(context.span(&id).unwrap().extensions_mut().remove::<Value>())
        });
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = json!({});
        event.record(&mut into(&mut fields));
        EVENTS.with_borrow_mut(|all| all.push(fields));
    }
}

/// There is one for all tests, since `tracing` decides once for each call site who listens.
pub fn install_subscriber() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Keep)).unwrap()
    });
}

pub fn logged() -> Vec<Value> {
    EVENTS.take()
}

#[tokio::test]
async fn a_span_has_the_conventional_fields_and_no_arguments() {
    const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let server = server().mount(asker(&Counter::default()));
    let params =
        json!({"name": "ask", "arguments": {"key": "hunter2"}, "_meta": {"traceparent": PARENT}});
    client(&server, OLD).request("tools/call", params).await.unwrap();
    let expected = json!({
        "otel.name": "tools/call ask",
        "otel.kind": "server",
        "otel.status_code": "error",
        "mcp.method.name": "tools/call",
        "mcp.protocol.version": "2025-11-25",
        "mcp.transport": "custom",
        "jsonrpc.request.id": "2",
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "ask",
        "error.type": "tool_error",
        "traceparent": PARENT,
    });
    assert_eq!(SPANS.take().pop().unwrap(), expected);
}

#[tokio::test]
async fn each_request_of_a_waiting_call_has_its_own_span() {
    let mut wire = Wire::open(&server().mount(asker(&Counter::default())), NEW).await;
    SPANS.take();
    let asked = wire.call("ask").await;
    for _ in 0..2 {
        wire.call_with(retry("ask", &asked, json!({"sure": mcp_server::testing::cancel()}))).await;
    }
    wire.request("nothing", json!({})).await;
    let spans = SPANS.take().into();
    assert_eq!(column(&spans, "jsonrpc.request.id"), json!(["1", "2", "3", "4"]));
    assert_eq!(column(&spans, "error.type"), json!([null, "tool_error", "-32602", "-32601"]));
}

#[tokio::test]
async fn usage_counts_calls_apart_from_connects() {
    let server = server().mount(simple("t", |_| async {}));
    Wire::open(&server, V2024_11_05).await;
    let mut busy = Wire::open(&server, NEW).await;
    for method in ["server/discover", "tools/list", "tools/call", "tools/call"] {
        busy.request(method, json!({"name": "t"})).await;
    }
    let usage = server.usage();
    assert!(usage.iter().all(|row| row.transport == Transport::Custom && row.client == "wire"));
    let counts = usage.iter().map(|row| {
        (row.revision, [row.calls, row.connects, row.other_requests], row.last_call.is_some())
    });
    assert_eq!(Vec::from_iter(counts), [(V2024_11_05, [0, 1, 0], false), (NEW, [2, 1, 1], true)]);
}

#[tokio::test]
async fn usage_is_bounded_whatever_clients_call_themselves() {
    let server = server();
    let mut wire = Wire::open(&server, OLD).await;
    for n in 1..1000 {
        let client = json!({"name": format!("{n}\n{}", "é".repeat(50))});
        wire.request("initialize", json!({"protocolVersion": "2025-11-25", "clientInfo": client}))
            .await;
    }
    let usage = server.usage();
    assert_eq!(usage.len(), 513);
    assert_eq!(usage.iter().map(|row| row.connects).sum::<u64>(), 1000);
    assert!(usage.iter().all(|row| row.client.len() <= 32 && !row.client.contains('\n')));
}

#[cfg(feature = "metrics")]
#[tokio::test]
async fn usage_reaches_the_metrics_facade() {
    use std::{
        collections::BTreeMap,
        sync::{
            Arc,
            atomic::{AtomicU64, Ordering},
        },
    };

    use metrics::{Gauge, Histogram, Key, KeyName, Metadata, Recorder, SharedString, Unit};

    #[derive(Default)]
    struct Counters(RefCell<BTreeMap<String, Arc<AtomicU64>>>);

    impl Recorder for Counters {
        fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> metrics::Counter {
            let labels = key.labels().map(|label| format!(" {}={}", label.key(), label.value()));
            let name = format!("{}{}", key.name(), String::from_iter(labels));
            metrics::Counter::from_arc(self.0.borrow_mut().entry(name).or_default().clone())
        }
        fn register_gauge(&self, _: &Key, _: &Metadata<'_>) -> Gauge {
            Gauge::noop()
        }
        fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
            Histogram::noop()
        }
        fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
        fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    }

    let counters = Counters::default();
    let _installed = metrics::set_default_local_recorder(&counters);
    let mut wire = Wire::open(&server().mount(simple("t", |_| async {})), OLD).await;
    wire.call("t").await;
    wire.call("t").await;
    let counted =
        counters.0.take().into_iter().map(|(name, count)| (name, count.load(Ordering::SeqCst)));
    let labels = "transport=custom revision=2025-11-25 client=wire";
    let expected =
        [(format!("mcp_calls_total {labels}"), 2), (format!("mcp_connects_total {labels}"), 1)];
    assert_eq!(Vec::from_iter(counted), expected);
}
