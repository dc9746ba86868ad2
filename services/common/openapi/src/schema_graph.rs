//! Which of an API's schemas refer to which.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::model::Schemas;

const PREFIX: &str = "#/$defs/";

/// An API's schemas, with the references between them. A schema's index is its place in the map.
pub(crate) struct SchemaGraph {
    schemas: Schemas,
    uses: Vec<Vec<usize>>,
    digests: Vec<u64>,
}

impl SchemaGraph {
    pub(crate) fn new(schemas: Schemas) -> Self {
        let uses = schemas.values().map(|schema| {
            let mut used = Vec::new();
            for_each_reference(schema, &mut |reference| {
                used.extend(reference.strip_prefix(PREFIX).and_then(|n| schemas.get_index_of(n)));
            });
            used
        });
        Self { uses: uses.collect(), digests: schemas.values().map(digest).collect(), schemas }
    }

    pub(crate) fn get(&self, name: &str) -> &Value {
        self.schemas.get(name).unwrap_or(&Value::Bool(true))
    }

    /// The schema that the value of a `$ref` points to.
    pub(crate) fn target(&self, reference: &Value) -> &Value {
        self.get(reference.as_str().and_then(|text| text.strip_prefix(PREFIX)).unwrap_or_default())
    }

    /// Every schema that `roots` refer to, however indirectly, nearest first.
    pub(crate) fn used_by<'a>(
        &self,
        roots: impl Iterator<Item = &'a str>,
    ) -> impl Iterator<Item = (&String, &Value)> {
        self.reach(roots).into_iter().filter_map(|index| self.schemas.get_index(index))
    }

    /// A digest of all that [`used_by`](Self::used_by) gives.
    pub(crate) fn digest_of_used<'a>(&self, roots: impl Iterator<Item = &'a str>) -> u64 {
        digest(self.reach(roots).into_iter().map(|index| self.digests[index]).collect::<Vec<_>>())
    }

    /// Gives each schema's mark to all that refer to it, and returns a look-up by name.
    pub(crate) fn spread_to_users<'a, T: Copy>(
        &self,
        marked: impl Iterator<Item = (&'a str, T)>,
    ) -> impl Fn(&str) -> Option<T> {
        let mut users = vec![Vec::new(); self.uses.len()];
        for (user, used) in self.uses.iter().enumerate() {
            used.iter().for_each(|&index| users[index].push(user));
        }
        let mut marks = vec![None; users.len()];
        let mut pending: Vec<_> = marked
            .filter_map(|(name, mark)| Some((self.schemas.get_index_of(name)?, mark)))
            .collect();
        while let Some((index, mark)) = pending.pop() {
            if marks[index].is_none() {
                marks[index] = Some(mark);
                pending.extend(users[index].iter().map(|&user| (user, mark)));
            }
        }
        move |name| marks[self.schemas.get_index_of(name)?]
    }

    pub(crate) fn into_schemas(self) -> Schemas {
        self.schemas
    }

    fn reach<'a>(&self, roots: impl Iterator<Item = &'a str>) -> Vec<usize> {
        let mut queue: Vec<usize> = roots.filter_map(|n| self.schemas.get_index_of(n)).collect();
        let root_count = queue.len();
        let mut seen = vec![false; self.uses.len()];
        let mut next = 0;
        while let Some(&index) = queue.get(next) {
            let used = self.uses[index].iter();
            queue.extend(used.filter(|&&used| !std::mem::replace(&mut seen[used], true)));
            next += 1;
        }
        queue.split_off(root_count)
    }
}

/// The value of a `$ref` to the schema of that name.
pub(crate) fn reference_to(name: &str) -> Value {
    format!("{PREFIX}{name}").into()
}

pub(crate) fn for_each_reference<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| for_each_reference(item, visit)),
        Value::Object(members) => members.iter().for_each(|member| match member {
            (key, Value::String(reference)) if key == "$ref" => visit(reference),
            (_, value) => for_each_reference(value, visit),
        }),
        _ => {}
    }
}

/// For comparing values within one process.
pub(crate) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
