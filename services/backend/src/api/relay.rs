//! Passing a request on to one of the gateway's routes.

use axum::{
    extract::Request,
    http::{
        StatusCode,
        header::{CACHE_CONTROL, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
};
use toolyard_runtime::{
    Identity,
    http::{Problem, read_body},
};
use toolyard_tools::ToolError;

use crate::gateway::Gateway;

#[derive(Clone)]
pub(crate) struct Relay {
    pub(crate) gateway: Gateway,
    /// A request may hold an OpenAPI document. The gateway keeps its own limits.
    pub(crate) body_limit: usize,
}

impl Relay {
    /// Sends a request to the gateway, at the path that follows `root`.
    pub(super) async fn pass_on(
        &self,
        root: &str,
        caller: &Identity,
        request: Request,
    ) -> Result<Response, Problem> {
        let path = request.uri().path_and_query().and_then(|it| it.as_str().strip_prefix(root));
        let (path, method) = (path.unwrap_or_default().to_owned(), request.method().clone());
        let body = read_body(request, self.body_limit, "TOOLYARD_MAX_DOCUMENT_SIZE").await?;
        let reply = self.gateway.relay(caller, method, path, body).await?;
        let status = u16::try_from(reply.status).map_err(ToolError::internal)?;
        let status = StatusCode::from_u16(status).map_err(ToolError::internal)?;
        let headers = [(CONTENT_TYPE, reply.content_type.as_str()), (CACHE_CONTROL, "no-store")];
        Ok((status, headers, reply.body).into_response())
    }
}

/// A handler under `/api` that the gateway's route of the same name answers.
macro_rules! relayed {
    ($(#[$description:meta])+ $name:ident) => {
        $(#[$description])+
        async fn $name(
            State(relay): State<Relay>,
            caller: Identity,
            request: Request,
        ) -> Result<Response, Problem> {
            relay.pass_on("/api", &caller, request).await
        }
    };
}
pub(super) use relayed;
