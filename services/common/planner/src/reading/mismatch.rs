//! Words that show a clause to want something other than the write that fits it best.

use super::{
    binding::{Binding, Role},
    caution,
};
use crate::{
    language::{
        english::{ARTICLES, FUNCTION_WORDS, Words},
        token::Token,
    },
    plan::Argument,
};

/// The word that the call would betray if it were made without it.
pub(crate) fn word<'a>(binding: &Binding<'a>, unexplained: &[&Token]) -> Option<&'a Token> {
    let Binding { clause, tool, roles, .. } = binding;
    let betrays = |&index: &usize| {
        let token = &clause.tokens[index];
        let is_strange = token.is_wordlike() && token.weight > 0.0 && !tool.knows(token);
        match roles[index] {
            Role::Free => {
                // A parameter's name that brings no value is used in some other sense.
                let is_idle = is_strange || tool.has_label(token);
                is_part_to_delete(binding, index)
                    || is_idle && is_other_holder(binding, index)
                    || is_stray_noun(binding, index, unexplained)
            }
            Role::Guess => is_other_holder(binding, index),
            _ => false,
        }
    };
    (0..roles.len()).find(betrays).filter(|_| !tool.read_only).map(|index| &clause.tokens[index])
}

/// "remove the deadline of issue 2" removes no issue.
///
/// An API has tools for a thing's parts too, so there any word that may be a noun counts.
fn is_stray_noun(binding: &Binding<'_>, index: usize, unexplained: &[&Token]) -> bool {
    let Binding { clause, tool, .. } = binding;
    let token = &clause.tokens[index];
    let is_unexplained = unexplained.iter().any(|other| other.span == token.span);
    let is_part = token.is_wordlike() && clause.has(index + 1, Words("of"));
    if !tool.is_imported() {
        let is_numbered = clause.tokens.get(index + 1).is_some_and(Token::is_operand);
        return is_unexplained && (is_part || is_numbered && !caution::casts_doubt(token));
    }
    let is_adverb = token.word.ends_with("ly") && index + 1 == clause.tokens.len()
        || token.is(Words("later soon then tomorrow tonight"))
        || caution::casts_doubt(token);
    // "the issue of milestone 2" is no milestone, though `issueDeleteMilestone` has both words.
    let holder = clause.tokens.iter().skip(index + 2).find(|next| !next.is(ARTICLES));
    let is_held_by_object = token.is_in(&tool.named)
        && tool.name_parts.last().is_some_and(|object| {
            !token.is_in(object) && holder.is_some_and(|holder| holder.is_in(object))
        });
    is_unexplained && !is_adverb
        || is_part && !token.is(FUNCTION_WORDS) && (!tool.knows(token) || is_held_by_object)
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
