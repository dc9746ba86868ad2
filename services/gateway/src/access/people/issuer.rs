//! People who come from the OpenID Connect issuer: who is let in, and who they are.

use serde_json::json;
use toolyard_proto::current::Profile;
use toolyard_runtime::{Settings, people::OidcConfig};
use toolyard_sql::{read_error, store_error};
use toolyard_tools::{Scope, ToolError};

use super::{
    People, Person, PersonDefinition, REMOVED, add_alias, insert, person::USUAL_SCOPES, shut_out,
};
use crate::{secrets::hash, store::storable};

const LONGEST_NAME: usize = 128;

pub(crate) struct IssuerRules {
    /// Empty if there is none.
    issuer: String,
    groups: Vec<String>,
    admin_groups: Vec<String>,
    domains: Vec<String>,
    /// Of a person whom these rules let in.
    scopes: Vec<Scope>,
}

impl IssuerRules {
    pub(crate) fn read(settings: &Settings) -> Self {
        let list = |name| settings.list::<String>(name).unwrap_or_default();
        let domains = list("TOOLYARD_OIDC_ALLOWED_DOMAINS");
        Self {
            issuer: OidcConfig::read(settings).map(|oidc| oidc.issuer).unwrap_or_default(),
            groups: list("TOOLYARD_OIDC_ALLOWED_GROUPS"),
            admin_groups: list("TOOLYARD_OIDC_ADMIN_GROUPS"),
            domains: domains.iter().map(|it| it.trim_start_matches('@').to_lowercase()).collect(),
            scopes: settings.list("TOOLYARD_OIDC_PERSON_SCOPES").unwrap_or(USUAL_SCOPES.into()),
        }
    }

    pub(super) fn has_issuer(&self) -> bool {
        !self.issuer.is_empty()
    }

    pub(super) fn makes_admin(&self, groups: &[String]) -> bool {
        groups.iter().any(|group| self.admin_groups.contains(group))
    }

    fn require_admitted(&self, Profile { email, groups, .. }: &Profile) -> Result<(), ToolError> {
        let domain =
            email.as_ref().and_then(|email| Some(email.rsplit_once('@')?.1.to_lowercase()));
        let is_admitted = self.makes_admin(groups)
            || groups.iter().any(|group| self.groups.contains(group))
            || domain.is_some_and(|domain| self.domains.contains(&domain));
        is_admitted.then_some(()).ok_or_else(|| {
            ToolError::denied(
                "Your account is not admitted to this Toolyard. An admin can add you, or admit your \
                 group (TOOLYARD_OIDC_ALLOWED_GROUPS) or the domain of your verified email address \
                 (TOOLYARD_OIDC_ALLOWED_DOMAINS).",
            )
        })
    }
}

impl People {
    /// The owner that a subject's caller became, even if that person has been removed since.
    pub(crate) async fn owner_of_subject(&self, caller: &str) -> Result<Option<String>, ToolError> {
        let owner =
            sqlx::query_scalar("SELECT owner FROM aliases WHERE caller = $1 AND issuer = $2");
        let owner = owner.bind(storable(caller)).bind(&self.rules.issuer);
        owner.fetch_optional(&self.pool).await.map_err(read_error)
    }

    /// The person who has just signed in at the issuer, with the groups that it named.
    pub(crate) async fn arrive(&self, profile: &Profile) -> Result<Person, ToolError> {
        let subject = storable(&format!("oidc:{}", profile.subject));
        let owner = match (self.owner_of_subject(&subject).await?, self.awaited(profile).await?) {
            (Some(owner), None) => owner,
            // One who was removed comes back only as a person that an admin has added anew.
            (Some(owner), Some(_)) if self.owning(&owner).await.is_ok() => owner,
            (_, awaited) => self.link(&subject, awaited, profile).await?,
        };
        let person = self.owning(&owner).await?;
        // Their groups stay as they were, or a refusal would lift the policies that deny them.
        if person.came_by_setting
            && let Err(refusal) = self.rules.require_admitted(profile)
        {
            let mut transaction = self.pool.begin().await.map_err(store_error)?;
            shut_out(&mut transaction, &owner).await.map_err(store_error)?;
            return transaction.commit().await.map_err(store_error).and(Err(refusal));
        }
        let update = "UPDATE people SET issuer_groups = $1 WHERE owner = $2 AND id IS NOT NULL";
        let update = sqlx::query(update).bind(json!(profile.groups).to_string()).bind(&owner);
        update.execute(&self.pool).await.map_err(store_error)?;
        self.owning(&owner).await
    }

    pub(crate) async fn signs_in_at_issuer(&self, person: &Person) -> Result<bool, ToolError> {
        let any =
            sqlx::query("SELECT 1 FROM aliases WHERE owner = $1 AND issuer = $2 AND issuer <> ''");
        let any = any.bind(&person.owner).bind(&self.rules.issuer).fetch_optional(&self.pool);
        Ok(any.await.map_err(read_error)?.is_some())
    }

    /// For someone who was removed before they had ever signed in at the issuer.
    async fn require_not_removed(&self, profile: &Profile) -> Result<(), ToolError> {
        let Some(email) = &profile.email else { return Ok(()) };
        let any = sqlx::query("SELECT 1 FROM people WHERE id IS NULL AND record = $1");
        let any = any.bind(hash(&email.trim().to_lowercase())).fetch_optional(&self.pool);
        any.await.map_err(read_error)?.map_or(Ok(()), |_| Err(ToolError::denied(REMOVED)))
    }

    /// A person with the profile's address who has never signed in at this issuer. An address that
    /// passes to a new colleague must not bring the old one's account with it.
    async fn awaited(&self, profile: &Profile) -> Result<Option<String>, ToolError> {
        let owner = sqlx::query_scalar(
            "SELECT owner FROM people WHERE email = $1 AND NOT EXISTS \
             (SELECT 1 FROM aliases WHERE aliases.owner = people.owner AND issuer = $2)",
        );
        let email = storable(&profile.email.as_deref().unwrap_or_default().to_lowercase());
        let owner = owner.bind(email).bind(&self.rules.issuer);
        owner.fetch_optional(&self.pool).await.map_err(read_error)
    }

    async fn link(
        &self,
        subject: &str,
        awaited: Option<String>,
        profile: &Profile,
    ) -> Result<String, ToolError> {
        if awaited.is_none() {
            self.rules.require_admitted(profile)?;
            self.require_not_removed(profile).await?;
        }
        let mut transaction = self.pool.begin().await.map_err(store_error)?;
        let owner = match awaited {
            Some(owner) => owner,
            None => {
                let name = profile.name.replace(char::is_control, " ");
                let name = &name[..name.floor_char_boundary(LONGEST_NAME)];
                let named = PersonDefinition::named(name, &self.rules.scopes);
                let definition = PersonDefinition { email: profile.email.clone(), ..named };
                insert(&mut transaction, definition, true).await?
            }
        };
        let linking = add_alias(&mut transaction, (subject, &self.rules.issuer), &owner);
        if !linking.await.map_err(store_error)? {
            return Err(ToolError::conflict("You were signed in elsewhere meanwhile. Try again."));
        }
        transaction.commit().await.map_err(store_error)?;
        Ok(owner)
    }
}
