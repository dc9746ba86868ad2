//! What a model is, as its files say: all that an engine needs to know to run it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{ModelName, pinned};
use crate::Window;

pub(super) const CONFIG: &str = "config.json";
pub(super) const TOKENIZER: &str = "tokenizer.json";
const POOLING: &str = "1_Pooling/config.json";
const MODULES: &str = "modules.json";
const PROMPTS: &str = "config_sentence_transformers.json";
pub(super) const OPTIONAL: [&str; 3] = [POOLING, MODULES, PROMPTS];
/// In the order of preference.
pub(super) const WEIGHTS: [&str; 5] = [
    "model.safetensors",
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
];

/// Room for a full [`Window`], and for a prefix or a question beside it.
const MAX_TOKENS: usize = Window::TOKENS + 34;

#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub weights: Weights,
    pub tokenizer: PathBuf,
    pub output: Output,
    /// The most tokens of an input, with those that mark its start and end.
    pub max_tokens: usize,
    /// RoBERTa's positions begin after its padding token's id.
    pub first_position: usize,
    pub dimension: usize,
    pub query_prefix: String,
    pub passage_prefix: String,
}

#[derive(Clone, Debug)]
pub(crate) enum Weights {
    Onnx(PathBuf),
    Safetensors(PathBuf, Config),
}

/// What is made of the states of an input's tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Output {
    Mean,
    First,
    /// A cross-encoder's one logit.
    Score,
}

/// The fields of `config.json` that matter here.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    model_type: String,
    pub hidden_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub hidden_act: String,
    pub layer_norm_eps: Option<f32>,
    pub position_embedding_type: Option<String>,
    max_position_embeddings: usize,
    pad_token_id: Option<usize>,
}

impl Description {
    pub(crate) fn of_embedder(name: &ModelName, folder: &Path) -> anyhow::Result<Self> {
        if name.is(&pinned::EMBEDDER) {
            return Ok(Self {
                weights: Weights::Onnx(pinned::EMBEDDER_WEIGHTS.path_in(folder)),
                tokenizer: pinned::EMBEDDER_TOKENIZER.path_in(folder),
                output: Output::Mean,
                max_tokens: Window::TOKENS + 2,
                first_position: 0,
                dimension: 384,
                query_prefix: String::new(),
                passage_prefix: String::new(),
            });
        }
        let (query_prefix, passage_prefix) = prefixes(name, folder)?;
        Ok(Self { query_prefix, passage_prefix, ..Self::read(folder, pooling(folder)?)? })
    }

    pub(crate) fn read(folder: &Path, output: Output) -> anyhow::Result<Self> {
        let config = Config::read(folder)?;
        let first_position = if config.is_roberta() {
            config.pad_token_id.unwrap_or(1).saturating_add(1)
        } else {
            0
        };
        let positions = config.max_position_embeddings.saturating_sub(first_position);
        ensure!(
            config.hidden_size > 0 && positions >= Window::TOKENS + 2,
            "its {CONFIG} must give a hidden_size, and max_position_embeddings for 256 tokens"
        );
        let mut files = config.usable_weights().iter().map(|file| folder.join(file));
        let weights = files.find(|path| path.exists()).ok_or_else(|| config.lacks_weights())?;
        Ok(Self {
            tokenizer: folder.join(TOKENIZER),
            output,
            max_tokens: positions.min(MAX_TOKENS),
            first_position,
            dimension: config.hidden_size,
            query_prefix: String::new(),
            passage_prefix: String::new(),
            weights: match weights.extension() {
                Some(extension) if extension == "onnx" => Weights::Onnx(weights),
                _ => Weights::Safetensors(weights, config),
            },
        })
    }
}

impl Config {
    pub(super) fn read(folder: &Path) -> anyhow::Result<Self> {
        read_json(folder, CONFIG)?.with_context(|| format!("it has no {CONFIG}"))
    }

    /// An ONNX file brings its own graph, so it may be of any family.
    pub(super) fn usable_weights(&self) -> &'static [&'static str] {
        if self.model_type == "bert" || self.is_roberta() { &WEIGHTS } else { &WEIGHTS[1..] }
    }

    pub(super) fn lacks_weights(&self) -> anyhow::Error {
        anyhow!(
            "this {:?} model has none of {}; safetensors serve for the BERT and XLM-RoBERTa families",
            self.model_type,
            self.usable_weights().join(", ")
        )
    }

    fn is_roberta(&self) -> bool {
        ["xlm-roberta", "roberta", "camembert"].contains(&self.model_type.as_str())
    }
}

fn pooling(folder: &Path) -> anyhow::Result<Output> {
    for module in read_json::<Vec<Value>>(folder, MODULES)?.unwrap_or_default() {
        let kind = module["type"].as_str().and_then(|path| path.rsplit('.').next()).unwrap_or("");
        let is_known = ["Transformer", "Pooling", "Normalize"].contains(&kind);
        ensure!(is_known, "its {MODULES} has a {kind:?} step, which Toolyard cannot run");
    }
    let Some(fields) = read_json::<HashMap<String, Value>>(folder, POOLING)? else {
        return Ok(Output::Mean);
    };
    let modes = fields.iter().filter_map(|(name, value)| match value {
        Value::Bool(true) => name.strip_prefix("pooling_mode_"),
        Value::String(mode) if name == "pooling_mode" => Some(mode.as_str()),
        _ => None,
    });
    match modes.collect::<Vec<_>>()[..] {
        ["cls_token" | "cls"] => Ok(Output::First),
        ["mean_tokens" | "mean_sqrt_len_tokens" | "mean"] => Ok(Output::Mean),
        ref modes => bail!("it pools by {modes:?}, and not by the mean or the first token"),
    }
}

/// What the model was trained to see before a query, and before a passage.
fn prefixes(name: &ModelName, folder: &Path) -> anyhow::Result<(String, String)> {
    let stated = read_json::<Value>(folder, PROMPTS)?.unwrap_or_default();
    let prompt = |keys: &[&str]| keys.iter().find_map(|key| stated["prompts"][key].as_str());
    // The E5 models say so only in their model cards.
    let is_e5 = name.as_str().rsplit('/').take(1).flat_map(|it| it.split('-')).any(|it| it == "e5");
    let (query, passage) = if is_e5 { ("query: ", "passage: ") } else { ("", "") };
    Ok((
        prompt(&["query"]).unwrap_or(query).to_owned(),
        prompt(&["document", "passage"]).unwrap_or(passage).to_owned(),
    ))
}

fn read_json<T: DeserializeOwned>(folder: &Path, file: &str) -> anyhow::Result<Option<T>> {
    match std::fs::read(folder.join(file)) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        bytes => {
            let bytes = bytes.with_context(|| format!("its {file} cannot be read"))?;
            serde_json::from_slice(&bytes).with_context(|| format!("its {file} is not valid"))
        }
    }
}
