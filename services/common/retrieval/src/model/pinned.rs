//! The default models, whose files are known to the byte.

pub(crate) struct Pinned {
    pub name: &'static str,
    pub revision: &'static str,
    pub files: &'static [PinnedFile],
}

pub(crate) struct PinnedFile {
    /// Its path in the model's repository.
    pub name: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

pub(crate) const EMBEDDER: Pinned = Pinned {
    name: "Xenova/all-MiniLM-L6-v2",
    revision: "751bff37182d3f1213fa05d7196b954e230abad9",
    files: &[EMBEDDER_WEIGHTS, EMBEDDER_TOKENIZER],
};
pub(crate) const EMBEDDER_WEIGHTS: PinnedFile = PinnedFile {
    name: "onnx/model_quantized.onnx",
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
pub(crate) const EMBEDDER_TOKENIZER: PinnedFile = PinnedFile {
    name: "tokenizer.json",
    bytes: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};

pub(crate) const RERANKER: Pinned = Pinned {
    name: "cross-encoder/ms-marco-MiniLM-L6-v2",
    revision: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    files: &[
        PinnedFile {
            name: "config.json",
            bytes: 794,
            sha256: "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc",
        },
        PinnedFile {
            name: "tokenizer.json",
            bytes: 711_396,
            sha256: "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        },
        PinnedFile {
            name: "model.safetensors",
            bytes: 90_870_598,
            sha256: "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
        },
    ],
};

impl PinnedFile {
    /// A folder may be a copy of the model's repository, or hold just the files.
    pub(crate) fn path_in(&self, folder: &std::path::Path) -> std::path::PathBuf {
        let as_published = folder.join(self.name);
        if as_published.exists() {
            as_published
        } else {
            folder.join(self.name.trim_start_matches("onnx/"))
        }
    }
}
