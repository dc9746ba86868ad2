//! What a call proves itself with to its source.

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::header::HeaderMap;
use toolyard_tools::{CallContext, ToolError};

/// A source asks this at every call, and keeps no headers of its own.
#[async_trait]
pub(crate) trait Credentials: Send + Sync + 'static {
    async fn resolve(&self, context: &CallContext) -> Result<Arc<HeaderMap>, ToolError>;
}

/// The headers that a source was added with, which serve every caller.
pub(crate) struct Shared(pub(crate) Arc<HeaderMap>);

#[async_trait]
impl Credentials for Shared {
    async fn resolve(&self, _: &CallContext) -> Result<Arc<HeaderMap>, ToolError> {
        Ok(self.0.clone())
    }
}
