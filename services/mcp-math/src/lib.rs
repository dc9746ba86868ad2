//! Arithmetic and text tools.

mod arithmetic;
mod decimal;
mod tools;

use std::sync::Arc;

use toolyard_runtime::{App, Host, Service, Settings};

/// The mcp-math service.
pub struct Math;

impl Service for Math {
    const NAME: &str = "mcp-math";
    const ABOUT: &str = "Arithmetic and text tools.";
    const PORT: u16 = 9000;

    fn configure(_: &Settings) -> Self {
        Self
    }

    async fn start(self, _: &Host) -> anyhow::Result<App> {
        Ok(App::new(Arc::new(tools::tools())))
    }
}
