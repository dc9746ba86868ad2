use std::{borrow::Cow, sync::OnceLock};

use jsonschema::{ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;

use crate::{JsonObject, ToolError, references};

const MOST_PROBLEMS: usize = 5;
const LONGEST_PROBLEM: usize = 300;
const MISFIT: &str = "something in the value does not fit the schema";

/// Checks arguments against a tool's input schema, before the tool runs.
#[derive(Debug)]
pub struct ArgumentValidator {
    whole: Validator,
    /// The schema as compact text, if it has references.
    with_references: Option<String>,
    /// Names the argument that fails a reference, and does not look for the cause within it.
    sealed: OnceLock<Option<Validator>>,
}

impl ArgumentValidator {
    /// Fails with the reason if `schema` is not a valid JSON Schema.
    pub fn new(schema: &JsonObject) -> Result<Self, String> {
        let schema = within_range(&Value::Object(schema.clone())).into_owned();
        let whole = jsonschema::validator_for(&schema).map_err(|error| describe(&error))?;
        let with_references = Some(schema.to_string())
            .filter(|text| references::KEYWORDS.iter().any(|keyword| text.contains(keyword)));
        Ok(Self { whole, with_references, sealed: OnceLock::new() })
    }

    /// The error names each wrong field, so that a model can repair its call in one step.
    pub fn check(&self, tool: &str, arguments: &Value) -> Result<(), ToolError> {
        let arguments = &*within_range(arguments);
        if self.whole.is_valid(arguments) {
            return Ok(());
        }
        let errors = self.explainer(arguments).into_iter().flat_map(|it| it.iter_errors(arguments));
        let problems: Vec<String> = errors.take(MOST_PROBLEMS).map(|e| describe(&e)).collect();
        let problems = if problems.is_empty() { MISFIT.to_owned() } else { problems.join("; ") };
        Err(ToolError::invalid(format!("Invalid arguments for {tool}: {problems}.")))
    }

    /// The most exact validator whose errors for these arguments are of bounded size.
    fn explainer(&self, arguments: &Value) -> Option<&Validator> {
        let Some(text) = &self.with_references else { return Some(&self.whole) };
        let mut schema: Value = text.parse().ok()?;
        if references::is_cheap_to_explain(&schema, arguments) {
            return Some(&self.whole);
        }
        let sealed = self.sealed.get_or_init(|| {
            references::seal(&mut schema);
            jsonschema::validator_for(&schema).ok()
        });
        sealed.as_ref()
    }
}

/// The validator reads every number as an `f64`, so one beyond that range is judged as the nearest.
fn within_range(value: &Value) -> Cow<'_, Value> {
    fn is_beyond(value: &Value) -> bool {
        match value {
            Value::Number(number) => number.as_f64().is_none(),
            _ => references::children(value).any(is_beyond),
        }
    }
    if !is_beyond(value) {
        return Cow::Borrowed(value);
    }
    let nearest = |inner| within_range(inner).into_owned();
    Cow::Owned(match value {
        Value::Array(items) => items.iter().map(nearest).collect(),
        Value::Object(fields) => fields.iter().map(|(name, it)| (name, nearest(it))).collect(),
        number if number.to_string().starts_with('-') => f64::MIN.into(),
        _ => f64::MAX.into(),
    })
}

fn describe(error: &ValidationError<'_>) -> String {
    if let Some(closest) = closest_alternative(error) {
        return describe(closest);
    }
    let mut problem = match error.kind() {
        ValidationErrorKind::Not { schema } if schema.get("not").is_some() => MISFIT.to_owned(),
        // The library's message shows only the first values, and a model needs them all.
        ValidationErrorKind::Enum { options } => format!("the value must be one of {options}"),
        _ => error.to_string(),
    };
    if problem.len() > LONGEST_PROBLEM {
        problem = error.masked_with("the value").to_string();
        problem.truncate(problem.floor_char_boundary(LONGEST_PROBLEM));
    }
    match error.instance_path().as_str().strip_prefix('/') {
        Some(path) => format!("`{}`: {problem}", path.replace('/', ".")),
        None => problem,
    }
}

/// Where no alternative fits, the first problem of the one that the caller most likely meant.
fn closest_alternative<'a>(error: &'a ValidationError<'_>) -> Option<&'a ValidationError<'static>> {
    use ValidationErrorKind::{AnyOf, Constant, Enum, OneOfNotValid, Type};
    let (AnyOf { context } | OneOfNotValid { context }) = error.kind() else { return None };
    let depth = error.instance_path().segments().count();
    let distance = |problems: &&Vec<ValidationError<'_>>| {
        let has = |levels: usize, is_it: fn(&ValidationErrorKind) -> bool| {
            let mut found = problems.iter().filter(|problem| is_it(problem.kind()));
            found.any(|problem| problem.instance_path().segments().count() == depth + levels)
        };
        let is_other_type = has(0, |kind| matches!(kind, Type { .. }));
        let has_other_tag = has(1, |kind| matches!(kind, Constant { .. } | Enum { .. }));
        (is_other_type, has_other_tag, problems.len())
    };
    context.iter().min_by_key(distance)?.first()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(definitions: Value, value: Value) -> Result<(), ToolError> {
        let schema = json!({"properties": {"a": {"$ref": "#/$defs/0"}}, "$defs": definitions});
        ArgumentValidator::new(schema.as_object().unwrap())
            .unwrap()
            .check("t", &json!({"a": value}))
    }

    /// Trying each alternative at each level would take 3 to the power of 60 steps.
    #[test]
    fn deep_arguments_of_a_recursive_choice_get_a_verdict_and_a_name() {
        let nested = |depth: usize, leaf: &str| {
            (0..depth).fold(json!({"op": leaf}), |inner, _| json!({"arg": inner, "op": "c"}))
        };
        // Without `enum`, nothing tells the alternatives apart before `arg` is checked.
        let tags: [fn(&str) -> Value; 2] =
            [|op| json!({"enum": [op]}), |op| json!({"pattern": format!("^{op}$")})];
        for (keyword, tag) in ["oneOf", "anyOf"].into_iter().flat_map(|k| tags.map(|t| (k, t))) {
            let choices = ["a", "b", "c"]
                .map(|op| json!({"properties": {"arg": {"$ref": "#/$defs/0"}, "op": tag(op)}}));
            let definitions = json!({"0": {keyword: choices}});
            let problem =
                |depth| check(definitions.clone(), nested(depth, "x")).unwrap_err().message;
            assert_eq!(check(definitions.clone(), nested(60, "a")), Ok(()));
            assert_eq!(problem(60), format!("Invalid arguments for t: `a`: {MISFIT}."));
            assert!(problem(2).contains("`a.arg.arg.op`"), "{}", problem(2));
        }
    }

    #[test]
    fn a_chain_of_choices_is_bounded_for_a_flat_argument_too() {
        for keyword in ["anyOf", "allOf"] {
            let link = |next| json!({keyword: vec![json!({"$ref": format!("#/$defs/{next}")}); 2]});
            let mut definitions: Value = (0..32).map(|n| (n.to_string(), link(n + 1))).collect();
            definitions["32"] = json!({"type": "string"});
            assert_eq!(check(definitions.clone(), json!("x")), Ok(()));
            assert!(check(definitions, json!(1)).unwrap_err().message.contains("`a`"));
        }
    }
}
