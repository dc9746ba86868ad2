use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use futures::{FutureExt, future::BoxFuture};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    ArgumentValidator, CallContext, Effect, JsonObject, Resources, Tool, ToolError, ToolList,
    ToolOutput, ToolSpec, Toolset, fold_name, schema, unknown_tool,
};

/// A toolset of typed Rust functions that share one state `S`.
///
/// The schemas come from the argument and result types, and their fields' doc comments become
/// the descriptions that a model reads.
pub struct LocalTools<S = ()> {
    state: Arc<S>,
    specs: ToolList,
    by_folded_name: HashMap<String, LocalTool<S>>,
    resources: Option<Box<dyn Resources>>,
}

/// The arguments of a tool that takes none.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct NoArguments {}

/// The result of a tool that returns a single value: `{"result": ...}`.
#[derive(Debug, PartialEq, Serialize, JsonSchema)]
pub struct Answer<T> {
    pub result: T,
}

struct LocalTool<S> {
    spec: ToolSpec,
    validator: ArgumentValidator,
    run: Box<dyn Fn(Arc<S>, Value, CallContext) -> Running + Send + Sync>,
}

type Running = BoxFuture<'static, Result<ToolOutput, ToolError>>;

impl Default for LocalTools {
    fn default() -> Self {
        Self::new(Arc::new(()))
    }
}

impl<S: Send + Sync + 'static> LocalTools<S> {
    pub fn new(state: Arc<S>) -> Self {
        Self { state, specs: Arc::new([]), by_folded_name: HashMap::new(), resources: None }
    }

    /// Adds a tool that uses the state or waits for something.
    ///
    /// # Panics
    /// If the set has a tool of that name, or the argument type has no valid schema.
    pub fn with<A, R, F>(
        mut self,
        tool: Tool,
        function: impl Fn(Arc<S>, A, CallContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize + JsonSchema,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        let spec = ToolSpec {
            name: tool.name.to_owned(),
            description: tool.description.to_owned(),
            input_schema: Arc::new(schema::input_schema::<A>()),
            output_schema: Some(Arc::new(schema::output_schema::<R>())),
            annotations: tool.annotations,
        };
        let validator =
            ArgumentValidator::new(&spec.input_schema).expect("a derived schema is valid");
        let run = Box::new(move |state, arguments, context| match parse(tool.name, arguments) {
            Ok(arguments) => function(state, arguments, context)
                .map(|outcome| {
                    ToolOutput::json(outcome?).map_err(|error| error.with_effect(Effect::Done))
                })
                .boxed(),
            Err(error) => std::future::ready(Err(error)).boxed(),
        });
        self.specs = self.specs.iter().cloned().chain([spec.clone()]).collect();
        let earlier =
            self.by_folded_name.insert(fold_name(tool.name), LocalTool { spec, validator, run });
        assert!(earlier.is_none(), "two tools are named {}", tool.name);
        self
    }

    /// Adds a tool that is a quick function of its arguments alone.
    pub fn with_fn<A, R>(self, tool: Tool, function: fn(A) -> Result<R, ToolError>) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + JsonSchema + Send + 'static,
    {
        self.with(tool, move |_, arguments, _| std::future::ready(function(arguments)))
    }

    pub fn specs(&self) -> &ToolList {
        &self.specs
    }

    pub fn with_resources(mut self, resources: impl Resources) -> Self {
        self.resources = Some(Box::new(resources));
        self
    }
}

#[async_trait]
impl<S: Send + Sync + 'static> Toolset for LocalTools<S> {
    async fn list(&self, _: &CallContext) -> Result<ToolList, ToolError> {
        Ok(self.specs.clone())
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let Some(tool) = self.by_folded_name.get(&fold_name(name)) else {
            return Err(unknown_tool(name, self.specs.iter().map(|spec| spec.name.as_str())));
        };
        let arguments = Value::Object(normalise(&tool.spec, arguments)?);
        tool.validator.check(&tool.spec.name, &arguments)?;
        (tool.run)(self.state.clone(), arguments, context.clone()).await
    }

    fn resources(&self) -> Option<&dyn Resources> {
        self.resources.as_deref()
    }
}

/// Checks arguments ahead of a call, and takes all that a [`LocalTools`] would.
///
/// A schema that does not compile is left to its tool.
pub fn check_arguments(spec: &ToolSpec, arguments: &JsonObject) -> Result<(), ToolError> {
    let Ok(validator) = ArgumentValidator::new(&spec.input_schema) else { return Ok(()) };
    let check = |arguments: JsonObject| validator.check(&spec.name, &arguments.into());
    check(arguments.clone()).or_else(|_| check(normalise(spec, arguments.clone())?))
}

/// Reads what clients plainly mean: `maxDays` for `max_days`, `5.0` for `5`, `null` for "none".
fn normalise(spec: &ToolSpec, arguments: JsonObject) -> Result<JsonObject, ToolError> {
    let Some(Value::Object(properties)) = spec.input_schema.get("properties") else {
        return Ok(arguments);
    };
    let mut normal = JsonObject::with_capacity(arguments.len());
    for (given, mut value) in arguments.into_iter().filter(|(_, value)| !value.is_null()) {
        let property = properties.get_key_value(&given).or_else(|| {
            let folded = fold_name(&given);
            properties.iter().find(|(name, _)| fold_name(name) == folded)
        });
        let Some((name, schema)) = property else {
            return Err(unknown_argument(spec, &given, properties));
        };
        if schema["type"] == "integer" {
            value = exact_integer(&value).map_or(value, Value::from);
        }
        if normal.insert(name.clone(), value).is_some() {
            return Err(ToolError::invalid(format!(
                "Invalid arguments for {}: `{name}` is given twice, in different spellings.",
                spec.name
            )));
        }
    }
    Ok(normal)
}

fn unknown_argument(spec: &ToolSpec, given: &str, properties: &JsonObject) -> ToolError {
    let known: Vec<&str> = properties.keys().map(String::as_str).collect();
    let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    ToolError::invalid(format!(
        "Invalid arguments for {}: there is no argument `{given:.64}`. Its arguments are: {known}.",
        spec.name
    ))
}

fn exact_integer(value: &Value) -> Option<i64> {
    const FIRST_INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let number = value.as_f64()?;
    (number.fract() == 0.0 && number.abs() < FIRST_INEXACT).then_some(number as i64)
}

fn parse<A: DeserializeOwned>(tool: &str, arguments: Value) -> Result<A, ToolError> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let (field, problem) = (error.path(), error.inner());
        ToolError::invalid(format!("Invalid arguments for {tool}: `{field}`: {problem}."))
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;
    use crate::ErrorKind;

    #[derive(Deserialize, JsonSchema)]
    struct Repeat {
        /// What to repeat.
        some_text: String,
        max_times: Option<u8>,
    }

    fn tools() -> LocalTools {
        LocalTools::default().with_fn(Tool::read_only("repeat_text", "Repeats."), |a: Repeat| {
            Ok(Answer { result: a.some_text.repeat(a.max_times.unwrap_or(1).into()) })
        })
    }

    async fn call(name: &str, arguments: Value) -> Result<Value, ToolError> {
        let Value::Object(arguments) = arguments else { panic!("not an object") };
        let context = CallContext::new(Duration::from_secs(1));
        tools().call(name, arguments, &context).await.map(ToolOutput::into_json)
    }

    #[test]
    fn the_input_schema_is_plain() {
        assert_eq!(
            json!(tools().specs[0].input_schema),
            json!({
                "type": "object",
                "properties": {
                    "some_text": {"type": "string", "description": "What to repeat."},
                    "max_times": {"type": "integer", "minimum": 0, "maximum": 255},
                },
                "required": ["some_text"],
                "additionalProperties": false,
            })
        );
    }

    #[tokio::test]
    async fn other_spellings_reach_the_tool() {
        let result = call("RepeatText", json!({"someText": "a", "MAX_TIMES": 2.0})).await;
        assert_eq!(result.unwrap(), json!({"result": "aa"}));
        let result = call("repeat_text", json!({"some_text": "a", "max_times": null})).await;
        assert_eq!(result.unwrap(), json!({"result": "a"}));
    }

    #[tokio::test]
    async fn an_error_names_the_wrong_argument() {
        for (arguments, expected) in [
            (json!({}), r#""some_text" is a required property"#),
            (json!({"some_text": 1}), r#"`some_text`: 1 is not of type "string""#),
            (json!({"some_text": "a", "max_times": 1.5}), "`max_times`: 1.5 is not of type"),
            (json!({"some_text": "a", "times": 1}), "no argument `times`"),
            (json!({"some_text": "a", "someText": "b"}), "`some_text` is given twice"),
            (json!({"some_text": "a", "max_times": "é".repeat(9999)}), "`max_times`: the value"),
        ] {
            let error = call("repeat_text", arguments).await.unwrap_err();
            assert_eq!(error.kind, ErrorKind::InvalidArguments);
            assert!(error.message.contains(expected), "{error}");
        }
    }

    #[tokio::test]
    async fn an_unknown_name_gets_the_nearest() {
        let error = call("repeat", json!({})).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::UnknownTool);
        assert!(error.message.ends_with("The nearest names are: repeat_text."), "{error}");
    }
}
