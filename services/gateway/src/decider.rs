//! Approving or rejecting a call that is held. An approved call runs at most once.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tonic::Response;
use toolyard_proto::current::{
    ApprovalStatus, DecideRequest, DecideResponse, ReadApprovalRequest,
    approval_service_server::ApprovalService,
};
use toolyard_runtime::{Identity, grpc::encode_error};
use toolyard_tools::{CallContext, Effect, ErrorKind, Scope, ToolError};
use tracing::Instrument;

use crate::{
    approvals::{Approval, Form, Status, Trail},
    checkpoint::{Checkpoint, Grant, Request},
    knowledge::uploads::Uploads,
};

/// This long after its replica has died, a running call's outcome counts as unknown.
const LEASE: Duration = Duration::from_secs(6);
const UPLOAD_TIME: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub(crate) struct Decider {
    pub(crate) checkpoint: Arc<Checkpoint>,
    pub(crate) uploads: Uploads,
    pub(crate) call_time: Duration,
}

impl Decider {
    /// Whoever can read an approval may reject it, so that its caller can always withdraw it.
    pub(crate) async fn decide(
        &self,
        id: &str,
        approve: bool,
        by: Identity,
    ) -> Result<Approval, ToolError> {
        if approve {
            by.require(Scope::Approve)?;
        }
        let (approval, decider) = (self.checkpoint.approvals.read(id, &by).await?, self.clone());
        // A client that hangs up must not leave a claimed call half done.
        let deciding = async move { decider.settle(approval, approve, &by).await };
        tokio::spawn(deciding.in_current_span()).await.map_err(ToolError::internal)?
    }

    async fn settle(
        &self,
        approval: Approval,
        approve: bool,
        by: &Identity,
    ) -> Result<Approval, ToolError> {
        let Checkpoint { approvals, audit, .. } = &*self.checkpoint;
        let time = if approval.held.form() == Form::Upload { UPLOAD_TIME } else { self.call_time };
        let context = approval.held.context(time);
        let entry = audit.begin(if approve { "approve" } else { "reject" }, by);
        let entry = entry.of_tool(&approval.held.name, &context).of_approval(&approval.id);
        let claimed = self.claim(&approval, approve, by, &context).await;
        entry.end(claimed.map_err(|refusal| refusal.with_effect(Effect::None)))?;
        if !approve {
            return Ok(approval.decided(by, Status::Rejected));
        }
        let renewing = async {
            loop {
                tokio::time::sleep(LEASE / 4).await;
                // A lease that lapses shows the call as unknown only until it has ended.
                let _ = approvals.renew(&approval.id, LEASE).await;
            }
        };
        let outcome = tokio::select! {
            outcome = context.bound(self.run(&approval, &context)) => outcome,
            never = renewing => never,
        };
        let mut trail = match approval.held.is_script {
            true => approvals.trail(&approval.id).await.unwrap_or_default(),
            false => Trail::default(),
        };
        let outcome = outcome.or_else(|error| {
            trail.next = error.approval.as_deref().cloned();
            trail.next.as_ref().map(|next| json!({"pending_approval": next})).ok_or(error)
        });
        let status = match outcome.as_ref().map_err(|error| error.effect) {
            Ok(_) | Err(Effect::Done) => Status::Succeeded,
            Err(Effect::None | Effect::Partial) => Status::Failed,
            Err(_) => Status::Unknown,
        };
        let outcome = outcome.map_err(|error| error.message);
        // The approver still learns the outcome. The store will call it unknown.
        if trail.next.is_none() || approvals.note(&approval.id, &trail).await.is_ok() {
            let _ = approvals.finish(&approval.id, status, &outcome).await;
        }
        Ok(approval.decided(by, status).ended(Some(outcome), trail))
    }

    /// Of all who decide a call, one succeeds. One that would be refused now stays pending.
    async fn claim(
        &self,
        approval: &Approval,
        approve: bool,
        by: &Identity,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        let approvals = &self.checkpoint.approvals;
        let (held, is_pending) = (&approval.held, approval.status == Status::Pending);
        for held in [held].into_iter().chain(held.steps()).filter(|_| approve && is_pending) {
            let grant = Grant { id: &approval.id, held: Some(held) };
            let request = Request { tool: &held.name, form: held.form(), approval: Some(grant) };
            self.checkpoint.judge(request, context).await?;
            // Of a person's credentials, none may have a call run that it could not make.
            if by.caller().is_some_and(|it| it.person().is_some() && !it.has(Scope::Admin)) {
                self.checkpoint.judge(request, &by.context(context.time_left())).await?;
            }
        }
        let status = if approve { Status::Running } else { Status::Rejected };
        if is_pending && approvals.claim(&approval.id, status, by, LEASE).await? {
            return Ok(());
        }
        Err(ToolError::conflict(match approvals.read(&approval.id, by).await?.status {
            Status::Expired if let Some(made) = approval.writes_made() => {
                format!("The approval has expired, so the script will not go on. {made}")
            }
            Status::Expired => "The approval has expired, so the call did not run and will not. \
                                Make the call again."
                .to_owned(),
            status => format!("The call is no longer pending: its status is {}.", status.label()),
        }))
    }

    async fn run(&self, approval: &Approval, context: &CallContext) -> Result<Value, ToolError> {
        let arguments = approval.arguments.clone().unwrap_or_default();
        if approval.held.form() == Form::Upload {
            return self.uploads.store_approved(approval, arguments, context).await;
        }
        let running = self.checkpoint.run(Request::approved(approval), arguments, context);
        Ok(running.await?.into_json())
    }
}

#[tonic::async_trait]
impl ApprovalService for Decider {
    async fn decide(
        &self,
        request: tonic::Request<DecideRequest>,
    ) -> Result<Response<DecideResponse>, tonic::Status> {
        let by = Identity::of(request.extensions());
        let DecideRequest { id, approve } = request.into_inner();
        let read = async || self.checkpoint.approvals.read(&id, &by).await.map_err(unread);
        let (mut approval, mut refusal) = (read().await?, None);
        if approval.status == Status::Pending {
            match Decider::decide(self, &id, approve, by.clone()).await {
                Ok(decided) => approval = decided,
                Err(error) => (approval, refusal) = (read().await?, Some(error)),
            }
        }
        Ok(Response::new(report(approval, refusal)))
    }

    async fn read(
        &self,
        request: tonic::Request<ReadApprovalRequest>,
    ) -> Result<Response<DecideResponse>, tonic::Status> {
        let by = Identity::of(request.extensions());
        let approval = self.checkpoint.approvals.read(&request.get_ref().id, &by).await;
        Ok(Response::new(report(approval.map_err(unread)?, None)))
    }
}

fn unread(error: ToolError) -> tonic::Status {
    match error.kind {
        ErrorKind::NotFound => tonic::Status::not_found(error.message),
        _ => tonic::Status::unavailable(error.message),
    }
}

fn report(approval: Approval, refusal: Option<ToolError>) -> DecideResponse {
    let status = match approval.status {
        Status::Pending => ApprovalStatus::Pending,
        Status::Running => ApprovalStatus::Running,
        Status::Succeeded => ApprovalStatus::Succeeded,
        Status::Failed => ApprovalStatus::Failed,
        Status::Rejected => ApprovalStatus::Rejected,
        Status::Expired => ApprovalStatus::Expired,
        Status::Unknown => ApprovalStatus::Unknown,
    };
    let error = refusal.filter(|_| approval.status == Status::Pending).or(approval.error);
    let error = error.or(approval.next_approval.map(ToolError::needs_approval));
    DecideResponse {
        status: status.into(),
        result_json: approval.result.map(|result| result.to_string().into()),
        error: error.map(encode_error),
    }
}
