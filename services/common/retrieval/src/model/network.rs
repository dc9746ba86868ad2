//! A described model, from a text to its output.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use rten::ThreadPool;
use tokenizers::{Encoding, PostProcessor, Tokenizer, TruncationDirection};

use super::bert;
use super::description::{Description, Output, Weights};
use super::engine::{Engine, Program};

/// The most of a pair that its question may take.
const MAX_QUESTION_TOKENS: usize = 64;

pub(crate) struct Network {
    pub tokenizer: Arc<Tokenizer>,
    pub description: Description,
    engine: Engine,
}

impl Network {
    /// `onnxruntime` is the path of that library, to use in place of the built-in engine.
    pub(crate) fn load(
        description: Description,
        onnxruntime: Option<&Path>,
    ) -> anyhow::Result<Self> {
        let mut tokenizer = Tokenizer::from_file(&description.tokenizer)
            .map_err(|error| anyhow!("cannot load {}: {error}", description.tokenizer.display()))?;
        // The file may ask for padding, and for cutting at less than the model can read.
        tokenizer.with_padding(None).with_truncation(None).map_err(anyhow::Error::from_boxed)?;

        let (path, program) = match &description.weights {
            Weights::Onnx(path) => (path, Ok(Program::File(path.clone()))),
            Weights::Safetensors(path, config) => {
                (path, bert::build(path, config, description.output).map(Program::Built))
            }
        };
        let engine = program.and_then(|program| Engine::load(program, onnxruntime));
        let engine = engine.with_context(|| format!("cannot load {}", path.display()))?;
        Ok(Self { tokenizer: Arc::new(tokenizer), description, engine })
    }

    /// The [`Output`] for a text, which a cross-encoder reads after a `question`.
    pub(crate) fn run(
        &self,
        question: Option<&str>,
        text: &str,
        threads: Arc<ThreadPool>,
    ) -> anyhow::Result<Vec<f32>> {
        let encoding = self.encode(question, text).map_err(anyhow::Error::from_boxed)?;
        let (length, first) = (encoding.len(), self.description.first_position);
        let signed = |ids: &[u32]| ids.iter().map(|&id| id as i32).collect::<Vec<_>>();
        let inputs = [
            ("input_ids", signed(encoding.get_ids())),
            ("attention_mask", vec![1; length]),
            // RoBERTa has one type of token.
            (
                "token_type_ids",
                if first > 0 { vec![0; length] } else { signed(encoding.get_type_ids()) },
            ),
            ("position_ids", (first..first + length).map(|position| position as i32).collect()),
        ];
        self.pool(self.engine.run(inputs, threads)?)
    }

    fn encode(&self, question: Option<&str>, text: &str) -> tokenizers::Result<Encoding> {
        let start_of = |text: &str, tokens: usize| {
            let mut encoding = self.tokenizer.encode_fast(text, false)?;
            encoding.truncate(tokens, 0, TruncationDirection::Right);
            encoding.take_overflowing();
            tokenizers::Result::Ok(encoding)
        };
        let processor = self.tokenizer.get_post_processor();
        let marks = processor.map_or(0, |processor| processor.added_tokens(question.is_some()));
        let room = self.description.max_tokens.saturating_sub(marks);
        let Some(question) = question else {
            return self.tokenizer.post_process(start_of(text, room)?, None, true);
        };
        let question = start_of(question, MAX_QUESTION_TOKENS)?;
        let text = start_of(text, room.saturating_sub(question.len()))?;
        self.tokenizer.post_process(question, Some(text), true)
    }

    fn pool(&self, mut states: Vec<f32>) -> anyhow::Result<Vec<f32>> {
        let Description { output, dimension, .. } = self.description;
        if output == Output::Score {
            ensure!(states.len() == 1 && states[0].is_finite(), "it does not give one score");
            return Ok(states);
        }
        ensure!(
            states.len().is_multiple_of(dimension),
            "its output is not of {dimension} dimensions"
        );
        if output == Output::First {
            states.truncate(dimension);
        }
        // Once normalised, the sum of the tokens' states equals their mean.
        let mut sum = vec![0.0; dimension];
        for state in states.chunks_exact(dimension) {
            sum.iter_mut().zip(state).for_each(|(sum, value)| *sum += value);
        }
        crate::vector::normalized(sum).context("it returned an empty vector")
    }
}
