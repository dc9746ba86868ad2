//! The five routes that APIs, servers, skills, agents and policies each have, and their description.

use axum::{
    extract::{FromRequest, Request, State},
    http::StatusCode,
    routing::get,
};
use futures::future::join_all;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use toolyard_runtime::http::{Json, Problem};
use toolyard_tools::{JsonObject, ToolError};
use utoipa::{
    IntoParams, ToSchema,
    openapi::{
        ArrayBuilder, Content, HttpMethod, ObjectBuilder, Paths, Ref, RefOr, Required,
        ResponseBuilder, Schema, Type,
        path::{OperationBuilder, ParameterBuilder, ParameterIn},
        request_body::RequestBodyBuilder,
    },
};
use utoipa_axum::router::OpenApiRouter;

use super::{Admin, InQuery, NameInPath, PageQuery};
use crate::{
    catalogue::{Kind, Snapshot, no_such},
    definitions,
    registry::Write,
};

/// How one kind of entry is shown, and all else that is particular to it.
pub(super) trait Entry: Serialize + ToSchema + Send + Sized + 'static {
    const NOUN: &str;
    /// Names the route and the list.
    const PLURAL: &str;
    /// The field that the path names.
    const KEY: &str = "name";
    /// Fields that are shown but never given. An update ignores them, so that what was read can be
    /// sent back.
    const DERIVED: &[&str];
    const KIND: Kind;
    type Definition: DeserializeOwned + ToSchema + Send;

    fn keys(snapshot: &Snapshot) -> Vec<&str>;

    fn show(snapshot: &Snapshot, key: &str) -> impl Future<Output = Option<Self>> + Send;

    /// Returns the entry's key.
    fn put(
        admin: &Admin,
        definition: Self::Definition,
        write: Write,
    ) -> impl Future<Output = Result<String, ToolError>> + Send;

    fn read_fields(
        _: &Admin,
        request: Request,
    ) -> impl Future<Output = Result<JsonObject, Problem>> + Send {
        async { Ok(Json::from_request(request, &()).await?.0) }
    }
}

pub(super) fn routes_of<E: Entry>() -> OpenApiRouter<Admin> {
    let (all, one) = (format!("/{}", E::PLURAL), format!("/{}/{{{}}}", E::PLURAL, E::KEY));
    let mut schemas = vec![named::<E>(), named::<E::Definition>()];
    E::schemas(&mut schemas);
    let (mut of_all, mut of_one) = (Paths::new(), Paths::new());
    describe::<E>(|method, names_one, operation| match names_one {
        true => of_one.add_path_operation(&one, vec![method], operation),
        false => of_all.add_path_operation(&all, vec![method], operation),
    });
    OpenApiRouter::new().routes((schemas, of_all, get(list::<E>).post(create::<E>))).routes((
        Vec::new(),
        of_one,
        get(read::<E>).put(replace::<E>).delete(remove::<E>),
    ))
}

pub(super) async fn show<E: Entry>(admin: &Admin, key: &str) -> Result<E, ToolError> {
    let snapshot = admin.registry.current().await?;
    E::show(&snapshot, key).await.ok_or_else(|| no_such(E::NOUN, key))
}

/// Fails unless there is an entry of this very kind: APIs and servers share their names.
pub(super) async fn require<E: Entry>(admin: &Admin, key: &str) -> Result<(), ToolError> {
    let snapshot = admin.registry.current().await?;
    E::keys(&snapshot).contains(&key).then_some(()).ok_or_else(|| no_such(E::NOUN, key))
}

async fn list<E: Entry>(
    State(admin): State<Admin>,
    query: InQuery<PageQuery>,
) -> Result<Json<Value>, Problem> {
    let snapshot = admin.registry.current().await?;
    let page = query?.paging().take(&E::keys(&snapshot), |key| key.to_string())?;
    let entries = join_all(page.items.iter().map(|key| E::show(&snapshot, key))).await;
    Ok(Json(json!({E::PLURAL: entries, "total": page.total, "next_cursor": page.next_cursor})))
}

async fn create<E: Entry>(
    State(admin): State<Admin>,
    request: Request,
) -> Result<(StatusCode, Json<E>), Problem> {
    let definition = read_definition::<E>(E::read_fields(&admin, request).await?)?;
    let key = E::put(&admin, definition, Write::Create).await?;
    Ok((StatusCode::CREATED, Json(show(&admin, &key).await?)))
}

async fn read<E: Entry>(State(admin): State<Admin>, key: NameInPath) -> Result<Json<E>, Problem> {
    Ok(Json(show(&admin, &key?).await?))
}

async fn replace<E: Entry>(
    State(admin): State<Admin>,
    key: NameInPath,
    request: Request,
) -> Result<Json<E>, Problem> {
    let (key, mut fields) = (key?.0, E::read_fields(&admin, request).await?);
    require::<E>(&admin, &key).await?;
    fields.retain(|field, _| !E::DERIVED.contains(&field.as_str()));
    if *fields.entry(E::KEY).or_insert_with(|| key.clone().into()) != key {
        let problem = format!("`{}` must be the one in the path, as it cannot change.", E::KEY);
        return Err(Problem::bad_request(problem));
    }
    E::put(&admin, read_definition::<E>(fields)?, Write::Replace).await?;
    Ok(Json(show(&admin, &key).await?))
}

async fn remove<E: Entry>(
    State(admin): State<Admin>,
    key: NameInPath,
) -> Result<StatusCode, Problem> {
    let key = key?.0;
    require::<E>(&admin, &key).await?;
    admin.registry.remove(E::KIND, &key).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn read_definition<E: Entry>(fields: JsonObject) -> Result<E::Definition, Problem> {
    definitions::read(fields)
        .map_err(|problem| Problem::bad_request(format!("Invalid {}: {problem}.", E::NOUN)))
}

/// Gives `add` each route's method, whether its path names one entry, and its description.
fn describe<E: Entry>(mut add: impl FnMut(HttpMethod, bool, OperationBuilder)) {
    let content = |schema: RefOr<Schema>| Content::new(Some(schema));
    let reference = |name| RefOr::Ref(Ref::from_schema_name(name));
    let reply = |description: &str| ResponseBuilder::new().description(description);
    let operation = |verb: &str, noun: &str| {
        let problem = content(reference(Problem::name()));
        OperationBuilder::new()
            .tag(E::PLURAL)
            .operation_id(Some(format!("{verb}_{noun}").to_lowercase()))
            .summary(Some(format!("{verb} {noun}")))
            .response("default", reply("It failed").content("application/problem+json", problem))
    };
    let text = || ObjectBuilder::new().schema_type(Type::String);
    let key = ParameterBuilder::new().name(E::KEY).parameter_in(ParameterIn::Path);
    let key = key.required(Required::True).schema(Some(text())).build();
    let of_one = |verb| operation(verb, E::NOUN).parameter(key.clone());
    let body = RequestBodyBuilder::new().required(Some(Required::True));
    let body = body.content("application/json", content(reference(E::Definition::name()))).build();
    let entry = || reply("The entry").content("application/json", content(reference(E::name())));
    let page = ObjectBuilder::new()
        .property(E::PLURAL, ArrayBuilder::new().items(reference(E::name())))
        .property("total", ObjectBuilder::new().schema_type(Type::Integer))
        .property("next_cursor", <Option<String> as utoipa::PartialSchema>::schema());
    let page = reply("A page").content("application/json", content(page.into()));

    let list = operation("List", E::PLURAL).parameters(Some(PageQuery::into_params(|| None)));
    add(HttpMethod::Get, false, list.response("200", page));
    let create = operation("Add", E::NOUN).request_body(Some(body.clone()));
    add(HttpMethod::Post, false, create.response("201", entry()));
    add(HttpMethod::Get, true, of_one("Read").response("200", entry()));
    add(HttpMethod::Put, true, of_one("Replace").request_body(Some(body)).response("200", entry()));
    add(HttpMethod::Delete, true, of_one("Remove").response("204", reply("It is gone")));
}

fn named<T: ToSchema>() -> (String, RefOr<Schema>) {
    (T::name().into_owned(), T::schema())
}
