//! Signing a browser in and out, and what else the backend asks about its callers.

use std::time::Duration;

use axum::http::HeaderMap;
use serde_json::json;
use tonic::{Request, Response, Status};
use toolyard_proto::current::{
    CheckKeyRequest, CheckKeyResponse, Profile, RecogniseRequest, RecordRefusalsRequest,
    RecordRefusalsResponse, SignInRequest, SignInResponse, SignOutRequest, SignOutResponse,
    key_service_server::KeyService, people_service_server::PeopleService, sign_in_request::Proof,
};
use toolyard_runtime::{Identity, KeyCheck, people::PublicAddress};
use toolyard_tools::{Caller, ErrorKind, JsonObject, Scope, ToolError};

use super::{
    callers::Callers,
    grants::{self, Issue, Terms},
    people::Person,
};
use crate::secrets;

const FIRST_INVITATION_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
/// For a ticket that is spent as soon as it is made.
const MOMENT: Duration = Duration::from_secs(60);

impl Callers {
    /// A link that signs `owner` in once. Its secret is in the fragment, which no server logs.
    pub(crate) async fn invite(
        &self,
        owner: &str,
        page: &str,
        life: Duration,
    ) -> Result<String, ToolError> {
        let offer = self.grants.offer(owner, &Terms::InvitedBrowser, secrets::INVITATION, life);
        Ok(format!("{page}/#/invitation/{}", offer.await?))
    }

    pub(crate) async fn invite_first_admin(&self, address: &PublicAddress) -> anyhow::Result<()> {
        if self.people.is_first_start().await? {
            let page = address.page(&HeaderMap::new());
            let link = self.invite("", &page, FIRST_INVITATION_LIFE).await?;
            tracing::warn!("To sign in as the first admin, open this within a day: {link}");
        }
        Ok(())
    }

    async fn accept(&self, invitation: &str) -> Result<String, ToolError> {
        let useless =
            || ToolError::denied("The invitation has been used, or has expired. Ask for another.");
        let grant = self.grants.of_ticket(secrets::INVITATION, invitation).await?;
        let grant = grant.ok_or_else(useless)?;
        let session = self.grants.spend(&grant, invitation, self.session()).await?;
        let session = session.ok_or_else(useless)?.token;
        if grant.owner.is_empty() {
            self.grants.revoke(&grant.id).await?;
            let admin = self.people.create_first_admin().await?.ok_or_else(useless)?;
            return self.begin(&admin, grant.terms).await;
        }
        self.record_sign_in(&self.people.owning(&grant.owner).await?, &grant.id);
        Ok(session)
    }

    async fn arrive(&self, profile: &Profile) -> Result<String, ToolError> {
        match self.people.arrive(profile).await {
            Ok(person) => self.begin(&person, Terms::Browser).await,
            Err(refusal) => {
                let name = profile.email.as_ref().unwrap_or(&profile.name);
                let subject = Caller::new(format!("oidc:{}", profile.subject), name, Vec::new());
                let groups = JsonObject::from_iter([("groups".to_owned(), json!(profile.groups))]);
                self.audit
                    .begin_for("sign in", Some(&subject))
                    .with_arguments(&groups)
                    .end(Err(refusal))
            }
        }
    }

    async fn begin(&self, person: &Person, terms: Terms) -> Result<String, ToolError> {
        let ticket = self.grants.offer(&person.owner, &terms, secrets::INVITATION, MOMENT).await?;
        let gone = || ToolError::denied("The person was removed meanwhile.");
        let grant = self.grants.of_ticket(secrets::INVITATION, &ticket).await?.ok_or_else(gone)?;
        let issued = self.grants.spend(&grant, &ticket, self.session()).await?.ok_or_else(gone)?;
        self.record_sign_in(person, &grant.id);
        Ok(issued.token)
    }

    fn session(&self) -> Issue<'static> {
        let life = self.sign_in_life;
        Issue { prefix: secrets::SESSION, scopes: Scope::ALL, token_life: life, grant_life: life }
    }

    fn record_sign_in(&self, person: &Person, grant_id: &str) {
        let session = Caller::new(format!("{}{grant_id}", grants::CALLER_PREFIX), "", Vec::new());
        let _ = self.audit.begin_for("sign in", Some(&person.take(session))).end(Ok(()));
    }

    async fn describe(&self, caller: Result<Caller, ToolError>) -> Reply<CheckKeyResponse> {
        let caller = caller.map_err(status)?;
        let former_owners = match caller.person() {
            Some(_) => self.people.aliases(&caller.id).await.map_err(status)?,
            None => Vec::new(),
        };
        Ok(CheckKeyResponse { caller_json: json!(caller).to_string().into(), former_owners }.into())
    }
}

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl KeyService for Callers {
    async fn check_key(&self, request: Request<CheckKeyRequest>) -> Reply<CheckKeyResponse> {
        self.describe(KeyCheck::check_key(self, &request.get_ref().key).await).await
    }
}

#[tonic::async_trait]
impl PeopleService for Callers {
    async fn recognise(&self, request: Request<RecogniseRequest>) -> Reply<CheckKeyResponse> {
        let subject = serde_json::from_slice(&request.get_ref().caller_json);
        let subject =
            subject.map_err(|_| Status::invalid_argument("caller_json is not a caller"))?;
        self.describe(self.again(&subject, false).await).await
    }

    async fn sign_in(&self, request: Request<SignInRequest>) -> Reply<SignInResponse> {
        let session = match &request.get_ref().proof {
            Some(Proof::Invitation(invitation)) => self.accept(invitation).await,
            Some(Proof::Profile(profile)) => self.arrive(profile).await,
            None => return Err(Status::invalid_argument("there is no proof")),
        };
        Ok(SignInResponse { session: session.map_err(status)? }.into())
    }

    async fn sign_out(&self, request: Request<SignOutRequest>) -> Reply<SignOutResponse> {
        let by = Identity::of(request.extensions());
        if let Some(id) =
            by.caller().and_then(|it| it.credential().strip_prefix(grants::CALLER_PREFIX))
        {
            self.audit.begin("sign out", &by).end(self.grants.revoke(id).await).map_err(status)?;
        }
        Ok(SignOutResponse {}.into())
    }

    async fn record_refusals(
        &self,
        request: Request<RecordRefusalsRequest>,
    ) -> Reply<RecordRefusalsResponse> {
        let RecordRefusalsRequest { service, refusals } = request.into_inner();
        self.audit.sum_refusals(&service, refusals);
        Ok(RecordRefusalsResponse {}.into())
    }
}

fn status(error: ToolError) -> Status {
    match error.kind {
        ErrorKind::Denied | ErrorKind::Conflict | ErrorKind::InvalidArguments => {
            Status::permission_denied(error.message)
        }
        _ => Status::unavailable(error.message),
    }
}
