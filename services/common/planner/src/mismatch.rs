//! Words that show a clause to want something other than the write that fits it best.

use super::{
    binding::{Binding, Role},
    english::{ARTICLES, Words},
    plan::Argument,
    token::Token,
};

/// The word that the call would betray if it were made without it.
pub(super) fn word<'a>(binding: &Binding<'a>) -> Option<&'a Token> {
    let Binding { clause, tool, roles, .. } = binding;
    let betrays = |&index: &usize| {
        let token = &clause.tokens[index];
        let is_strange = token.is_wordlike() && token.weight > 0.0 && !tool.knows(token);
        match roles[index] {
            Role::Free => {
                // A parameter's name that brings no value is used in some other sense.
                let is_idle = is_strange || tool.has_label(token);
                is_part_to_delete(binding, index) || is_idle && is_other_holder(binding, index)
            }
            Role::Guess => is_other_holder(binding, index),
            _ => false,
        }
    };
    (0..roles.len()).find(betrays).filter(|_| !tool.read_only).map(|index| &clause.tokens[index])
}

/// "remove user 2's age" deletes no user.
fn is_part_to_delete(binding: &Binding<'_>, index: usize) -> bool {
    let Binding { clause, tool, .. } = binding;
    let token = &clause.tokens[index];
    tool.actions.contains("delete")
        && token.weight > 0.0
        && !token.is_in(&tool.named)
        && !tool.has_label(token)
        && (token.is_in(&tool.returned) || index > 1 && clause.is_possessive(index - 2))
}

/// "remove user 1 from the rotation" and "add user 2 to the mailing list" change neither user.
fn is_other_holder(binding: &Binding<'_>, index: usize) -> bool {
    let Binding { clause, tool, roles, values, .. } = binding;
    let has_article = clause.follows(index, ARTICLES);
    let start = index - usize::from(has_article);
    let follows = |words| clause.follows(start, Words(words)) && roles[start - 1] == Role::Free;
    if tool.actions.contains("delete") {
        return follows("from off");
    }
    let mut slots = tool.parameters.iter().zip(values);
    let lacks_values = slots.any(|(p, v)| p.required && !matches!(v, Some(Argument::Given(_))));
    has_article && follows("to into onto") && (lacks_values || roles[index] == Role::Guess)
}
