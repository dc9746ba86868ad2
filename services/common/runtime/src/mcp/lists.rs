//! Tells a client which of a toolset's lists have changed.

use futures::{StreamExt, stream::BoxStream};
use rmcp::model::{PromptListChangedNotification, ServerNotification, ToolListChangedNotification};
use tokio_stream::wrappers::WatchStream;
use toolyard_tools::{Changes, Toolset};

#[derive(Clone, Default)]
pub(crate) struct ListChanges {
    pub(super) tools: Option<Changes>,
    pub(super) prompts: Option<Changes>,
}

impl ListChanges {
    pub(crate) fn of(tools: &dyn Toolset) -> Self {
        Self { tools: tools.changes(), prompts: tools.relay().and_then(|it| it.prompt_changes()) }
    }

    /// A notification for each change from now on. The stream never ends.
    pub(super) fn notifications(self) -> BoxStream<'static, ServerNotification> {
        let of = |changes: Option<Changes>, notification: ServerNotification| {
            let changes = changes.map(|mut changes| {
                changes.mark_unchanged();
                WatchStream::from_changes(changes)
            });
            futures::stream::iter(changes).flatten().map(move |()| notification.clone())
        };
        let tools = of(self.tools, ToolListChangedNotification::default().into());
        let prompts = of(self.prompts, PromptListChangedNotification::default().into());
        let tools_first = |(): &mut ()| futures::stream::PollNext::Left;
        let both = futures::stream::select_with_strategy(tools, prompts, tools_first);
        both.chain(futures::stream::pending()).boxed()
    }
}
