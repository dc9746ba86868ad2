//! The formats' corners. Whole exchanges with each provider's mock are in `tests/e2e/chat`.

mod replies;
mod requests;

use serde_json::Value;

use super::{Ask, of};
use crate::{
    llm::{LlmConfig, Provider, dialogue::Dialogue, draft::Draft, habits::Habits},
    model::{Entry, Prompt, Step},
};

fn config(provider: Provider) -> LlmConfig {
    LlmConfig {
        provider,
        model: "m".into(),
        base_url: provider.default_base_url(),
        key: None,
        temperature: None,
        max_tokens: 100,
        retries: 0,
    }
}

/// The body of the request for `transcript`, and what `events` come to as its reply.
fn exchange(
    provider: Provider,
    mut habits: Habits,
    transcript: &[Entry],
    events: &[Value],
) -> (Value, Result<Step, String>) {
    let config = config(provider);
    let meter = crate::usage::Meter::default();
    let dialogue = Dialogue::new(
        Prompt { transcript, tools: &[], instructions: "", meter: &meter },
        &config,
        1024,
    );
    let (wire, mut draft) = (of(provider, &habits), Draft::new(None, &config));
    let ask = Ask { dialogue: &dialogue, config: &config, stream: true };
    let request = wire.request(ask, &mut habits, &mut draft);
    let step = events.iter().try_for_each(|event| wire.read(event, &mut draft)).and_then(|()| {
        let ending = draft.ending.take().ok_or(crate::llm::Failure::BrokeOff)?;
        draft.into_step(ending, &[])
    });
    (request.body, step.map_err(|failure| failure.explain(&config).message))
}
