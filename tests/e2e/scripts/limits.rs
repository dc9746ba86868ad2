//! Scripts and filters that run away.

use futures::future::join_all;
use serde_json::json;

use super::{assert_fails, call, run, shop::Shop, value};
use crate::harness::Site;

#[tokio::test]
async fn each_runaway_ends_with_its_limit_named_while_others_are_served() {
    let site = Site::new();
    let process = site.serve("gateway").await;
    let (gateway, shop) = (process.client(), Shop::open(&process.client()).await);
    let select = |filter| {
        call(
            &gateway,
            "read",
            json!({"name": "shop__items", "params": {"count": 1}, "select": filter}),
        )
    };
    for (code, limit) in [
        ("const all = []; for (;;) all.push(new Uint8Array(1e7))", "128 MiB of memory"),
        ("const down = () => down() + 1; down()", "limit of its stack"),
        ("for (let n = 0; n < 1e4; n++) await tools.shop__items({count: 0})", "256 calls"),
        (
            "await Promise.all(Array.from({length: 1e4}, (_, n) => tools.shop__order({body: {n}})))",
            "256 calls",
        ),
        ("return 'x'.repeat(17 << 20)", "16 MiB of output"),
        ("await new Promise(() => {})", "nothing will settle"),
    ] {
        assert_fails(&run(&gateway, code).await, &[limit]);
    }
    assert_eq!(shop.orders().len(), 0);
    assert_fails(&select(r#""x" * 1000000000"#).await, &["512 MiB of memory"]);
    assert_fails(&select("def down: 1 + down; down").await, &["limit of its stack"]);
    let logs = value(run(&gateway, "for (let n = 0; n < 1e4; n++) console.log(n)").await)["logs"]
        .to_string();
    assert!(logs.len() < 20_000 && logs.contains("limit of 16 KiB"));

    let endless = async {
        let scripts = ["for (;;) try { for (;;); } catch {}", "for (;;) await 0"]
            .map(|code| run(&gateway, code));
        let (mut ended, filtered) = tokio::join!(join_all(scripts), select("last(repeat(1))"));
        ended.push(filtered);
        ended
    };
    let mut endless = std::pin::pin!(endless);
    tokio::select! {
        biased;
        _ = &mut endless => panic!("the endless ones ended before a short one was served"),
        served = run(&gateway, "return tools.shop__items({count: 0})") => assert_eq!(value(served)["result"], json!([])),
    }
    endless.await.iter().for_each(|result| assert_fails(result, &["time limit of 5 s"]));
}
