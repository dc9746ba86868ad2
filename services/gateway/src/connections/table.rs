//! The tables of connections. Every secret is encrypted for its source, its binding and its holder,
//! so a row that is copied opens nowhere else.

use std::{collections::BTreeSet, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sqlx::{
    Any, AnyConnection, Row as _,
    any::{AnyArguments, AnyRow},
    query::Query,
};
use toolyard_sql::{read_error, store_error};
use toolyard_tools::{Effect, ToolError};

use super::{Access, Connections, provider::Provider};
use crate::{
    secrets::new_id,
    store::{millis, now, storable},
};

/// A secret that a person pasted, or the tokens that OAuth gave.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Held {
    pub(super) secret: String,
    pub(super) refresh_token: Option<String>,
    /// A little before the token ends.
    pub(super) renew_at: Option<i64>,
    /// Who gave the tokens. The refresh token goes to nobody else.
    pub(super) provider: Option<Provider>,
}

pub(crate) struct Connection {
    pub(super) version: String,
    /// `None` if no token has been fetched yet, or the gateway's key has changed.
    pub(super) held: Option<Held>,
    pub(super) lease_until: i64,
    pub(super) failure: String,
    pub(crate) is_refused: bool,
    pub(crate) created_at: i64,
}

/// Which credential a holder has, and which list of tools.
pub(crate) struct ListedVersion {
    pub(crate) holder: String,
    pub(crate) version: String,
    /// Empty if the server has not listed any for it yet.
    pub(crate) digest: String,
}

/// A statement about one holder's row. Its own parameters start at `$4`.
macro_rules! of_holder {
    ($access:expr, $holder:expr, $start:literal $(, $more:literal)?) => {
        $access.bound(
            sqlx::query(concat!($start, " WHERE source = $1 AND binding = $2 AND holder = $3 ", $($more)?)),
            $holder,
        )
    };
}

type Statement<'a> = Query<'a, Any, AnyArguments>;

impl Access {
    pub(super) async fn read(&self, holder: &str) -> Result<Option<Connection>, ToolError> {
        let select = of_holder!(
            self,
            holder,
            "SELECT version, sealed, lease_until, failure, is_refused, created_at FROM connections"
        );
        let connection = |row: AnyRow| {
            Ok(Connection {
                version: row.try_get(0)?,
                held: self.open("credential", holder, row.try_get(1)?),
                lease_until: row.try_get(2)?,
                failure: row.try_get(3)?,
                is_refused: row.try_get::<i64, _>(4)? == 1,
                created_at: row.try_get(5)?,
            })
        };
        self.fetch(select).await?.map(connection).transpose().map_err(read_error)
    }

    /// Replaces the holder's connection, and with it the tools that were listed for the old one.
    pub(super) async fn save(&self, holder: &str, held: &Held) -> Result<(), ToolError> {
        let upsert = sqlx::query(
            "INSERT INTO connections (source, binding, holder, version, sealed, created_at) \
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (source, binding, holder) DO UPDATE SET \
             version = $4, sealed = $5, created_at = $6, lease_until = 0, failure = '', \
             is_refused = 0, tools = '', tools_digest = ''",
        );
        let upsert = self.bound(upsert, holder).bind(new_id());
        self.run(upsert.bind(self.seal("credential", holder, held)?).bind(now())).await.map(drop)
    }

    /// Adds a row with no token, so that replicas have something to take a lease on.
    pub(super) async fn reserve(&self, holder: &str) -> Result<(), ToolError> {
        let insert = sqlx::query(
            "INSERT INTO connections (source, binding, holder, version, sealed, created_at) \
             VALUES ($1, $2, $3, $4, '', $5) ON CONFLICT (source, binding, holder) DO NOTHING",
        );
        self.run(self.bound(insert, holder).bind(new_id()).bind(now())).await.map(drop)
    }

    /// False if the holder had no connection.
    pub(crate) async fn disconnect(&self, holder: &str) -> Result<bool, ToolError> {
        self.run(of_holder!(self, holder, "DELETE FROM connections")).await
    }

    pub(super) async fn end(&self, holder: &str, version: &str) -> Result<bool, ToolError> {
        self.run(
            of_holder!(self, holder, "DELETE FROM connections", "AND version = $4").bind(version),
        )
        .await
    }

    /// True for exactly one of those who ask.
    pub(super) async fn lease(
        &self,
        holder: &str,
        version: &str,
        time: Duration,
    ) -> Result<bool, ToolError> {
        let update = of_holder!(
            self,
            holder,
            "UPDATE connections SET lease_until = $5, failure = ''",
            "AND version = $4 AND lease_until <= $6"
        );
        self.run(update.bind(version).bind(now() + millis(time)).bind(now())).await
    }

    pub(super) async fn save_renewed(
        &self,
        holder: &str,
        version: &str,
        held: &Held,
    ) -> Result<bool, ToolError> {
        let update = of_holder!(
            self,
            holder,
            "UPDATE connections SET version = $5, sealed = $6, lease_until = 0, failure = '', is_refused = 0",
            "AND version = $4"
        );
        self.run(update.bind(version).bind(new_id()).bind(self.seal("credential", holder, held)?))
            .await
    }

    pub(super) async fn save_failure(
        &self,
        (holder, version): (&str, &str),
        failure: &str,
        is_refused: bool,
        pause: Duration,
    ) -> Result<bool, ToolError> {
        let update = of_holder!(
            self,
            holder,
            "UPDATE connections SET failure = $5, is_refused = $6, lease_until = $7",
            "AND version = $4"
        );
        let update = update.bind(version).bind(storable(failure)).bind(i64::from(is_refused));
        self.run(update.bind(now() + millis(pause))).await
    }

    pub(super) async fn mark(
        &self,
        holder: &str,
        version: &str,
        is_refused: bool,
    ) -> Result<bool, ToolError> {
        let update =
            of_holder!(self, holder, "UPDATE connections SET is_refused = $5", "AND version = $4");
        self.run(update.bind(version).bind(i64::from(is_refused))).await
    }

    pub(crate) async fn versions(&self) -> Result<Vec<ListedVersion>, ToolError> {
        let select = sqlx::query_as(
            "SELECT holder, version, tools_digest FROM connections WHERE source = $1 AND binding = $2",
        );
        let rows = select.bind(&self.source).bind(&self.binding).fetch_all(&self.connections.pool);
        let rows: Vec<(String, String, String)> = rows.await.map_err(read_error)?;
        Ok(rows
            .into_iter()
            .map(|(holder, version, digest)| ListedVersion { holder, version, digest })
            .collect())
    }

    pub(crate) async fn read_tools<T: DeserializeOwned>(
        &self,
        listed: &ListedVersion,
    ) -> Result<Option<T>, ToolError> {
        let select = of_holder!(
            self,
            &listed.holder,
            "SELECT tools FROM connections",
            "AND tools_digest = $4"
        );
        let row = self.fetch(select.bind(&listed.digest)).await?;
        Ok(row.and_then(|row| self.open("tools", &listed.holder, row.try_get(0).ok()?)))
    }

    /// Does nothing if the credential that the tools were listed for has been replaced.
    pub(crate) async fn save_tools(
        &self,
        listed: &ListedVersion,
        tools: &(impl Serialize + Sync),
    ) -> Result<(), ToolError> {
        let update = of_holder!(
            self,
            &listed.holder,
            "UPDATE connections SET tools = $5, tools_digest = $6",
            "AND version = $4 AND tools_digest <> $6"
        );
        let update =
            update.bind(&listed.version).bind(self.seal("tools", &listed.holder, tools)?);
        self.run(update.bind(&listed.digest)).await.map(drop)
    }

    pub(super) async fn save_note(
        &self,
        holder: &str,
        note: &(impl Serialize + Sync),
        life: Duration,
    ) -> Result<(), ToolError> {
        let upsert = sqlx::query(
            "INSERT INTO connection_notes (source, binding, holder, sealed, expires_at) \
             VALUES ($1, $2, $3, $4, $5) \
             ON CONFLICT (source, binding, holder) DO UPDATE SET sealed = $4, expires_at = $5",
        );
        let upsert = self.bound(upsert, holder).bind(self.seal("note", holder, note)?);
        self.run(upsert.bind(now() + millis(life))).await.map(drop)
    }

    pub(super) async fn read_note<T: DeserializeOwned>(
        &self,
        holder: &str,
    ) -> Result<Option<T>, ToolError> {
        let select =
            of_holder!(self, holder, "SELECT sealed FROM connection_notes", "AND expires_at > $4");
        let row = self.fetch(select.bind(now())).await?;
        Ok(row.and_then(|row| self.open("note", holder, row.try_get(0).ok()?)))
    }

    /// True for exactly one of those who ask.
    pub(super) async fn spend_note(&self, holder: &str) -> Result<bool, ToolError> {
        self.run(of_holder!(self, holder, "DELETE FROM connection_notes")).await
    }

    fn bound<'a>(&self, statement: Statement<'a>, holder: &str) -> Statement<'a> {
        statement.bind(&self.source).bind(&self.binding).bind(storable(holder))
    }

    async fn fetch(&self, statement: Statement<'_>) -> Result<Option<AnyRow>, ToolError> {
        statement.fetch_optional(&self.connections.pool).await.map_err(read_error)
    }

    /// Whether it changed a row. Its failure says nothing of the call that it was made for.
    async fn run(&self, statement: Statement<'_>) -> Result<bool, ToolError> {
        let done = statement.execute(&self.connections.pool).await;
        Ok(done.map_err(|error| store_error(error).with_effect(Effect::None))?.rows_affected() > 0)
    }

    fn seal(&self, what: &str, holder: &str, value: &impl Serialize) -> Result<String, ToolError> {
        Ok(STANDARD.encode(self.connections.vault.encrypt(&self.purpose(what, holder), value)?))
    }

    fn open<T: DeserializeOwned>(&self, what: &str, holder: &str, sealed: String) -> Option<T> {
        self.connections.vault.decrypt(&self.purpose(what, holder), STANDARD.decode(sealed).ok()?)
    }

    fn purpose(&self, what: &str, holder: &str) -> String {
        format!("connection {what}\n{}\n{}\n{holder}", self.source, self.binding)
    }
}

impl Connections {
    /// Deletes what was connected to a source under other terms than those of `access`.
    pub(crate) async fn forget_outdated(
        &self,
        source: &str,
        access: Option<&Access>,
    ) -> sqlx::Result<()> {
        for statement in [
            "DELETE FROM connections WHERE source = $1 AND binding <> $2",
            "DELETE FROM connection_notes WHERE source = $1 AND binding <> $2",
        ] {
            let binding = access.map_or("", |access| &access.binding);
            sqlx::query(statement).bind(source).bind(binding).execute(&self.pool).await?;
        }
        Ok(())
    }

    /// The sources that have connections and are not in the store, so were in a config file.
    pub(crate) async fn unstored_sources(&self) -> sqlx::Result<BTreeSet<String>> {
        let select = sqlx::query_scalar(
            "SELECT source FROM connections UNION SELECT source FROM connection_notes \
             EXCEPT SELECT name FROM entries WHERE kind = 'source'",
        );
        Ok(select.fetch_all(&self.pool).await?.into_iter().collect())
    }
}

pub(crate) async fn forget_source(store: &mut AnyConnection, source: &str) -> sqlx::Result<()> {
    for statement in [
        "DELETE FROM connections WHERE source = $1",
        "DELETE FROM connection_notes WHERE source = $1",
    ] {
        sqlx::query(statement).bind(source).execute(&mut *store).await?;
    }
    Ok(())
}

pub(crate) async fn forget_holder(store: &mut AnyConnection, holder: &str) -> sqlx::Result<()> {
    for statement in [
        "DELETE FROM connections WHERE holder = $1",
        "DELETE FROM connection_notes WHERE holder = $1",
    ] {
        sqlx::query(statement).bind(holder).execute(&mut *store).await?;
    }
    Ok(())
}
