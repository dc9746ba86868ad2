//! The registry's tables: JSON records by kind and name, each with the revision that wrote it.

use std::collections::BTreeMap;

use sqlx::AnyPool;

use crate::{catalogue::Kind, connections};

pub(crate) struct Store(pub(crate) AnyPool);

/// The revision of every entry.
pub(super) type Revisions = BTreeMap<(Kind, String), i64>;

impl Store {
    pub(super) async fn latest_revision(&self) -> sqlx::Result<i64> {
        sqlx::query_scalar("SELECT latest FROM revision").fetch_one(&self.0).await
    }

    pub(super) async fn revisions(&self) -> sqlx::Result<Revisions> {
        let rows: Vec<(String, String, i64)> =
            sqlx::query_as("SELECT kind, name, revision FROM entries").fetch_all(&self.0).await?;
        let known = rows.into_iter().filter_map(|(label, name, revision)| {
            let kind = Kind::ALL.into_iter().find(|kind| kind.label() == label)?;
            Some(((kind, name), revision))
        });
        Ok(known.collect())
    }

    /// An entry's record and revision.
    pub(super) async fn get(&self, kind: Kind, name: &str) -> sqlx::Result<Option<(String, i64)>> {
        sqlx::query_as("SELECT record, revision FROM entries WHERE kind = $1 AND name = $2")
            .bind(kind.label())
            .bind(name)
            .fetch_optional(&self.0)
            .await
    }

    /// Writes `record` over the revision `replaces`, or with `None` as a new entry. Returns false,
    /// and changes nothing, if that is not what the store holds.
    pub(super) async fn put(
        &self,
        kind: Kind,
        name: &str,
        record: &str,
        replaces: Option<i64>,
    ) -> sqlx::Result<bool> {
        let (mut transaction, revision) = self.begin().await?;
        let query = sqlx::query(match replaces {
            None => {
                "INSERT INTO entries (kind, name, revision, record) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (kind, name) DO NOTHING"
            }
            Some(_) => {
                "UPDATE entries SET revision = $3, record = $4
                 WHERE kind = $1 AND name = $2 AND revision = $5"
            }
        });
        let mut query = query.bind(kind.label()).bind(name).bind(revision).bind(record);
        if let Some(replaced) = replaces {
            query = query.bind(replaced);
        }
        let is_written = query.execute(&mut *transaction).await?.rows_affected() == 1;
        toolyard_sql::commit(&self.0, transaction).await?;
        Ok(is_written)
    }

    /// Removes an entry and, with a source, its connections and the records of its tools.
    pub(super) async fn remove(&self, kind: Kind, name: &str) -> sqlx::Result<()> {
        let (mut transaction, _) = self.begin().await?;
        for kind in [kind].into_iter().chain((kind == Kind::Source).then_some(Kind::KnownTools)) {
            sqlx::query("DELETE FROM entries WHERE kind = $1 AND name = $2")
                .bind(kind.label())
                .bind(name)
                .execute(&mut *transaction)
                .await?;
        }
        if kind == Kind::Source {
            connections::forget_source(&mut transaction, name).await?;
            sqlx::query("DELETE FROM entries WHERE kind = $1 AND substr(name, 1, length($2)) = $2")
                .bind(Kind::DeletedTool.label())
                .bind(format!("{name}__"))
                .execute(&mut *transaction)
                .await?;
        }
        transaction.commit().await
    }

    /// Raising the revision first makes writers take turns, so revisions commit in order.
    async fn begin(&self) -> sqlx::Result<(sqlx::Transaction<'static, sqlx::Any>, i64)> {
        let mut transaction = self.0.begin().await?;
        sqlx::query("UPDATE revision SET latest = latest + 1").execute(&mut *transaction).await?;
        let revision =
            sqlx::query_scalar("SELECT latest FROM revision").fetch_one(&mut *transaction).await?;
        Ok((transaction, revision))
    }
}

impl Kind {
    const ALL: [Self; 7] = [
        Self::Source,
        Self::Skill,
        Self::Agent,
        Self::Policy,
        Self::DeletedTool,
        Self::KnownTools,
        Self::Script,
    ];

    fn label(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Skill => "skill",
            Self::Agent => "agent",
            Self::Policy => "policy",
            Self::DeletedTool => "deleted_tool",
            Self::KnownTools => "known_tools",
            Self::Script => "script",
        }
    }
}
