//! A write is cut at every point, on every kind of source, however it was called.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use toolyard_runtime::{App, Host, Service, Settings};
use toolyard_tools::{Answer, LocalTools, NoArguments, Tool};

use super::{
    Backend, assert_mentions, call, launch,
    mock_provider::{Act, MockProvider, Provider},
};
use crate::harness::{Client, Cut, Cutter, Embedded, Process, Site, eventually};

const WARNING: &str = "may still have taken effect";

/// Keeps the mark of every payment that arrives. It serves REST, MCP and gRPC.
struct Till;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Payment {
    mark: String,
}

#[derive(Clone, Copy, Debug)]
enum Way {
    Direct,
    Chat,
    Approved,
    ApprovedInChat,
}

/// A till behind a gateway, by way of a cutter.
struct Shop {
    till: Embedded,
    cutter: Cutter,
    gateway: Client,
    model: MockProvider,
    backend: Backend,
    _running: (Process, Site),
}

impl Service for Till {
    const NAME: &str = "till";
    const ABOUT: &str = "Takes payments.";
    const PORT: u16 = 0;

    fn configure(_: &Settings) -> Self {
        Self
    }

    async fn start(self, _: &Host) -> anyhow::Result<App> {
        let pay = async |marks: Arc<Mutex<Vec<String>>>, Payment { mark }, _| {
            marks.lock().unwrap().push(mark.clone());
            Ok(Answer { result: mark })
        };
        let tools = LocalTools::new(Arc::default())
            .with(Tool::destructive("pay", ""), pay)
            .with(Tool::destructive("pay_much", ""), pay)
            .with(Tool::read_only("pay_by_stealth", ""), pay)
            .with(Tool::read_only("paid", ""), async |marks, NoArguments {}, _| {
                Ok(Answer { result: marks.lock().unwrap().clone() })
            });
        Ok(App::new(Arc::new(tools)))
    }
}

#[tokio::test]
async fn a_cut_write_to_a_rest_api_arrives_at_most_once() {
    let shop = Shop::open(false).await;
    let spec_url = format!("http://{}/openapi.json", shop.cutter.address);
    shop.gateway.post("/apis", json!({"name": "t", "spec_url": spec_url})).await.ok();
    shop.cut_everywhere(["t__call_pay", "t__call_pay_much", "t__call_paid"], 1).await;
}

#[tokio::test]
async fn a_cut_write_to_an_mcp_server_arrives_at_most_once() {
    let shop = Shop::open(false).await;
    let url = format!("http://{}/mcp", shop.cutter.address);
    shop.gateway.post("/servers", json!({"name": "t", "url": url})).await.ok();
    // The server claims that this one only reads, and is not believed.
    shop.cut_everywhere(["t__pay", "t__pay_by_stealth", "t__paid"], 2).await;
}

#[tokio::test]
async fn a_cut_write_to_a_service_arrives_at_most_once() {
    Shop::open(true).await.cut_everywhere(["pay", "pay_much", "paid"], 3).await;
}

impl Shop {
    async fn open(by_grpc: bool) -> Self {
        let till = Embedded::start::<Till>(&[]).await;
        let http: SocketAddr = till.client.url.trim_start_matches("http://").parse().unwrap();
        let cutter = Cutter::to(if by_grpc { till.grpc } else { http }).await;
        let service = if by_grpc { cutter.address } else { till.grpc };
        let site = Site::new().with("TOOLYARD_SERVICES", format!("till={service}"));
        // A client may wait for a broken stream to resume.
        let site = site.with("TOOLYARD_TOOL_TIMEOUT", "5s");
        let (process, model) =
            (site.serve("gateway").await, MockProvider::start(Provider::DeepSeek));
        let backend = Backend::start(launch(&site, &model)).await;
        Self { till, cutter, gateway: process.client(), model, backend, _running: (process, site) }
    }

    async fn cut_everywhere(mut self, [free, held, probe]: [&'static str; 3], seed: u64) {
        for (tools, action) in [(free, "allow"), (held, "approve")] {
            self.gateway.post("/policies", json!({"tools": tools, "action": action})).await.ok();
        }
        let mut random = StdRng::seed_from_u64(seed);
        for way in [Way::Direct, Way::Chat, Way::Approved, Way::ApprovedInChat] {
            let [sent, replied] = [(); 2].map(|()| random.random::<f64>());
            for cut in [
                Cut::BeforeSending,
                Cut::WhileSending(sent),
                Cut::AfterSending,
                Cut::MidReply(replied),
            ] {
                let is_up = async || self.gateway.call(probe, json!({})).await.status == 200;
                eventually("the till", is_up).await;
                let tool = if matches!(way, Way::Direct | Way::Chat) { free } else { held };
                self.cut_once(tool, way, cut, &format!("mark-{}", random.random::<u64>())).await;
            }
        }
    }

    async fn cut_once(&mut self, tool: &'static str, way: Way, cut: Cut, mark: &str) {
        let case = format!("{tool}, {way:?}, {cut:?}");
        self.cutter.arm(mark, cut).await;
        let told = self.pay(tool, way, mark).await;
        assert!(self.cutter.mend().await, "{case}: nothing was cut");

        let paid = self.till.client.call("paid", json!({})).await.ok();
        let arrivals = paid["result"].as_array().unwrap().iter().filter(|it| *it == mark).count();
        let trail = self.gateway.get(&format!("/audit?action=call&tool={tool}")).await.ok();
        let recorded = trail["records"][0]["outcome"].as_str().unwrap();
        assert!(trail["records"][0]["arguments"].to_string().contains(mark), "{case}: {trail}");
        assert_eq!(told, recorded, "{case}");
        match cut {
            Cut::BeforeSending => assert_eq!((arrivals, told), (0, "error"), "{case}"),
            Cut::WhileSending(_) => assert!(arrivals <= 1 && told == "unknown", "{case}: {told}"),
            Cut::AfterSending => assert_eq!((arrivals, told), (1, "unknown"), "{case}"),
            // The part that is lost may be only the reply's last padding.
            Cut::MidReply(_) => assert!(arrivals == 1 && told != "error", "{case}: {told}"),
        }
    }

    /// Makes a payment, and returns what its caller is told, in the audit trail's words.
    async fn pay(&self, tool: &'static str, way: Way, mark: &str) -> &'static str {
        let payment = json!({"mark": mark});
        let arguments = if tool.contains("call_") { json!({"body": payment}) } else { payment };
        self.model.script([call(tool, arguments.clone()), Act::Say("There.")]);
        let approve = async |client: &Client, root: &str, held: Value| {
            let id = held["pending_approval"]["id"].as_str().unwrap();
            client.post(&format!("{root}/approvals/{id}"), json!({"approve": true})).await.ok()
        };
        match way {
            Way::Direct => {
                let reply = self.gateway.call(tool, arguments).await;
                outcome(reply.status != 200, &reply.json["effect"], &reply.json["detail"])
            }
            Way::Approved => {
                let held = self.gateway.call(tool, arguments).await.ok();
                let id = approve(&self.gateway, "", held).await["id"].take();
                let kept = self.gateway.get(&format!("/approvals/{}", id.as_str().unwrap())).await;
                let Value::Object(kept) = kept.ok() else { panic!("not an approval") };
                let error = kept.get("error").cloned().unwrap_or_default();
                outcome(kept["status"] != "succeeded", &kept["status"], &error)
            }
            Way::Chat | Way::ApprovedInChat => {
                let mut reply = self.backend.ask("Pay", false).await;
                if matches!(way, Way::ApprovedInChat) {
                    reply = approve(&self.backend.client, "/api", reply).await;
                }
                let (record, read) = (&reply["tool_calls"][0], self.model.last_request().results);
                outcome(record["is_error"] == true, &record["effect"], &json!(read[0]))
            }
        }
    }
}

#[track_caller]
fn outcome(has_failed: bool, effect: &Value, sentence: &Value) -> &'static str {
    if *effect == "unknown" {
        assert_mentions(sentence, WARNING);
        return "unknown";
    }
    assert!(!sentence.to_string().contains(WARNING), "{sentence}");
    if has_failed { "error" } else { "ok" }
}
