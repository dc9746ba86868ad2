//! Writing an ONNX graph whose layers come from a safetensors file, with matrices of 8-bit integers.

use prost::Message;

use super::onnx::{self, Attribute, FLOAT, INT8, INT64};
use super::safetensors::Tensors;

/// Without VNNI, x86 adds pairs of products in 16 bits, which larger weights would overflow.
const LARGEST_WEIGHT: f32 = 63.0;

/// Values are known by their names.
pub(super) struct Graph {
    pub tensors: Tensors,
    graph: onnx::Graph,
}

/// A value in 8 bits, with its scale and its zero point.
pub(super) struct Quantized([String; 3]);

/// A matrix in 8 bits, with a scale for each row.
struct Matrix {
    shape: [usize; 2],
    values: Vec<u8>,
    scales: Vec<f32>,
}

impl Graph {
    pub(super) fn new(tensors: Tensors) -> Self {
        Self { tensors, graph: onnx::Graph::default() }
    }

    pub(super) fn finish(mut self, output: &str) -> Vec<u8> {
        self.graph.outputs.push(onnx::Value::untyped(output));
        let operators = onnx::OperatorSet { domain: String::new(), version: 20 };
        onnx::Model { ir_version: 9, graph: self.graph, operators }.encode_to_vec()
    }

    pub(super) fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        let [output] = self.node(operator, inputs, None);
        output
    }

    pub(super) fn apply_with(&mut self, operator: &str, inputs: &[&str], how: Attribute) -> String {
        let [output] = self.node(operator, inputs, Some(how));
        output
    }

    pub(super) fn integers(&mut self, values: &[i64]) -> String {
        let data = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.constant(INT64, &[values.len()], data)
    }

    pub(super) fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(FLOAT, shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// Adds an input of ids, and looks each up in a table.
    pub(super) fn lookup(&mut self, input: &str, table: &str) -> anyhow::Result<String> {
        self.graph.inputs.push(onnx::Value::of_tokens(input));
        let Matrix { shape, values, scales } = self.matrix(table, i8::MAX.into())?;
        let (table, scales) =
            (self.constant(INT8, &shape, values), self.floats(&[shape[0], 1], &scales));
        let (rows, scales) =
            (self.apply("Gather", &[&table, input]), self.apply("Gather", &[&scales, input]));
        let rows = self.as_floats(&rows);
        Ok(self.apply("Mul", &[&rows, &scales]))
    }

    pub(super) fn quantize(&mut self, value: &str) -> Quantized {
        Quantized(self.node("DynamicQuantizeLinear", &[value], None))
    }

    pub(super) fn linear(&mut self, input: &Quantized, layer: &str) -> anyhow::Result<String> {
        let Matrix { shape: [outputs, inputs], values, scales } =
            self.matrix(layer, LARGEST_WEIGHT)?;
        let column = |column: usize| values[column..].iter().step_by(inputs).copied();
        let weights =
            self.constant(INT8, &[inputs, outputs], (0..inputs).flat_map(column).collect());
        let zeros = self.constant(INT8, &[outputs], vec![0; outputs]);
        let (scales, bias) = (self.floats(&[outputs], &scales), self.vector(layer, "bias")?);

        let Quantized([value, scale, zero]) = input;
        let product = self.apply("MatMulInteger", &[value, &weights, zero, &zeros]);
        let (product, scales) = (self.as_floats(&product), self.apply("Mul", &[scale, &scales]));
        let product = self.apply("Mul", &[&product, &scales]);
        Ok(self.apply("Add", &[&product, &bias]))
    }

    pub(super) fn dense(&mut self, input: &str, layer: &str) -> anyhow::Result<String> {
        let input = self.quantize(input);
        self.linear(&input, layer)
    }

    pub(super) fn norm(
        &mut self,
        input: &str,
        layer: &str,
        epsilon: f32,
    ) -> anyhow::Result<String> {
        let (weight, bias) = (self.vector(layer, "weight")?, self.vector(layer, "bias")?);
        let epsilon = Attribute::of_float("epsilon", epsilon);
        Ok(self.apply_with("LayerNormalization", &[input, &weight, &bias], epsilon))
    }

    fn as_floats(&mut self, value: &str) -> String {
        self.apply_with("Cast", &[value], Attribute::of_int("to", FLOAT.into()))
    }

    fn vector(&mut self, layer: &str, part: &str) -> anyhow::Result<String> {
        let mut values = Vec::new();
        self.tensors.rows(&format!("{layer}.{part}"), |row| values.extend(row))?;
        Ok(self.floats(&[values.len()], &values))
    }

    fn matrix(&mut self, layer: &str, largest: f32) -> anyhow::Result<Matrix> {
        let (mut values, mut scales) = (Vec::new(), Vec::new());
        let shape = self.tensors.rows(&format!("{layer}.weight"), |row| {
            let scale = row.iter().fold(f32::EPSILON, |max, value| max.max(value.abs())) / largest;
            let nearest = |value: &f32| (value / scale + 0.5f32.copysign(*value)) as i8;
            values.extend(row.iter().map(|value| nearest(value).cast_unsigned()));
            scales.push(scale);
        })?;
        Ok(Matrix { shape, values, scales })
    }

    fn constant(&mut self, element: i32, shape: &[usize], data: Vec<u8>) -> String {
        let name = format!("constant{}", self.graph.constants.len());
        let shape = shape.iter().map(|&size| size as i64).collect();
        self.graph.constants.push(onnx::Tensor { shape, element, name: name.clone(), data });
        name
    }

    fn node<const N: usize>(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attribute: Option<Attribute>,
    ) -> [String; N] {
        let outputs = std::array::from_fn(|n| format!("{operator}{}.{n}", self.graph.nodes.len()));
        self.graph.nodes.push(onnx::Node {
            inputs: inputs.iter().map(|&input| input.to_owned()).collect(),
            outputs: outputs.to_vec(),
            operator: operator.to_owned(),
            attributes: attribute.into_iter().collect(),
        });
        outputs
    }
}
