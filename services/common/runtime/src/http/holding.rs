//! Keeps what a request took of the budget until its response has been sent.

use std::sync::Arc;

use axum::{body::Body, response::Response};
use http_body_util::BodyExt;
use parking_lot::Mutex;

use super::Problem;
use crate::budget::{Budget, Share};

/// In every request's extensions.
#[derive(Clone)]
pub(super) struct Holding {
    budget: Budget,
    share: Arc<Mutex<Share>>,
}

impl Holding {
    pub(super) fn new(budget: Budget) -> Self {
        Self { budget, share: Arc::default() }
    }

    pub(super) fn weigh(&self, json: &[u8], limit: usize) -> Result<(), Problem> {
        *self.share.lock() = self.budget.take_within(json, limit)?;
        Ok(())
    }

    /// The work of a streamed response goes on while it is sent.
    pub(super) fn until_sent(self, response: Response) -> Response {
        let Some(share) = self.share.lock().take() else { return response };
        response.map(|body| {
            // Unlike a mapping of frames, this keeps the body's length known.
            Body::new(body.map_err(move |error| {
                let _held = &share;
                error
            }))
        })
    }
}
