use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::*;
use crate::{cosine, model_folder};

#[tokio::test]
async fn the_local_model_places_like_texts_together() {
    let embedder = Embedder::local(ModelSource::Folder(model_folder()));
    let query = embedder.embed_query("How do I get my money back?").await.unwrap();
    let texts = ["Refunds are paid within a week.".into(), "Otters eat fish. ".repeat(9999)];
    let vectors = embedder.embed_passages(&texts).await.unwrap();

    assert_eq!(query.len(), embedder.dimension().await.unwrap());
    assert!(cosine(&query, &vectors[0]) > 0.4 && cosine(&query, &vectors[1]) < 0.15);
    assert!(cosine(&embedder.embed_query(&texts[0]).await.unwrap(), &vectors[0]) > 0.9999);
    assert_eq!(embedder.window().await.unwrap().count(&"word ".repeat(200)), 200);
}

#[tokio::test]
async fn the_model_is_downloaded_once_even_by_two_at_a_time_and_mended_if_damaged() {
    let (folder, requests) = (model_folder(), Arc::new(AtomicUsize::new(0)));
    let counter = requests.clone();
    let hub = get(async move |Path(path): Path<String>| {
        counter.fetch_add(1, Ordering::SeqCst);
        let file = if path.ends_with(".onnx") {
            pinned::EMBEDDER_WEIGHTS
        } else {
            pinned::EMBEDDER_TOKENIZER
        };
        std::fs::read(file.path_in(&folder)).unwrap()
    });
    let cache = tempfile::tempdir().unwrap();
    let base_url = serve(Router::new().route("/{*path}", hub)).await;
    let source = ModelSource::Hub { base_url, cache: cache.path().into() };

    let (fetched, _) = tokio::try_join!(source.fetch(), source.fetch()).unwrap();
    assert_eq!(std::fs::read_dir(&fetched).unwrap().count(), 2);
    requests.store(0, Ordering::SeqCst);
    std::fs::write(fetched.join("tokenizer.json"), "{").unwrap();
    let damaged = ModelSource::Folder(fetched.clone()).fetch().await.unwrap_err();
    assert!(damaged.to_string().contains("tokenizer.json is damaged"), "{damaged}");
    source.fetch().await.unwrap();
    assert_eq!(requests.load(Ordering::SeqCst), 1);
    ModelSource::Folder(fetched).fetch().await.unwrap();
}

#[tokio::test]
async fn a_failed_download_keeps_nothing_and_says_how_to_supply_the_model() {
    let portal = Router::new().fallback(async || "Please sign in");
    for (hub, cause) in [(Router::new(), "404"), (portal, "checksum")] {
        let cache = tempfile::tempdir().unwrap();
        let source = ModelSource::Hub { base_url: serve(hub).await, cache: cache.path().into() };
        let error = source.fetch().await.unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("TOOLYARD_MODEL_DIR"), "{error}");
        assert_eq!(std::fs::read_dir(cache.path().join("all-MiniLM-L6-v2")).unwrap().count(), 0);
    }
}

#[tokio::test]
async fn an_endpoint_is_retried_and_its_vectors_are_ordered_and_normalized() {
    let requests = Arc::new(AtomicUsize::new(0));
    let api = post(async move |headers: HeaderMap, Json(body): Json<Value>| {
        if headers["authorization"] != "Bearer right" {
            return Err((StatusCode::UNAUTHORIZED, "Incorrect API key"));
        }
        if requests.fetch_add(1, Ordering::SeqCst) == 0 {
            return Err((StatusCode::TOO_MANY_REQUESTS, "Slow down"));
        }
        assert_eq!(body, json!({"model": "m", "input": ["a", "b"]}));
        let data = json!([{"index": 1, "embedding": [0, 2]}, {"index": 0, "embedding": [3, 4]}]);
        Ok(Json(json!({ "data": data })))
    });
    let base_url = serve(Router::new().route("/v1/embeddings", api)).await + "/v1/";
    let with_key = |key: &str| {
        let (base_url, api_key) = (base_url.clone(), Some(key.into()));
        Embedder::remote(Endpoint { base_url, model: "m".into(), api_key })
    };

    let vectors = with_key("right").embed_passages(&["a".into(), "b".into()]).await.unwrap();
    assert_eq!(vectors, [[0.6, 0.8], [0.0, 1.0]]);
    let error = with_key("wrong").embed_query("a").await.unwrap_err().to_string();
    assert!(error.contains("401") && error.contains("Incorrect API key"), "{error}");
}

#[tokio::test]
async fn batches_that_succeeded_are_not_paid_for_again() {
    let (requests, paid) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let (counter, bill) = (requests.clone(), paid.clone());
    let api = post(async move |Json(body): Json<Value>| {
        let wait = |seconds| Err((StatusCode::TOO_MANY_REQUESTS, [("retry-after", seconds)]));
        match counter.fetch_add(1, Ordering::SeqCst) {
            1 => return wait("3600"),
            2 => return wait("60"),
            3 => return wait("1"),
            _ => {}
        }
        let texts = body["input"].as_array().unwrap();
        bill.fetch_add(texts.len(), Ordering::SeqCst);
        let item = |(index, text): (usize, &Value)| json!({"index": index, "embedding": [1, text.as_str().unwrap().len()]});
        Ok(Json(json!({"data": texts.iter().enumerate().map(item).collect::<Value>()})))
    });
    let base_url = serve(Router::new().route("/embeddings", api)).await;
    let embedder = Embedder::remote(Endpoint { base_url, model: "m".into(), api_key: None });
    let mut texts: Vec<_> = (1..=70).map(|length| "x".repeat(length)).collect();

    let error = embedder.embed_passages(&texts).await.unwrap_err().to_string();
    assert!(error.contains("429") && error.contains("a wait of 3600 s"), "{error}");
    let error = embedder.embed_query("x").await.unwrap_err().to_string();
    assert!(error.contains("a wait of 60 s"), "{error}");

    texts.reverse();
    let vectors = embedder.embed_passages(&texts).await.unwrap();
    let lengths = vectors.iter().map(|vector| (vector[1] / vector[0]).round() as usize);
    assert!(lengths.eq((1..=70).rev()));
    assert_eq!((requests.load(Ordering::SeqCst), paid.load(Ordering::SeqCst)), (6, 70));
}

pub(super) async fn serve(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}
