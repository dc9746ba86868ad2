//! Golden files of the public contract, so that a change to it shows in review.
//! After an intended change, run the tests with `INSTA_UPDATE=always`.

use serde_json::json;

use crate::harness::Site;

#[tokio::test]
async fn every_services_tools_and_routes_are_as_recorded() {
    let stack = Site::new().up().await;
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path("../golden");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    for service in ["mcp-math", "mcp-users", "mcp-utility", "mcp-knowledge", "gateway", "backend"] {
        let client = stack.client(service);
        let tools = client.rpc("/mcp", "tools/list", json!({})).await["result"].take();
        let mut routes = client.get("/openapi.json").await.ok();
        routes["info"]["version"] = json!("any");
        settings.bind(|| {
            insta::assert_snapshot!(format!("{service}-tools"), format!("{tools:#}"));
            insta::assert_snapshot!(format!("{service}-openapi"), format!("{routes:#}"));
        });
    }
}
