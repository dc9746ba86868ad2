//! One script in an engine of its own, in the child. The engine has the language and nothing else.

use std::{
    cell::Cell,
    rc::Rc,
    time::{Duration, Instant},
};

use rquickjs::{Context, Ctx, Function, Object, Persistent, Runtime, context::EvalOptions};
use serde_json::{Value, json, value::RawValue};
use toolyard_tools::JsonObject;

use super::{
    COMPUTING_TIME, LARGEST_REPORT, Report,
    numbers::{mark_long_integers, restore_long_integers},
};

const DRIVER: &str = include_str!("driver.js");
const MEMORY: usize = 128 << 20;
const STACK: usize = 1 << 20;

pub(super) struct Script {
    /// It comes first, as it must be dropped before its engine.
    driver: Persistent<Object<'static>>,
    context: Context,
    deadline: Rc<Cell<Option<Instant>>>,
    time_left: Duration,
}

impl Script {
    pub(super) fn new() -> Result<Self, String> {
        let build = || {
            let (runtime, deadline) = (Runtime::new()?, Rc::new(Cell::new(None)));
            runtime.set_memory_limit(MEMORY);
            runtime.set_max_stack_size(STACK);
            let watched = deadline.clone();
            runtime.set_interrupt_handler(Some(Box::new(move || is_past(watched.get()))));
            runtime.set_host_promise_rejection_tracker(Some(Box::new(track_rejection)));
            let context = Context::full(&runtime)?;
            let driver = context.with(|ctx| {
                ctx.eval::<Object<'_>, _>(DRIVER).map(|it| Persistent::save(&ctx, it))
            })?;
            Ok::<_, rquickjs::Error>(Self { driver, context, deadline, time_left: COMPUTING_TIME })
        };
        build().map_err(|error| error.to_string())
    }

    pub(super) fn compile(&mut self, code: &str) -> Report {
        let mut report = self.step(|ctx, driver| {
            function_of(ctx, driver, code).and_then(|_| call(driver, "end", "null", false))
        });
        report.result = Value::Null;
        report
    }

    pub(super) fn start(&mut self, code: &str, args: JsonObject, seed: u32, now: i64) -> Report {
        let mut given = json!({"args": args, "seed": seed, "now": now});
        let is_marked = mark_long_integers(&mut given);
        self.step(|ctx, driver| {
            driver.set("script", function_of(ctx, driver, code)?)?;
            call(driver, "start", &given.to_string(), is_marked)
        })
    }

    pub(super) fn resume(&mut self, outcomes: &[Box<RawValue>], now: i64) -> Report {
        let mut given = json!({"outcomes": outcomes, "now": now});
        let is_marked = mark_long_integers(&mut given);
        self.step(|_, driver| call(driver, "resume", &given.to_string(), is_marked))
    }

    /// Does `begin`, and lets the script run until it can only wait.
    fn step(
        &mut self,
        begin: impl for<'js> FnOnce(&Ctx<'js>, &Object<'js>) -> rquickjs::Result<()>,
    ) -> Report {
        let deadline = Instant::now() + self.time_left;
        self.deadline.set(Some(deadline));
        let began = self.with_driver(|ctx, driver| match begin(ctx, driver) {
            Err(rquickjs::Error::Exception) => {
                driver.get::<_, Function<'_>>("fail")?.call((ctx.catch(),))
            }
            outcome => outcome,
        });
        // A job that throws leaves the others in the queue.
        while self.context.with(|ctx| ctx.drain_jobs()).is_err() && !is_past(Some(deadline)) {}
        self.time_left = deadline.saturating_duration_since(Instant::now());
        // The report may run the script's own code, such as a getter. The gateway bounds that.
        self.deadline.set(None);
        let text = began.and_then(|()| {
            self.with_driver(|_, driver| {
                driver.get::<_, Function<'_>>("report")?.call::<_, String>(())
            })
        });
        let mut report =
            text.map_or_else(|error| Report::of(Err(broken(&error))), |text| read(&text));
        if self.time_left.is_zero() {
            let seconds = COMPUTING_TIME.as_secs();
            report.failure =
                Some(format!("The script passed its time limit of {seconds} s of computing."));
            report.calls.clear();
        }
        report
    }

    fn with_driver<T>(
        &self,
        work: impl for<'js> FnOnce(&Ctx<'js>, &Object<'js>) -> rquickjs::Result<T>,
    ) -> rquickjs::Result<T> {
        self.context.with(|ctx| work(&ctx, &self.driver.clone().restore(&ctx)?))
    }
}

/// The code starts on the first line, so that an error's line is the one that its writer sees.
fn function_of<'js>(
    ctx: &Ctx<'js>,
    driver: &Object<'js>,
    code: &str,
) -> rquickjs::Result<Function<'js>> {
    driver.set("lines", code.lines().count())?;
    let mut options = EvalOptions::default();
    (options.filename, options.strict) = (Some("script".to_owned()), false);
    ctx.eval_with_options(format!("(async function () {{{code}\n}})"), options)
}

fn track_rejection<'js>(
    ctx: Ctx<'js>,
    promise: rquickjs::Value<'js>,
    reason: rquickjs::Value<'js>,
    is_handled: bool,
) {
    let track = ctx.globals().get::<_, Function<'js>>("toolyard/rejected");
    // It fails only when the engine is out of memory or of time, which is reported by itself.
    if track.and_then(|track| track.call::<_, ()>((promise, reason, is_handled))).is_err() {
        ctx.catch();
    }
}

fn call(driver: &Object<'_>, name: &str, json: &str, is_marked: bool) -> rquickjs::Result<()> {
    driver.get::<_, Function<'_>>(name)?.call((json, is_marked))
}

fn read(text: &str) -> Report {
    if text.len() > LARGEST_REPORT {
        return Report::of(Err(format!(
            "The script passed its limit of {} MiB of output.",
            LARGEST_REPORT >> 20
        )));
    }
    let parsed = text.parse::<Value>().and_then(|mut report| {
        restore_long_integers(&mut report);
        serde_json::from_str(&report.to_string())
    });
    parsed.unwrap_or_else(|error| {
        Report::of(Err(format!("The script gave a value that cannot be used: {error}.")))
    })
}

/// The driver itself fails only if the script has left it no memory.
fn broken(error: &rquickjs::Error) -> String {
    match error {
        rquickjs::Error::Exception | rquickjs::Error::Allocation => {
            format!("The script passed its limit of {} MiB of memory.", MEMORY >> 20)
        }
        other => format!("The script cannot be run: {other}."),
    }
}

fn is_past(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}
