//! Reading a safetensors file a row at a time, so that its floats are never all in memory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;

const MAX_HEADER_BYTES: u64 = 16 << 20;

type DecodeRow = fn(&[u8], &mut Vec<f32>);

pub(super) struct Tensors {
    file: BufReader<File>,
    entries: HashMap<String, Entry>,
    data_start: u64,
    data_bytes: u64,
}

/// Every field has a default, for the sake of the `__metadata__` entry.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    dtype: String,
    shape: Vec<u32>,
    data_offsets: [u64; 2],
}

impl Tensors {
    pub(super) fn open(path: &Path) -> anyhow::Result<Self> {
        const DAMAGED: &str = "it is not a safetensors file";
        let file = File::open(path)?;
        let (size, mut file) = (file.metadata()?.len(), BufReader::with_capacity(1 << 16, file));
        let mut length = [0; 8];
        file.read_exact(&mut length).context(DAMAGED)?;
        let length = u64::from_le_bytes(length);
        ensure!(length <= MAX_HEADER_BYTES && length + 8 <= size, DAMAGED);
        let entries: HashMap<String, Entry> =
            serde_json::from_reader(file.by_ref().take(length)).context(DAMAGED)?;
        let entries = entries.into_iter().map(|(name, entry)| (plain_name(&name), entry)).collect();
        Ok(Self { file, entries, data_start: length + 8, data_bytes: size - length - 8 })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// Hands `visit` each row of a matrix, or the one row of a vector, and returns the shape.
    pub(super) fn rows(
        &mut self,
        name: &str,
        mut visit: impl FnMut(&[f32]),
    ) -> anyhow::Result<[usize; 2]> {
        let entry = self.entries.get(name).with_context(|| format!("it has no tensor {name}"))?;
        let (rows, columns) = match entry.shape[..] {
            [columns] => (1, columns),
            [rows, columns] => (rows, columns),
            _ => bail!("{name} is neither a vector nor a matrix"),
        };
        let (width, decode): (usize, DecodeRow) = match entry.dtype.as_str() {
            "F32" => (4, |bytes, row| decode(bytes, row, f32::from_le_bytes)),
            "BF16" => (2, |bytes, row| decode(bytes, row, from_bf16)),
            "F16" => (2, |bytes, row| decode(bytes, row, from_f16)),
            other => bail!("{name} holds {other}, and not F32, F16 or BF16"),
        };
        let [start, end] = entry.data_offsets;
        let length = (u64::from(rows) * u64::from(columns)).checked_mul(width as u64);
        let is_whole = end <= self.data_bytes && start < end && Some(end - start) == length;
        ensure!(is_whole, "{name} is cut short or damaged");

        self.file.seek(SeekFrom::Start(self.data_start + start))?;
        let (mut bytes, mut row) = (vec![0; columns as usize * width], Vec::new());
        for _ in 0..rows {
            self.file.read_exact(&mut bytes)?;
            decode(&bytes, &mut row);
            visit(&row);
        }
        Ok([rows as usize, columns as usize])
    }
}

/// A model with a head prefixes its encoder's tensors, and an old one has other names for a norm's.
fn plain_name(name: &str) -> String {
    let name = name.trim_start_matches("bert.").trim_start_matches("roberta.");
    name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
}

fn decode<const N: usize>(bytes: &[u8], row: &mut Vec<f32>, value: impl Fn([u8; N]) -> f32) {
    row.clear();
    row.extend(bytes.as_chunks().0.iter().map(|bytes| value(*bytes)));
}

fn from_bf16([low, high]: [u8; 2]) -> f32 {
    f32::from_le_bytes([0, 0, low, high])
}

/// The bits move to their places in an `f32`, and the product makes up for the exponent's bias.
fn from_f16(bytes: [u8; 2]) -> f32 {
    let bits = u32::from(u16::from_le_bytes(bytes));
    f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 2f32.powi(112)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn read(header: &serde_json::Value, data: &[u8]) -> anyhow::Result<Vec<Vec<f32>>> {
        let (header, file) = (header.to_string(), tempfile::NamedTempFile::new()?);
        let length = (header.len() as u64).to_le_bytes();
        std::fs::write(&file, [&length, header.as_bytes(), data].concat())?;
        let mut rows = Vec::new();
        Tensors::open(file.path())?.rows("w", |row| rows.push(row.to_vec()))?;
        Ok(rows)
    }

    #[test]
    fn each_kind_of_float_is_read() {
        for (dtype, data) in [
            ("F32", &[0, 0, 0xc0, 0x3f, 0, 0, 0, 0xc0][..]),
            ("BF16", &[0xc0, 0x3f, 0, 0xc0]),
            ("F16", &[0, 0x3e, 0, 0xc0]),
        ] {
            let entry = json!({"dtype": dtype, "shape": [2, 1], "data_offsets": [0, data.len()]});
            let header = json!({"__metadata__": {"format": "pt"}, "bert.w": entry});
            assert_eq!(read(&header, data).unwrap(), [[1.5], [-2.0]], "{dtype}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_tensor_is_read_only_if_its_header_fits_the_file(
            shape in [prop_oneof![0..3u32, Just(u32::MAX)], prop_oneof![0..3u32, Just(u32::MAX)]],
            offsets in prop::array::uniform2(prop::sample::select(&[0, 4, 8, 12, 16, u64::MAX][..])),
        ) {
            let header = json!({"w": {"dtype": "F32", "shape": shape, "data_offsets": offsets}});
            let bytes = 4 * i128::from(shape[0]) * i128::from(shape[1]);
            let fits = bytes > 0 && offsets[1] <= 12
                && i128::from(offsets[1]) - i128::from(offsets[0]) == bytes;
            prop_assert_eq!(read(&header, &[0; 12]).is_ok(), fits);
        }
    }
}
