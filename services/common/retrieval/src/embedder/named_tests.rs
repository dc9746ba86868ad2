//! Models by name. The reranker's encoder stands in for a BERT model that comes as safetensors.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::http::{StatusCode, Uri};
use serde_json::json;
use toolyard_base::Settings;

use super::tests::serve;
use super::*;
use crate::{cosine, model_folder};

const TEXT: &str = "Refunds are paid within a week.";

fn named(name: impl std::fmt::Display) -> Embedder {
    let settings = Settings::default().with("TOOLYARD_EMBEDDING_MODEL", name);
    let embedder = Embedder::from_settings(&settings);
    settings.finish().unwrap();
    embedder
}

/// The default model as an ONNX folder, with these files besides.
fn onnx_folder(files: &[(&str, serde_json::Value)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    };
    for file in pinned::EMBEDDER.files {
        write(file.name, &std::fs::read(file.path_in(&model_folder())).unwrap());
    }
    let config = json!({"model_type": "bert", "hidden_size": 384, "max_position_embeddings": 512});
    for (name, json) in [&("config.json", config)].into_iter().chain(files) {
        write(name, json.to_string().as_bytes());
    }
    folder
}

#[tokio::test]
async fn a_folder_of_onnx_is_run_as_its_files_describe() {
    let default = Embedder::local(ModelSource::Folder(model_folder()));
    let prompts = json!({"prompts": {"query": "Find: ", "document": ""}});
    let folder = onnx_folder(&[("config_sentence_transformers.json", prompts)]);
    let embedder = named(folder.path().display());
    assert_eq!(Path::new(embedder.model()), folder.path());
    let expected = default.embed_passages(&[TEXT.into(), format!("Find: {TEXT}")]).await.unwrap();
    assert_eq!(embedder.embed_passages(&[TEXT.into()]).await.unwrap()[0], expected[0]);
    assert_eq!(embedder.embed_query(TEXT).await.unwrap(), expected[1]);

    let folder = onnx_folder(&[("1_Pooling/config.json", json!({"pooling_mode_cls_token": true}))]);
    let first_token = named(folder.path().display()).embed_query(TEXT).await.unwrap();
    assert!(cosine(&first_token, &expected[0]) < 0.9);
}

#[tokio::test]
async fn a_model_that_would_be_run_wrongly_is_refused_by_cause() {
    for (file, json, cause) in [
        ("modules.json", json!([{"type": "sentence_transformers.models.Dense"}]), "\"Dense\" step"),
        ("1_Pooling/config.json", json!({"pooling_mode_lasttoken": true}), "lasttoken"),
        ("config.json", json!({"model_type": "bert"}), "hidden_size"),
    ] {
        let folder = onnx_folder(&[(file, json)]);
        let error = named(folder.path().display()).dimension().await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_hub_model_of_safetensors_is_downloaded_once_and_then_serves_from_its_folder() {
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let hub = Router::new().fallback(async move |uri: Uri| {
        counter.fetch_add(1, Ordering::SeqCst);
        let file =
            uri.path().strip_prefix("/acme/bert/resolve/v2/").ok_or(StatusCode::NOT_FOUND)?;
        let path = model_folder().join(pinned::RERANKER.name).join(file);
        std::fs::read(path).map_err(|_| StatusCode::NOT_FOUND)
    });
    let cache = tempfile::tempdir().unwrap();
    let source = ModelSource::Hub { base_url: serve(hub).await, cache: cache.path().into() };
    let embedder = |name: &str, source: &ModelSource| {
        Embedder::named(name.parse().unwrap(), source.clone(), None)
    };

    let missing = embedder("acme/typo", &source).dimension().await.unwrap_err().to_string();
    assert!(missing.contains("404") && missing.contains("TOOLYARD_EMBEDDING_MODEL"), "{missing}");
    assert_eq!(embedder("acme/bert@v2", &source).dimension().await.unwrap(), 384);
    requests.store(0, Ordering::SeqCst);
    embedder("acme/bert@v2", &source).dimension().await.unwrap();
    assert_eq!(requests.load(Ordering::SeqCst), 0);

    let offline = embedder("acme/bert@v2", &ModelSource::Folder(source.root()));
    let texts = [TEXT, "Refunds are paid within a month.", "Otters eat fish."].map(String::from);
    let vectors = offline.embed_passages(&texts).await.unwrap();
    assert!(cosine(&vectors[0], &vectors[1]) > cosine(&vectors[0], &vectors[2]));
}
