//! Evaluates a jq filter, in the child.

use jaq_core::{
    Compiler, Ctx, Vars,
    data::JustLut,
    load::{self, Arena, File, Loader},
};
use jaq_json::Val;
use serde_json::Value;

use super::Outputs;

/// These would show the environment, or write where nobody reads.
const LEFT_OUT: [&str; 2] = ["env", "stderr_empty"];
const STAND_INS: &str = "def env: {}; def stderr_empty: empty;";
/// What jq has and jaq lacks.
const ADDITIONS: &str = r#"
    def IN(choices): . as $it | any(choices; . == $it);
    def IN(values; choices): any(values; IN(choices));
    def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
    def INDEX(key): INDEX(.[]; key);
    def cells(text): map(if type == "string" then text elif . == null then "" else tojson end);
    def swap($from; $to): split($from) | join($to);
    def @csv: cells("\"" + swap("\""; "\"\"") + "\"") | join(",");
    def @tsv: cells(swap("\\"; "\\\\") | swap("\t"; "\\t") | swap("\n"; "\\n") | swap("\r"; "\\r")) | join("\t");
"#;
const MOST_OUTPUTS: usize = 1_000_000;

/// With no input, only compiles it.
pub(super) fn evaluate(code: &str, input: Option<&str>, outputs: Outputs) -> Result<Value, String> {
    let parse = |text| load::parse(text, |parser| parser.defs()).unwrap_or_default();
    let definitions = jaq_core::defs().chain(parse(STAND_INS)).chain(jaq_std::defs());
    let definitions = definitions.chain(jaq_json::defs()).chain(parse(ADDITIONS));
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    let functions = functions.filter(|(name, ..)| !LEFT_OUT.contains(name));
    let arena = Arena::default();
    let modules = Loader::new(definitions).load(&arena, File { code, path: () });
    let modules = modules.map_err(|errors| describe(errors.first().map(|(_, error)| error)))?;
    let filter = Compiler::default().with_funs(functions).compile(modules).map_err(|errors| {
        let undefined = errors.iter().flat_map(|(_, undefined)| undefined);
        let undefined =
            undefined.map(|(name, kind)| format!("There is no {} `{name}`.", kind.as_str()));
        format!("The filter cannot be used. {}", undefined.collect::<Vec<_>>().join(" "))
    })?;
    let Some(input) = input else { return Ok(Value::Null) };
    let input =
        jaq_json::read::parse_single(input.as_bytes()).map_err(|error| error.to_string())?;
    let context = Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([]));
    let mut results = filter.id.run((context, input)).map(|result| match result {
        Ok(value) => value
            .to_string()
            .parse()
            .map_err(|_| format!("The filter gave {:.100}, which is not JSON.", value.to_string())),
        Err(exception) => Err(match exception.get_err().map(jaq_core::Error::into_val) {
            Ok(Val::TStr(text)) => {
                format!("The filter failed: {}", in_short(&String::from_utf8_lossy(&text)))
            }
            Ok(other) => format!("The filter failed: {}", in_short(&other.to_string())),
            Err(_) => "The filter halted.".to_owned(),
        }),
    });
    if let Outputs::First = outputs {
        return results.next().unwrap_or(Ok(Value::Null));
    }
    let mut all = results.take(MOST_OUTPUTS + 1).collect::<Result<Vec<Value>, _>>()?;
    match all.len() {
        1 => Ok(all.remove(0)),
        ..=MOST_OUTPUTS => Ok(all.into()),
        _ => Err(format!("The filter passed its limit of {MOST_OUTPUTS} outputs.")),
    }
}

/// An error quotes the whole value that it met, and says what was asked of it at the end.
fn in_short(message: &str) -> String {
    let (start, end) = (
        message.floor_char_boundary(120),
        message.ceil_char_boundary(message.len().saturating_sub(80)),
    );
    if start < end {
        format!("{}…{}.", &message[..start], &message[end..])
    } else {
        format!("{message}.")
    }
}

fn describe(error: Option<&load::Error<&str>>) -> String {
    let expected = match error {
        Some(load::Error::Lex(errors)) => {
            errors.first().map(|(expected, at)| (expected.as_str(), *at))
        }
        Some(load::Error::Parse(errors)) => {
            errors.first().map(|(expected, at)| (expected.as_str(), *at))
        }
        _ => None,
    };
    match expected {
        Some((expected, "")) => {
            format!("The filter is not valid jq: expected {expected} at its end.")
        }
        Some((expected, at)) => {
            format!("The filter is not valid jq: expected {expected} at `{at:.40}`.")
        }
        None => "A filter cannot import anything.".to_owned(),
    }
}
