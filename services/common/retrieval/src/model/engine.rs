//! What does a model's arithmetic: rten, which is built in, or else onnxruntime.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use rten::{Model, ModelOptions, RunOptions, ThreadPool};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, Tensor};

use super::onnxruntime::Sessions;

/// One value for each token, under each name that a model may know.
pub(super) type Inputs = [(&'static str, Vec<i32>); 4];

/// An ONNX model.
pub(super) enum Program {
    File(PathBuf),
    Built(Vec<u8>),
}

pub(super) enum Engine {
    Rten(Box<Model>),
    Onnxruntime(Sessions),
}

impl Engine {
    pub(super) fn load(program: Program, onnxruntime: Option<&Path>) -> Result<Self> {
        if let Some(library) = onnxruntime {
            return Sessions::new(library, program).map(Self::Onnxruntime);
        }
        let mut options = ModelOptions::with_all_ops();
        options.prepack_weights(true);
        Ok(Self::Rten(Box::new(match program {
            Program::File(path) => options.load_file(path)?,
            Program::Built(bytes) => options.load(bytes)?,
        })))
    }

    /// The values of the model's first output.
    pub(super) fn run(&self, inputs: Inputs, threads: Arc<ThreadPool>) -> Result<Vec<f32>> {
        let model = match self {
            Self::Rten(model) => model,
            Self::Onnxruntime(sessions) => return sessions.run(inputs),
        };
        let inputs = inputs.into_iter().filter_map(|(name, values)| {
            let id = model.find_node(name).filter(|id| model.input_ids().contains(id))?;
            Some((id, NdTensor::from_data([1, values.len()], values).into()))
        });
        let output = *model.output_ids().first().context("it has no output")?;
        let options = RunOptions::default().with_thread_pool(Some(threads));
        let [states] = model.run_n(inputs.collect(), [output], Some(options))?;
        Ok(Tensor::<f32>::try_from(states)?.to_vec())
    }
}
