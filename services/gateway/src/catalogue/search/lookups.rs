//! Users say "the Matrix" where a tool wants a `movie_id`, so a match brings along the tool that
//! finds such ids.

use toolyard_tools::ToolSpec;

use crate::source::source_of;

/// What lookups are called, the most useful first.
const VERBS: [&str; 4] = ["search", "find", "lookup", "list"];

/// For each id that a tool needs, the positions of its lookups, the most useful first.
pub(super) fn of(position: usize, specs: &[ToolSpec]) -> Vec<Vec<usize>> {
    let source = source_of(&specs[position].name);
    let lookups = things_needed(&specs[position]).map(|thing| {
        let ranks = specs.iter().map(|spec| rank_as_lookup(spec, &thing, source));
        let mut found: Vec<_> = ranks.zip(0..).filter_map(|(rank, at)| Some((rank?, at))).collect();
        found.sort_unstable();
        found.into_iter().map(|(_, at)| at).collect()
    });
    lookups.collect()
}

/// What the tool's required ids are ids of, spelled so that `company` is found in `companies`.
fn things_needed(spec: &ToolSpec) -> impl Iterator<Item = String> {
    let required = spec.input_schema.get("required").and_then(|names| names.as_array());
    required.into_iter().flatten().filter_map(|name| {
        let name = name.as_str()?;
        let thing = ["_id", "-id", "Id", "ID"].iter().find_map(|end| name.strip_suffix(end))?;
        Some(squeezed(thing.strip_suffix('y').unwrap_or(thing))).filter(|thing| !thing.is_empty())
    })
}

/// Lower is better; none if the tool does not look like a way to find a `thing` of `source`.
fn rank_as_lookup(spec: &ToolSpec, thing: &str, source: Option<&str>) -> Option<(usize, usize)> {
    if source_of(&spec.name) != source || things_needed(spec).next().is_some() {
        return None;
    }
    let name = squeezed(&spec.name[source.map_or(0, str::len)..]);
    let (before, after) = name.split_once(thing)?;
    let verb = VERBS.iter().position(|verb| before.contains(verb) || after.contains(verb))?;
    Some((verb, name.len()))
}

fn squeezed(name: &str) -> String {
    name.replace(['_', '-'], "").to_lowercase()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use toolyard_tools::Annotations;

    use super::*;

    #[test]
    fn a_tool_has_its_own_sources_lookups_the_best_first() {
        let specs = [
            ("a__getCompany", "companyId"),
            ("b__searchCompanies", "query"),
            ("a__listCompanies", "page"),
            ("a__searchCompanyStaff", "company_id"),
            ("a__searchCompanies", "query"),
        ]
        .map(|(name, required)| ToolSpec {
            name: name.to_owned(),
            description: String::new(),
            input_schema: serde_json::from_value(json!({"required": [required]})).unwrap(),
            output_schema: None,
            annotations: Annotations::READ_ONLY,
        });
        assert_eq!(of(0, &specs), [[4, 2]]);
    }
}
