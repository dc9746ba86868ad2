//! What the planner knows of English. Nothing here is about any one tool.

use std::{collections::HashMap, sync::LazyLock};

use toolyard_retrieval::text;

/// A closed class of words, separated by spaces.
#[derive(Clone, Copy)]
pub(crate) struct Words(pub(crate) &'static str);

impl Words {
    pub(crate) fn contains(self, word: &str) -> bool {
        self.0.split_ascii_whitespace().any(|listed| listed == word)
    }
}

/// Grammar and courtesy: words that say nothing about which tool is meant.
pub(crate) const FUNCTION_WORDS: Words = Words(
    "a about actually again ahead also am an and any anything are as at be been being between both \
     but by can cheers could curious dear did do does for from go going gonna got had has have he \
     hello help her here hey hi him his how i i'd i'll i'm i've if in into is it its just kindly \
     know let like many may me might mind mine much must my need of ok okay on onto or our out over \
     please pls plz quick quickly really s she should so some something sorry than thank thanks \
     that the their them there these they this those thx to too try u up us use using via want \
     wanna was we we'd we're we've well were what whats when where whether which who whom whose \
     why will with wonder wondering would yo you you'd your",
);

/// Words that may hint at a tool, but that a request can carry without meaning anything by them.
pub(crate) const LIGHT_WORDS: Words = Words(
    "account accounts all answer ask asks available calculate calculation check come comes compute \
     conversion convert current currently data database describe detail details determine display \
     each entire entries entry equal equals equivalent evaluate every everything exact exactly \
     exist existing exists express fetch figure find first following form format full generate \
     generating get give given grab info information item items list load look make math moment \
     next now number numbers one open outcome output perform permanently present print produce \
     profile provide pull put read record records registered result results retrieve return run \
     say says see show solve spell spelled stored system take tell thing things today together \
     transform turn value values version view whole work write written",
);

pub(crate) const THANKS: Words = Words("cheers thank thanks thx");
pub(crate) const QUESTION_WORDS: Words = Words("how what whats when where which who whom why");
pub(crate) const NEGATIONS: Words = Words("cannot dont neither never no nor not without");
pub(crate) const ARTICLES: Words = Words("a an the my our your");
pub(crate) const PRONOUNS: Words = Words("it that this them him her");
pub(crate) const PAST_WORDS: Words = Words("ago last past previous yesterday");
/// Small words inside names: "Ludwig van Beethoven", "Isle of Man".
pub(crate) const PARTICLES: Words =
    Words("al am bin da de del der di do du el la le of upon van von");
pub(crate) const RESULT_WORDS: Words = Words("answer outcome output result");

/// Words of one meaning. The first names the group; a word may be in several.
const SENSES: &[&str] = &[
    "get read show fetch find open display view retrieve tell give see load describe pull grab",
    "list all every enumerate available everyone everybody",
    "search find query seek",
    "create add new register make insert save store post upload",
    "update change set edit modify rename correct fix patch put replace amend alter",
    "delete remove drop erase wipe purge destroy discard",
    "add added adding addition plus sum total increase",
    "subtract subtraction minus difference less decrease deduct reduce",
    "multiply multiplication product",
    "divide division quotient split",
    "power exponentiate pow",
    "convert transform turn",
    "current now today present",
    "info information detail",
    "id identifier",
    "name called rename",
    "title titled entitled called named heading subject",
    "text string word phrase sentence content body saying",
    "email mail",
    "document doc",
    "user person people member everyone everybody",
    "min minimum lowest smallest",
    "max maximum highest largest",
    "limit top first",
    "reverse backwards flip mirror invert",
    "kilometre kilometer km",
    "metre meter m",
    "centimetre centimeter cm",
    "mile mi",
    "foot feet ft",
    "kilogram kilo kg",
    "gram g",
    "pound lb lbs",
    "litre liter l",
    "minute mins",
    "hour hr hrs",
];

/// Wordings that are read as one other word. Where two start alike, the longer comes first.
pub(crate) const PHRASES: &[(&str, &str)] = &[
    ("or not", "whether"),
    ("get rid of", "delete"),
    ("set up", "create"),
    ("years old", "age"),
    ("year old", "age"),
    ("how old", "age"),
    ("email address", "email"),
    ("no more than", "max"),
    ("at most", "max"),
    ("at least", "min"),
    ("right now", "now"),
    ("so far", "now"),
    ("after that", "then"),
    ("afterwards", "then"),
    ("finally", "then"),
    ("good morning", "hello"),
    ("good afternoon", "hello"),
    ("good evening", "hello"),
    ("never mind", "no"),
];

/// Words that stand for a meaning and a number: a "week" is 7 of "day".
const QUANTITIES: &[(&str, &str, f64)] = &[
    ("week", "day", 7.0),
    ("fortnight", "day", 14.0),
    // Spans of days count today.
    ("tomorrow", "day", 2.0),
];

static SENSES_BY_STEM: LazyLock<HashMap<String, Vec<&str>>> = LazyLock::new(|| {
    let mut senses: HashMap<_, Vec<_>> = HashMap::new();
    for group in SENSES {
        let head = group.split(' ').next().unwrap_or(group);
        for word in group.split(' ') {
            senses.entry(stem(word)).or_default().push(head);
        }
    }
    senses
});

/// All that a lower-case word may match: itself, its stem and its senses.
pub(crate) fn terms(word: &str) -> Vec<String> {
    let mut terms = exact_terms(word);
    terms.push(stem(word));
    // The stemmer leaves the plurals of abbreviations, such as "CPUs", alone.
    terms.extend(
        word.strip_suffix('s')
            .filter(|rest| rest.len() == 3 && rest.ends_with('u'))
            .map(str::to_owned),
    );
    terms
}

/// A word and its senses without its stem, so that "capitals" does not match "capital".
pub(crate) fn exact_terms(word: &str) -> Vec<String> {
    let senses = SENSES_BY_STEM.get(&stem(word)).into_iter().flatten().copied();
    senses.chain([word]).map(str::to_owned).collect()
}

pub(crate) fn quantity(word: &str) -> Option<(&'static str, f64)> {
    QUANTITIES.iter().find(|entry| entry.0 == word).map(|&(_, sense, number)| (sense, number))
}

pub(crate) fn is_plural(word: &str) -> bool {
    word == "people" || word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us")
}

/// The term and others of the same meaning, to find a tool by.
pub(crate) fn with_synonyms(term: &str) -> impl Iterator<Item = &str> {
    let group = SENSES.iter().find(|group| group.split(' ').next() == Some(term));
    group.copied().unwrap_or(term).split(' ')
}

fn stem(word: &str) -> String {
    text::stems(word).concat()
}
