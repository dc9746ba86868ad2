//! The graph of a BERT or XLM-RoBERTa encoder, for weights that come without one.
//!
//! It reads one text at a time, so there is no padding to mask.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::description::{Config, Output};
use super::graph::{Graph, Quantized};
use super::onnx::Attribute;
use super::safetensors::Tensors;

struct Encoder<'a> {
    graph: Graph,
    config: &'a Config,
}

/// The bytes of an ONNX model.
pub(super) fn build(weights: &Path, config: &Config, output: Output) -> Result<Vec<u8>> {
    let (width, heads) = (config.hidden_size, config.num_attention_heads);
    ensure!(heads > 0 && width % heads == 0, "{heads} attention heads cannot share {width} values");
    ensure!(config.num_hidden_layers > 0, "its config.json gives no num_hidden_layers");
    ensure!(config.hidden_act == "gelu", "its activation is {:?}, not gelu", config.hidden_act);
    if let Some(kind) = config.position_embedding_type.as_ref().filter(|kind| *kind != "absolute") {
        bail!("its positions are {kind:?}, not absolute");
    }

    let mut encoder = Encoder { graph: Graph::new(Tensors::open(weights)?), config };
    let mut states = encoder.embeddings()?;
    for layer in 0..config.num_hidden_layers {
        let is_first_only = layer + 1 == config.num_hidden_layers && output != Output::Mean;
        states = encoder.layer(&states, &format!("encoder.layer.{layer}"), is_first_only)?;
    }
    if output == Output::Score {
        states = encoder.classifier(&states)?;
    }
    Ok(encoder.graph.finish(&states))
}

impl Encoder<'_> {
    fn embeddings(&mut self) -> Result<String> {
        let words = self.graph.lookup("input_ids", "embeddings.word_embeddings")?;
        let types = self.graph.lookup("token_type_ids", "embeddings.token_type_embeddings")?;
        let positions = self.graph.lookup("position_ids", "embeddings.position_embeddings")?;
        let typed = self.graph.apply("Add", &[&words, &types]);
        self.add_and_norm(&typed, &positions, "embeddings")
    }

    /// Where only the first token's state is wanted, most of the layer's work is spared.
    fn layer(&mut self, states: &str, name: &str, is_first_only: bool) -> Result<String> {
        let wanted = if is_first_only {
            let first = self.graph.integers(&[0]);
            self.graph.apply_with("Gather", &[states, &first], Attribute::of_int("axis", 1))
        } else {
            states.to_owned()
        };
        let all = self.graph.quantize(states);
        let first = is_first_only.then(|| self.graph.quantize(&wanted));
        let mixed = self.attention(first.as_ref().unwrap_or(&all), &all, name)?;
        let mixed = self.graph.dense(&mixed, &format!("{name}.attention.output.dense"))?;
        let attended = self.add_and_norm(&mixed, &wanted, &format!("{name}.attention.output"))?;

        let wide = self.graph.dense(&attended, &format!("{name}.intermediate.dense"))?;
        let wide = self.graph.apply("Gelu", &[&wide]);
        let narrow = self.graph.dense(&wide, &format!("{name}.output.dense"))?;
        self.add_and_norm(&narrow, &attended, &format!("{name}.output"))
    }

    fn attention(&mut self, from: &Quantized, to: &Quantized, layer: &str) -> Result<String> {
        let (width, heads) =
            (self.config.hidden_size as i64, self.config.num_attention_heads as i64);
        let graph = &mut self.graph;
        let by_head = graph.integers(&[1, -1, heads, width / heads]);
        let mut project = |states: &Quantized, part: &str, order: &[i64]| {
            let projected = graph.linear(states, &format!("{layer}.attention.self.{part}"))?;
            let split = graph.apply("Reshape", &[&projected, &by_head]);
            Result::<_>::Ok(graph.apply_with(
                "Transpose",
                &[&split],
                Attribute::of_ints("perm", order),
            ))
        };
        let queries = project(from, "query", &[0, 2, 1, 3])?;
        let keys = project(to, "key", &[0, 2, 3, 1])?;
        let values = project(to, "value", &[0, 2, 1, 3])?;

        let scale = graph.floats(&[], &[((width / heads) as f32).sqrt().recip()]);
        let scores = graph.apply("MatMul", &[&queries, &keys]);
        let scores = graph.apply("Mul", &[&scores, &scale]);
        let shares = graph.apply_with("Softmax", &[&scores], Attribute::of_int("axis", -1));
        let mixed = graph.apply("MatMul", &[&shares, &values]);
        let mixed =
            graph.apply_with("Transpose", &[&mixed], Attribute::of_ints("perm", &[0, 2, 1, 3]));
        let whole = graph.integers(&[1, -1, width]);
        Ok(graph.apply("Reshape", &[&mixed, &whole]))
    }

    fn classifier(&mut self, state: &str) -> Result<String> {
        let has = |tensor| self.graph.tensors.has(tensor);
        let (hidden, last) = match (has("classifier.weight"), has("classifier.out_proj.weight")) {
            (true, _) => ("pooler.dense", "classifier"),
            (_, true) => ("classifier.dense", "classifier.out_proj"),
            _ => bail!("it has no classifier, so it is not a cross-encoder"),
        };
        let pooled = self.graph.dense(state, hidden)?;
        let pooled = self.graph.apply("Tanh", &[&pooled]);
        self.graph.dense(&pooled, last)
    }

    fn add_and_norm(&mut self, a: &str, b: &str, layer: &str) -> Result<String> {
        let sum = self.graph.apply("Add", &[a, b]);
        let epsilon = self.config.layer_norm_eps.unwrap_or(1e-12);
        self.graph.norm(&sum, &format!("{layer}.LayerNorm"), epsilon)
    }
}
