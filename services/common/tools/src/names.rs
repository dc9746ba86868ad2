use crate::{ErrorKind, ToolError};

const MOST_SUGGESTIONS: usize = 3;
const LEAST_SIMILARITY: f64 = 0.3;
/// No tool's name is longer, and the cut keeps a huge name cheap to compare and to quote.
const LONGEST_NAME: usize = 128;

/// The spelling under which `GetUser`, `getUser` and `get_user` are one name.
pub fn fold_name(name: &str) -> String {
    name.chars().filter(|&c| c != '_').map(|c| c.to_ascii_lowercase()).collect()
}

/// The lower-case words of a name in any style: `getPetById`, `max_days`, `list-repos`.
pub fn name_words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    letters
        .split(|letter| !letter.is_alphanumeric())
        .flat_map(|part| part.chunk_by(|a, b| a.is_uppercase() || !b.is_uppercase()))
        .map(|word| word.iter().collect::<String>().to_lowercase())
        .collect()
}

/// The error for a name that no tool has, with the nearest of the `known` names.
pub fn unknown_tool<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> ToolError {
    let name: String = name.chars().take(LONGEST_NAME).collect();
    let folded = fold_name(&name);
    let mut nearest: Vec<(f64, &str)> = known
        .into_iter()
        .map(|candidate| (strsim::sorensen_dice(&folded, &fold_name(candidate)), candidate))
        .filter(|&(similarity, _)| similarity >= LEAST_SIMILARITY)
        .collect();
    nearest.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    let names: Vec<&str> = nearest.iter().take(MOST_SUGGESTIONS).map(|&(_, name)| name).collect();
    let advice = if names.is_empty() {
        "List the tools to see their names.".to_owned()
    } else {
        format!("The nearest names are: {}.", names.join(", "))
    };
    ToolError::new(ErrorKind::UnknownTool, format!("There is no tool named {name:?}. {advice}"))
}
