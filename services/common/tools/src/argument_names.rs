//! Legal names for arguments such as `page[size]` and `$filter`.
//!
//! Anthropic refuses a whole request if one tool has a top-level property with any other name.

use serde_json::Value;

use crate::{JsonObject, ToolError};

const LONGEST_NAME: usize = 64;
/// Leaves room for the number that tells two names apart.
const LONGEST_STEM: usize = LONGEST_NAME - 8;
const BRANCHES: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// The arguments of one tool that need another name: each one's own, and its legal one.
#[derive(Clone, Debug, Default)]
pub struct ArgumentNames(Vec<(String, String)>);

impl ArgumentNames {
    pub fn of(schema: &JsonObject) -> Self {
        let mut renamed: Vec<(String, String)> = Vec::new();
        for name in top_level_names(schema).filter(|name| !is_legal(name)) {
            if renamed.iter().any(|(own, _)| own == name) {
                continue;
            }
            let words: Vec<_> =
                name.split(|c| !is_allowed(c)).filter(|it| !it.is_empty()).collect();
            let stem = if words.is_empty() { "argument".to_owned() } else { words.join("_") };
            let (stem, mut number) = (format!("{stem:.LONGEST_STEM$}"), 1);
            let mut legal = stem.clone();
            while top_level_names(schema)
                .chain(renamed.iter().map(|it| &it.1))
                .any(|it| *it == legal)
            {
                number += 1;
                legal = format!("{stem}_{number}");
            }
            renamed.push((name.clone(), legal));
        }
        Self(renamed)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts the legal names into the schema.
    pub fn rename(&self, schema: &mut JsonObject) {
        if self.is_empty() {
            return;
        }
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            let renamed = std::mem::take(properties).into_iter();
            *properties = renamed.map(|(name, it)| (self.legal(&name).to_owned(), it)).collect();
        }
        for name in schema.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
            *name = name.as_str().map_or(name.clone(), |own| self.legal(own).into());
        }
        for keyword in BRANCHES {
            let branches = schema.get_mut(keyword).and_then(Value::as_array_mut);
            for branch in branches.into_iter().flatten().filter_map(Value::as_object_mut) {
                self.rename(branch);
            }
        }
    }

    /// Gives the arguments their own names back. One that has its own name already keeps it.
    pub fn restore(&self, arguments: &mut JsonObject) -> Result<(), ToolError> {
        for (own, legal) in &self.0 {
            // Models write `null` for an argument that they do not give.
            let Some(value) = arguments.shift_remove(legal) else { continue };
            match arguments.get(own) {
                None | Some(Value::Null) => drop(arguments.insert(own.clone(), value)),
                Some(_) if value.is_null() => {}
                Some(_) => {
                    let problem = format!("`{legal}` and `{own:.64}` are one argument. Give one.");
                    return Err(ToolError::invalid(problem));
                }
            }
        }
        Ok(())
    }

    fn legal<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.iter().find(|(own, _)| own == name).map_or(name, |(_, legal)| legal)
    }
}

fn top_level_names(schema: &JsonObject) -> impl Iterator<Item = &String> {
    let branches = BRANCHES.iter().filter_map(|keyword| schema.get(*keyword)?.as_array()).flatten();
    let schemas = [schema].into_iter().chain(branches.filter_map(Value::as_object));
    schemas.filter_map(|schema| schema.get("properties")?.as_object()).flat_map(JsonObject::keys)
}

fn is_legal(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_allowed)
}

fn is_allowed(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '-')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(value: Value) -> JsonObject {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn every_argument_gets_a_legal_name_of_its_own_and_answers_to_both() {
        let long = "x".repeat(70);
        let own = ["page[size]", "$filter", "filter", "@filter", "größe", "名", &long];
        let properties: JsonObject =
            own.map(|name| (name.to_owned(), json!({}))).into_iter().collect();
        let mut schema = object(json!({"properties": properties, "required": ["$filter"]}));
        let names = ArgumentNames::of(&schema);
        names.rename(&mut schema);
        let legal: Vec<_> = top_level_names(&schema).cloned().collect();
        let cut = "x".repeat(LONGEST_STEM);
        assert_eq!(
            legal,
            ["page_size", "filter_2", "filter", "filter_3", "gr_e", "argument", &cut]
        );
        assert_eq!(schema["required"], json!(["filter_2"]));

        let mut arguments = object(json!({"filter_2": 1, "filter": 2, "page[size]": 3}));
        names.restore(&mut arguments).unwrap();
        assert_eq!(arguments, object(json!({"$filter": 1, "filter": 2, "page[size]": 3})));
        assert!(names.restore(&mut object(json!({"page_size": 1, "page[size]": 2}))).is_err());
    }
}
