//! Telling English from other languages, which an English model misreads.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::text;

const ENGLISH: &str = "the and of to is are what how do does with for that this you we it be can \
    when who why which should not have from or if";
/// The commonest short words of other languages in Latin letters, less those that English has too.
const OTHERS: &str = "der das und ist nicht ein eine einen ich wir wie wer wann wo warum welche \
    wird werden fur auf von zu im dem sind kann gibt bei viele \
    le les des une est et du que qui pour dans pas sur je nous combien quel quelle sont avec \
    el los las una por para como cuando donde cual cuantos es se y \
    il che di della sono gli quanti uma nao sao quantos em \
    het een niet voor zijn hoe wat ik och att ar som hur og ikke er jeg \
    jest nie sie jak czy na ve bir icin yang dan untuk ja ei";

const RUSSIAN: &str = "и в во не на с со к по о об от до за из у для а но или ли же бы я мы мне \
    мой моя это как что где когда кто какой какие сколько можно есть";

/// Whether an index term is one of another language's short words, which tell a search nothing.
pub fn is_foreign_stop_term(term: &str) -> bool {
    static TERMS: LazyLock<HashSet<String>> =
        LazyLock::new(|| [OTHERS, RUSSIAN].into_iter().flat_map(text::index_terms).collect());
    TERMS.contains(term)
}

/// Whether a text is evidently not English. A few words alone are given the benefit of the doubt.
pub fn is_foreign(text: &str) -> bool {
    let text = &text[..text.floor_char_boundary(2048)];
    let (mut english, mut others, mut in_latin, mut in_other_scripts) = (0, 0, 0, 0);
    let words = text::words(text);
    for word in words.iter().filter(|word| word.contains(char::is_alphabetic)) {
        let is_latin = word.contains(|c: char| c.is_ascii_alphabetic());
        *if is_latin { &mut in_latin } else { &mut in_other_scripts } += 1;
        // In capitals it is an acronym, such as ES or IM.
        if word.ends_with(char::is_lowercase) {
            let is_in = |list: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(word));
            english += usize::from(is_in(ENGLISH));
            others += usize::from(is_in(OTHERS));
        }
    }
    2 * in_other_scripts > in_latin + 2 * english || others > english && 12 * others >= words.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_languages_are_told_from_english_with_foreign_names_and_from_code() {
        for text in [
            "Wie viele Urlaubstage habe ich?",
            "Combien de jours de congé ?",
            "¿Cuándo se paga el salario?",
            "Как перезапустить Kubernetes pod?",
            "如何重启 nginx",
            "ลาพักร้อนได้กี่วัน",
        ] {
            assert!(is_foreign(text), "{text}");
        }
        for text in [
            "",
            "sev1 vs sev2",
            "ES cluster red",
            "Who is the mayor of Los Angeles?",
            "what does 東京 mean",
            "for x in range(y): print(x)",
        ] {
            assert!(!is_foreign(text), "{text}");
        }
    }
}
