//! A script pauses for approval, goes on at any replica, and sends no write twice.

use futures::future::join_all;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{run, shop::Shop};
use crate::harness::{Client, Reply, Site, eventually};

async fn paused(gateway: &Client, code: &str) -> Value {
    let mut result = run(gateway, code).await;
    assert!(result["structuredContent"]["pending_approval"].is_object(), "{result}");
    result["structuredContent"]["pending_approval"].take()
}

fn path_of(approval: &Value) -> String {
    format!("/approvals/{}", approval["id"].as_str().unwrap())
}

async fn approve(gateway: &Client, approval: &Value) -> Reply {
    gateway.post(&path_of(approval), json!({"approve": true})).await
}

async fn assert_replays(site: Site) {
    let process = site.serve("gateway").await;
    let (gateway, shop) = (process.client(), Shop::open(&process.client()).await);
    gateway.post("/policies", json!({"tools": "shop__order", "action": "approve"})).await.ok();
    let replica = site.program("gateway", &["--port", "0"]).start("gateway").await;
    let code = "const mark = [Math.random(), Date.now(), new Date()];
        const items = await tools.shop__items({count: 2});
        try { await Promise.all(items.map(({id}) => tools.shop__order({body: {id, mark}}))); } catch { return 'caught'; }
        await tools.shop__order({body: {id: 2, mark}});
        return 'all three';";
    let first = paused(&gateway, code).await;
    let shown = Vec::from_iter(
        first["arguments"]["writes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["arguments"]["body"].clone()),
    );
    assert_eq!((shown.len(), shop.orders().len()), (2, 0));

    let replicas = [replica.client(), gateway.clone()];
    let mut decisions = join_all(replicas.iter().map(|at| approve(at, &first))).await;
    decisions.sort_by_key(|reply| reply.status);
    assert_eq!((decisions[1].status, shop.orders()), (409, shown.clone()));
    let second = &decisions[0].json["next_approval"];
    assert!(second["arguments"]["already"].as_str().unwrap().contains("shop__order"), "{second}");
    assert_eq!(approve(&replicas[0], second).await.ok()["result"]["result"], "all three");
    assert_eq!((shop.orders().len(), &shop.orders()[2]["mark"]), (3, &shown[0]["mark"]));
    assert_eq!(gateway.get("/audit?tool=shop__items").await.ok()["total"], 1);

    let large =
        gateway.call("read", json!({"name": "shop__items", "params": {"count": 5000}})).await.ok();
    let again =
        json!({"name": "kept_result", "params": {"id": large["kept_id"]}, "select": "length"});
    assert_eq!(replicas[0].call("read", again).await.ok()["result"], 5000);

    let denied = paused(&gateway, code).await;
    gateway.post("/policies", json!({"tools": "shop__order", "action": "deny"})).await.ok();
    approve(&gateway, &denied).await.assert_problem(403, "A policy denies");
    assert_eq!(shop.orders().len(), 3);
}

#[tokio::test]
async fn writes_that_are_ready_together_are_one_decision_and_a_replay_keeps_time_and_chance() {
    assert_replays(Site::new()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_script_is_replayed_on_postgres() {
    assert_replays(Site::new().with_postgres().await).await;
}

#[tokio::test]
async fn a_script_that_is_killed_at_each_write_in_turn_repeats_none_and_names_the_one_in_doubt() {
    let site = Site::new();
    let process = site.serve("gateway").await;
    let (gateway, shop) = (process.client(), Shop::open(&process.client()).await);
    gateway.post("/policies", json!({"tools": "shop__order", "action": "approve"})).await.ok();
    let start = || site.program("gateway", &["--port", "0"]).start("gateway");
    let mut killed = Vec::new();
    // At step 3 it is killed after its last write, while it waits for a read.
    for step in 0..=3 {
        let code = format!(
            "await Promise.all([0, 1, 2].map((n) => tools.shop__order({{body: {{step: {step}, n, hang: n === {step}}}}})));
             await tools.shop__meet();"
        );
        let mut holder = start().await;
        let approval = paused(&holder.client(), &code).await;
        holder.stop(Signal::SIGKILL).await;
        let mut runner = start().await;
        let (client, before) = (runner.client(), shop.orders().len());
        let is_there = async || match step {
            3 => gateway.get(&path_of(&approval)).await.json["writes"][2]["outcome"] == "ok",
            _ => shop.orders().len() > before + step,
        };
        tokio::select! {
            reply = approve(&client, &approval) => panic!("{reply:?}"),
            () = eventually("the step", is_there) => {}
        }
        runner.stop(Signal::SIGKILL).await;
        killed.push(approval);
    }
    for (step, approval) in killed.iter().enumerate() {
        approve(&gateway, approval).await.assert_problem(409, "no longer pending");
        eventually("its end", async || {
            gateway.get(&path_of(approval)).await.json["status"] == "unknown"
        })
        .await;
        let ended = gateway.get(&path_of(approval)).await.ok();
        for n in 0..3_usize {
            let fate = ["ok", "unknown", "not_sent"][(n + 1).saturating_sub(step).min(2)];
            assert_eq!(ended["writes"][n]["outcome"], fate, "{ended}");
            let arrivals =
                shop.orders().iter().filter(|it| it["step"] == step && it["n"] == n).count();
            assert_eq!(arrivals, usize::from(n <= step));
        }
        let doubt =
            format!(r#"may have been done: shop__order {{"body":{{"step":{step},"n":{step},"#);
        assert_eq!(ended["error"].as_str().unwrap().contains(&doubt), step < 3, "{ended}");
    }
}
