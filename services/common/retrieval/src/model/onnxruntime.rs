//! Running a model with Microsoft's onnxruntime, from a library that the user has installed.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use ort::environment::Environment;
use ort::session::Session;
use ort::value::Tensor;
use parking_lot::Mutex;

use super::engine::{Inputs, Program};

/// The library allows a process only one.
static ENVIRONMENT: Mutex<Option<Environment>> = Mutex::new(None);

pub(super) struct Sessions {
    environment: Environment,
    program: Program,
    /// A session runs one text at a time. The lanes bound how many are ever needed.
    idle: Mutex<Vec<Session>>,
}

impl Sessions {
    pub(super) fn new(library: &Path, program: Program) -> Result<Self> {
        let environment = environment(library).context("TOOLYARD_ONNXRUNTIME cannot be used")?;
        let sessions = Self { environment, program, idle: Mutex::default() };
        let first = sessions.open()?;
        sessions.idle.lock().push(first);
        Ok(sessions)
    }

    pub(super) fn run(&self, inputs: Inputs) -> Result<Vec<f32>> {
        let idle = self.idle.lock().pop();
        let mut session = idle.map_or_else(|| self.open(), Ok)?;
        let mut taken = Vec::new();
        for (name, values) in inputs {
            if session.inputs().iter().any(|input| input.name() == name) {
                let values: Vec<_> = values.into_iter().map(i64::from).collect();
                taken.push((name, Tensor::from_array(([1, values.len()], values))?));
            }
        }
        let states = {
            let outputs = session.run(taken)?;
            let first = outputs.values().next().context("it has no output")?;
            first.try_extract_tensor::<f32>()?.1.to_vec()
        };
        self.idle.lock().push(session);
        Ok(states)
    }

    fn open(&self) -> Result<Session> {
        let builder = Session::builder(&self.environment)?.with_intra_threads(1);
        let mut builder = builder.map_err(|error| anyhow!("{error}"))?;
        Ok(match &self.program {
            Program::File(path) => builder.commit_from_file(path)?,
            Program::Built(bytes) => builder.commit_from_memory(bytes)?,
        })
    }
}

fn environment(library: &Path) -> Result<Environment> {
    Ok(match &mut *ENVIRONMENT.lock() {
        Some(environment) => environment.clone(),
        none => {
            let library = std::path::absolute(library)?;
            none.insert(ort::init_from(library)?.with_telemetry(false).build()?).clone()
        }
    })
}
