//! People: the accounts that keys, sessions and clients belong to.

mod issuer;
mod person;

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use sqlx::{AnyConnection, AnyPool};
use toolyard_sql::{read_error, store_error};
use toolyard_tools::{Scope, ToolError, paging::PageSize};
use utoipa::ToSchema;

use self::person::LONGEST_ID;
pub(crate) use self::{
    issuer::IssuerRules,
    person::{Person, PersonDefinition, PersonView},
};
use crate::{
    catalogue::no_such,
    connections,
    definitions::slug,
    secrets,
    store::{self, storable},
};

const REMOVED: &str = "The person was removed from Toolyard.";

#[derive(Clone)]
pub(crate) struct People {
    pub(crate) pool: AnyPool,
    pub(crate) rules: Arc<IssuerRules>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct PeoplePage {
    /// In the order of their ids.
    people: Vec<PersonView>,
    total: i64,
    next_cursor: Option<String>,
}

/// The owner, the record, the issuer's groups, whether a setting let them in, and when.
type Row = (String, String, String, i64, i64);

macro_rules! select {
    ($rest:literal) => {
        sqlx::query_as(concat!(
            "SELECT owner, record, issuer_groups, came_by_setting, created_at FROM people ",
            $rest
        ))
    };
}

impl People {
    pub(crate) async fn create(&self, definition: PersonDefinition) -> Result<Person, ToolError> {
        let mut transaction = self.pool.begin().await.map_err(store_error)?;
        let owner = insert(&mut transaction, definition, false).await?;
        transaction.commit().await.map_err(store_error)?;
        self.owning(&owner).await
    }

    /// `None` once anyone else has been let in, as the link for this is in the log.
    pub(crate) async fn create_first_admin(&self) -> Result<Option<Person>, ToolError> {
        let anyone = sqlx::query("SELECT 1 FROM people LIMIT 1").fetch_optional(&self.pool).await;
        if anyone.map_err(read_error)?.is_some() {
            return Ok(None);
        }
        let admin = PersonDefinition::named("Admin", &[Scope::Admin]);
        self.create(PersonDefinition { id: Some("admin".to_owned()), ..admin }).await.map(Some)
    }

    pub(crate) async fn read(&self, id: &str) -> Result<Person, ToolError> {
        let row = select!("WHERE id = $1").bind(storable(id)).fetch_optional(&self.pool).await;
        self.person(row.map_err(read_error)?.ok_or_else(|| no_such("person", id))?)
    }

    /// The person behind a credential. Fails as `Denied` if they were removed.
    pub(crate) async fn owning(&self, owner: &str) -> Result<Person, ToolError> {
        let row = select!("WHERE owner = $1 AND id IS NOT NULL").bind(storable(owner));
        let row = row.fetch_optional(&self.pool).await.map_err(read_error)?;
        self.person(row.ok_or_else(|| ToolError::denied(REMOVED))?)
    }

    pub(crate) async fn list(&self, cursor: &str, limit: u16) -> Result<PeoplePage, ToolError> {
        let size = PageSize::new(limit);
        let rows = select!("WHERE id > $1 ORDER BY id LIMIT $2").bind(storable(cursor));
        let rows = rows.bind(i64::from(size.to_fetch())).fetch_all(&self.pool).await;
        let people = rows.map_err(read_error)?.into_iter().map(|row| self.person(row));
        let (people, next_cursor) =
            size.cut(people.collect::<Result<_, _>>()?, |last: &Person| last.id().to_owned());
        let total = sqlx::query_scalar("SELECT COUNT(id) FROM people").fetch_one(&self.pool).await;
        let people = people.iter().map(Person::view).collect();
        Ok(PeoplePage { people, total: total.map_err(read_error)?, next_cursor })
    }

    pub(crate) async fn update(
        &self,
        person: &Person,
        mut definition: PersonDefinition,
    ) -> Result<Person, ToolError> {
        person.leave_out_issuers(&mut definition);
        let definition = definition.checked()?;
        let update = sqlx::query(
            "UPDATE people SET record = $1, email = NULLIF($2, '') \
             WHERE owner = $3 AND id IS NOT NULL",
        );
        let update = update.bind(json!(definition).to_string());
        let update = update.bind(definition.email.unwrap_or_default()).bind(&person.owner);
        update.execute(&self.pool).await.map_err(explain_clash)?;
        self.owning(&person.owner).await
    }

    /// Every credential is checked against its person, so the first statement alone ends them all.
    pub(crate) async fn remove(&self, person: &Person) -> Result<(), ToolError> {
        let removing = async {
            let mut transaction = self.pool.begin().await?;
            let email = person.definition.email.as_deref().map(secrets::hash).unwrap_or_default();
            let erase = "UPDATE people SET id = NULL, email = NULL, record = $2, issuer_groups = '' WHERE owner = $1";
            sqlx::query(erase).bind(&person.owner).bind(email).execute(&mut *transaction).await?;
            shut_out(&mut transaction, &person.owner).await?;
            connections::forget_holder(&mut transaction, &person.owner).await?;
            transaction.commit().await
        };
        removing.await.map_err(store_error)
    }

    /// Whether nobody has ever been given a way in, but by the deployment's secret.
    pub(crate) async fn is_first_start(&self) -> sqlx::Result<bool> {
        let any = sqlx::query("SELECT 1 FROM people UNION ALL SELECT 1 FROM keys LIMIT 1");
        Ok(!self.rules.has_issuer() && any.fetch_optional(&self.pool).await?.is_none())
    }

    /// The callers whose conversations are this owner's now.
    pub(crate) async fn aliases(&self, owner: &str) -> Result<Vec<String>, ToolError> {
        let aliases = sqlx::query_scalar("SELECT caller FROM aliases WHERE owner = $1").bind(owner);
        aliases.fetch_all(&self.pool).await.map_err(read_error)
    }

    fn person(&self, row: Row) -> Result<Person, ToolError> {
        let (owner, record, issuer_groups, came_by_setting, created_at) = row;
        let issuer_groups: Vec<String> = store::parse(&issuer_groups)?;
        Ok(Person {
            owner,
            definition: store::parse(&record)?,
            is_issuers_admin: self.rules.makes_admin(&issuer_groups),
            issuer_groups,
            came_by_setting: came_by_setting == 1,
            created_at,
        })
    }
}

/// Ends all of a person's credentials, and rejects their waiting calls.
async fn shut_out(connection: &mut AnyConnection, owner: &str) -> sqlx::Result<()> {
    for statement in [
        "DELETE FROM grants WHERE owner = $1",
        "UPDATE approvals SET status = 'rejected' WHERE owner = $1 AND status = 'pending'",
    ] {
        sqlx::query(statement).bind(owner).execute(&mut *connection).await?;
    }
    let revoke = "UPDATE keys SET revoked_at = COALESCE(revoked_at, $2) WHERE owner = $1";
    sqlx::query(revoke).bind(owner).bind(store::now()).execute(connection).await.map(drop)
}

/// Gives `owner` what a key or a subject has owned so far; the backend does so for conversations.
/// False if it is another living person's.
pub(crate) async fn add_alias(
    connection: &mut AnyConnection,
    (caller, issuer): (&str, &str),
    owner: &str,
) -> sqlx::Result<bool> {
    let add = sqlx::query(
        "INSERT INTO aliases (caller, issuer, owner) VALUES ($1, $2, $3) \
         ON CONFLICT (caller, issuer) DO UPDATE SET owner = excluded.owner WHERE aliases.owner = $3 \
         OR EXISTS (SELECT 1 FROM people WHERE people.owner = aliases.owner AND id IS NULL)",
    );
    if add.bind(caller).bind(issuer).bind(owner).execute(&mut *connection).await?.rows_affected()
        == 0
    {
        return Ok(false);
    }
    let hand_over = sqlx::query("UPDATE approvals SET owner = $1 WHERE owner = $2");
    hand_over.bind(owner).bind(caller).execute(connection).await.map(|_| true)
}

/// Returns the new person's `owner`.
async fn insert(
    connection: &mut AnyConnection,
    definition: PersonDefinition,
    came_by_setting: bool,
) -> Result<String, ToolError> {
    let definition = definition.checked()?;
    let named = slug(&definition.name);
    let named = &named[..named.floor_char_boundary(LONGEST_ID / 2)];
    let ids = match &definition.id {
        Some(id) => vec![id.clone()],
        None if named.is_empty() => vec![secrets::new_id()],
        None => vec![named.to_owned(), format!("{named}-{:.4}", secrets::new_id())],
    };
    for id in &ids {
        let insert = sqlx::query_scalar(
            "INSERT INTO people (owner, id, email, record, issuer_groups, came_by_setting, created_at) \
             VALUES (CASE WHEN EXISTS (SELECT 1 FROM people WHERE owner = $1) THEN $2 ELSE $1 END, \
             $3, NULLIF($4, ''), $5, '[]', $6, $7) ON CONFLICT (id) DO NOTHING RETURNING owner",
        )
        .bind(format!("person:{id}"))
        .bind(format!("person:{id}#{}", secrets::new_id()))
        .bind(id)
        .bind(definition.email.clone().unwrap_or_default())
        .bind(json!(definition).to_string())
        .bind(i64::from(came_by_setting))
        .bind(store::now());
        if let Some(owner) = insert.fetch_optional(&mut *connection).await.map_err(explain_clash)? {
            return Ok(owner);
        }
    }
    Err(ToolError::conflict(format!("There is a person with the id {:?} already.", ids[0])))
}

fn explain_clash(error: sqlx::Error) -> ToolError {
    if error.as_database_error().is_some_and(|error| error.is_unique_violation()) {
        return ToolError::conflict("Another person has this email address.");
    }
    store_error(error)
}
