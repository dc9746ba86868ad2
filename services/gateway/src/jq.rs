//! jq filters. One can loop for ever or fill any memory, so each runs in a child process.

use std::{
    io::{self, BufRead, Read, Write},
    process::ExitCode,
    time::Duration,
};

use jaq_core::{
    Compiler, Ctx, Vars,
    data::JustLut,
    load::{self, Arena, File, Loader},
};
use jaq_json::Val;
use serde_json::Value;
use toolyard_base::child;
use toolyard_tools::ToolError;

const FLAG: &str = "--run-filter";
const TIME: Duration = Duration::from_secs(10);
const MEMORY: usize = 1 << 30;
const LARGEST_OUTPUT: usize = 64 << 20;
/// The child's status when the filter is at fault, and standard error says how.
const REFUSED: u8 = 3;

/// The filter's first output, or null if it has none.
pub(crate) async fn run(filter: &str, input: &Value) -> Result<Value, ToolError> {
    let program = child::own_program("gateway").ok_or_else(|| {
        ToolError::unavailable("jq filters need the gateway to run as `toolyard` or `gateway`.")
    })?;
    let child = child::command(&program).arg(FLAG).spawn().map_err(ToolError::internal)?;
    let job = format!("{}\n{input}", Value::from(filter)).into_bytes();
    let output = tokio::time::timeout(TIME, child::converse(child, job, LARGEST_OUTPUT)).await;
    let too_slow = |_| ToolError::invalid("The filter passed its time limit of 10 s.");
    let output = output.map_err(too_slow)?.map_err(ToolError::internal)?;
    Err(ToolError::invalid(match output.status.code() {
        _ if output.reply.len() > LARGEST_OUTPUT => {
            "The filter's output is over 64 MiB.".to_owned()
        }
        Some(0) => match serde_json::from_slice(&output.reply) {
            Ok(value) => return Ok(value),
            Err(error) => format!("The filter's output is not JSON: {error}."),
        },
        Some(code) if code == i32::from(REFUSED) => format!("{:.500}", output.complaint.trim()),
        _ if output.ran_out_of_memory() => {
            "The filter passed its limit of 1 GiB of memory.".to_owned()
        }
        _ => "The filter crashed, as one does that calls itself without end.".to_owned(),
    }))
}

/// If the gateway started this process to run a filter, does so and returns the exit status.
pub fn filter_if_asked() -> Option<ExitCode> {
    if std::env::args_os().nth(1)? != FLAG {
        return None;
    }
    child::end_after(TIME);
    Some(match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(REFUSED)
        }
    })
}

fn serve() -> io::Result<()> {
    let (mut stdin, mut filter, mut input) = (io::stdin().lock(), String::new(), Vec::new());
    stdin.read_line(&mut filter)?;
    stdin.read_to_end(&mut input)?;
    child::restrict(MEMORY)?;
    let filter: String = serde_json::from_str(&filter)?;
    let output = evaluate(&filter, &input).map_err(io::Error::other)?;
    io::stdout().write_all(output.to_string().as_bytes())
}

fn evaluate(code: &str, input: &[u8]) -> Result<Val, String> {
    let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    let arena = Arena::default();
    let modules = Loader::new(definitions).load(&arena, File { code, path: () });
    let modules = modules.map_err(|errors| describe(errors.first().map(|(_, error)| error)))?;
    let filter = Compiler::default().with_funs(functions).compile(modules).map_err(|errors| {
        let undefined = errors.iter().flat_map(|(_, undefined)| undefined);
        let undefined =
            undefined.map(|(name, kind)| format!("There is no {} `{name}`.", kind.as_str()));
        undefined.collect::<Vec<_>>().join(" ")
    })?;
    let input = jaq_json::read::parse_single(input).map_err(|error| error.to_string())?;
    let context = Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([]));
    let first = filter.id.run((context, input)).next().unwrap_or(Ok(Val::Null));
    first.map_err(|exception| match exception.get_err().map(jaq_core::Error::into_val) {
        Ok(Val::TStr(text)) => String::from_utf8_lossy(&text).into_owned(),
        Ok(other) => other.to_string(),
        Err(_) => "The filter halted.".to_owned(),
    })
}

fn describe(error: Option<&load::Error<&str>>) -> String {
    let expected = match error {
        Some(load::Error::Lex(errors)) => errors.first().map(|(expected, _)| expected.as_str()),
        Some(load::Error::Parse(errors)) => errors.first().map(|(expected, _)| expected.as_str()),
        _ => None,
    };
    match expected {
        Some(expected) => format!("The filter is not valid jq: expected {expected}."),
        None => "A filter cannot import anything.".to_owned(),
    }
}
