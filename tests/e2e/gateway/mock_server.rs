//! An MCP server of the stateless revision, with a little of everything.

use std::{sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::*,
    service::{RequestContext, SubscriptionContext},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::watch;
use toolyard_runtime::{App, Host, Service, Settings};
use toolyard_tools::LocalTools;

use crate::harness::{Client, Embedded};

type Request = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;
type Reply<T> = Result<T, ErrorData>;

pub(super) struct MockServer {
    /// Is in all that it serves.
    name: String,
    description: watch::Sender<String>,
}

/// Starts one, and adds it with the `fields` beside its name and URL.
pub(super) async fn add(gateway: &Client, name: &str, mut fields: Value) -> Embedded {
    let server = Embedded::start::<MockServer>(&[("NAME", name)]).await;
    (fields["name"], fields["url"]) = (name.into(), format!("{}/mcp", server.client.url).into());
    assert_eq!(gateway.post("/servers", fields).await.ok()["error"], Value::Null);
    server
}

fn typed<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_str(&json.to_string()).unwrap()
}

impl Service for MockServer {
    const NAME: &str = "mock";
    const ABOUT: &str = "A server for tests.";
    const PORT: u16 = 0;

    fn configure(settings: &Settings) -> Self {
        let description = watch::Sender::new("Gives a link.".to_owned());
        Self { name: settings.text("NAME").unwrap().to_owned(), description }
    }

    async fn start(self, _: &Host) -> anyhow::Result<App> {
        Ok(App::new(Arc::new(LocalTools::default())).with_mcp_handler(self))
    }
}

impl ServerHandler for MockServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(typed(
            json!({"tools": {"listChanged": true}, "resources": {}, "prompts": {}}),
        ))
    }

    async fn list_tools(&self, _: Page, _: Request) -> Reply<ListToolsResult> {
        let tools = ["link", "describe", "work", "ask"].map(|name| {
            let description = if name == "link" { self.description.borrow().clone() } else { name.into() };
            typed(json!({"name": name, "description": description, "inputSchema": {"type": "object"}}))
        });
        Ok(ListToolsResult::with_all_items(tools.into()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: Request,
    ) -> Reply<CallToolResponse> {
        let arguments = json!(call.arguments);
        let mut block = json!({"type": "text", "text": json!(call.input_responses).to_string()});
        match &*call.name {
            "link" => {
                block = json!({"type": "resource_link", "uri": "note://unlisted", "name": "n"})
            }
            "describe" => {
                drop(self.description.send_replace(arguments["as"].as_str().unwrap().into()))
            }
            "ask" if call.input_responses.is_none() => {
                let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
                let params = json!({"message": "Who?", "requestedSchema": schema});
                let questions = json!({"who": {"method": "elicitation/create", "params": params}});
                return Ok(InputRequiredResult::from_input_requests(typed(questions)).into());
            }
            "work" if arguments["reports"].is_null() => request.ct.cancelled().await,
            "work" => {
                for done in 0..arguments["reports"].as_u64().unwrap() {
                    let token = request.meta.get_progress_token().unwrap();
                    let _ = request
                        .peer
                        .notify_progress(ProgressNotificationParam::new(token, done as f64))
                        .await;
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
            _ => {}
        }
        Ok(CallToolResult::success(vec![typed(block)]).into())
    }

    fn accepted_subscription_filter(
        &self,
        wanted: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(wanted.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Reply<()> {
        let mut changes = self.description.subscribe();
        while subscription.sink().notify_tool_list_changed().await.is_ok()
            && changes.changed().await.is_ok()
        {}
        Ok(())
    }

    async fn list_resources(&self, _: Page, _: Request) -> Reply<ListResourcesResult> {
        let resources =
            [&self.name, "common"].map(|name| Resource::new(format!("note://{name}"), name));
        Ok(ListResourcesResult::with_all_items(resources.into()))
    }

    async fn read_resource(
        &self,
        read: ReadResourceRequestParams,
        _: Request,
    ) -> Reply<ReadResourceResponse> {
        Ok(ReadResourceResult::new(vec![ResourceContents::text(&self.name, read.uri)]).into())
    }

    async fn list_prompts(&self, _: Page, _: Request) -> Reply<ListPromptsResult> {
        Ok(ListPromptsResult::with_all_items(vec![typed(json!({"name": "greet"}))]))
    }

    async fn get_prompt(
        &self,
        get: GetPromptRequestParams,
        _: Request,
    ) -> Reply<GetPromptResponse> {
        let content = json!({"type": "text", "text": format!("{} of {}", get.name, self.name)});
        Ok(typed::<GetPromptResult>(json!({"messages": [{"role": "user", "content": content}]}))
            .into())
    }
}
