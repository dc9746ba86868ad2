use sqlx::AnyPool;
use toolyard_sql::{Database, OpenError};

use crate::user::User;

const MIGRATIONS: &[&str] =
    &[include_str!("../migrations/1_users.sql"), include_str!("../migrations/2_samples.sql")];

pub(crate) struct Store(pub(crate) AnyPool);

/// The fields to overwrite; `None` keeps what is stored.
pub(crate) struct Changes {
    pub(crate) name: Option<String>,
    pub(crate) email: Option<String>,
    pub(crate) age: Option<i64>,
}

type Row = (String, String, String, Option<i64>);

impl Store {
    pub(crate) async fn open(database: &Database) -> Result<Self, OpenError> {
        database.open("users", MIGRATIONS).await.map(Self)
    }

    pub(crate) async fn get(&self, id: &str) -> sqlx::Result<Option<User>> {
        let query =
            sqlx::query_as("SELECT user_id, name, email, age FROM users WHERE user_id = $1");
        Ok(query.bind(id).fetch_optional(&self.0).await?.map(user))
    }

    /// Returns false, and changes nothing, if the id is taken.
    pub(crate) async fn insert(&self, user: &User) -> sqlx::Result<bool> {
        let query = sqlx::query(
            "INSERT INTO users (user_id, name, email, age) VALUES ($1, $2, $3, $4)
             ON CONFLICT (user_id) DO NOTHING",
        );
        let query = query.bind(&user.user_id).bind(&user.name).bind(&user.email).bind(user.age);
        Ok(query.execute(&self.0).await?.rows_affected() == 1)
    }

    pub(crate) async fn update(&self, id: &str, changes: Changes) -> sqlx::Result<Option<User>> {
        let query = sqlx::query_as(
            "UPDATE users
             SET name = COALESCE($2, name), email = COALESCE($3, email), age = COALESCE($4, age)
             WHERE user_id = $1 RETURNING user_id, name, email, age",
        );
        let query = query.bind(id).bind(changes.name).bind(changes.email).bind(changes.age);
        // Reading every row makes SQLite commit before this returns.
        Ok(query.fetch_all(&self.0).await?.pop().map(user))
    }

    pub(crate) async fn delete(&self, id: &str) -> sqlx::Result<Option<User>> {
        let query = sqlx::query_as(
            "DELETE FROM users WHERE user_id = $1 RETURNING user_id, name, email, age",
        );
        Ok(query.bind(id).fetch_all(&self.0).await?.pop().map(user))
    }

    /// Up to `limit` users whose ids come after `after`.
    pub(crate) async fn list(&self, after: &str, limit: u32) -> sqlx::Result<Vec<User>> {
        let query = sqlx::query_as(
            "SELECT user_id, name, email, age FROM users WHERE user_id > $1 ORDER BY user_id LIMIT $2",
        );
        let rows = query.bind(after).bind(i64::from(limit)).fetch_all(&self.0).await?;
        Ok(rows.into_iter().map(user).collect())
    }

    pub(crate) async fn count(&self) -> sqlx::Result<i64> {
        sqlx::query_scalar("SELECT COUNT(*) FROM users").fetch_one(&self.0).await
    }
}

fn user((user_id, name, email, age): Row) -> User {
    User { user_id, name, email, age }
}
