use futures::future::join_all;

use super::*;

const QUESTION: &str = "How many people live in Berlin?";

fn reranker() -> Reranker {
    Reranker::new(ModelName::of(&pinned::RERANKER), ModelSource::Folder(crate::model_folder()))
}

/// The expected logits are onnxruntime's, on the publisher's own graph of 32-bit floats.
#[tokio::test]
async fn the_built_graph_scores_as_the_published_one_does() {
    let texts = [
        "Berlin has about 3.7 million inhabitants.".into(),
        "Berlin is known for its museums.".into(),
        "Otters eat fish.".into(),
        "Otters eat fish. ".repeat(9999),
        String::new(),
    ];
    let scores = reranker().score(QUESTION, &texts).await.unwrap();
    assert_eq!(scores.len(), texts.len());
    for (score, expected) in scores.iter().zip([8.78, -4.30, -11.18]) {
        assert!((score - expected).abs() < 0.5, "{scores:?}");
    }
}

#[tokio::test]
async fn under_load_it_gives_way_and_then_serves_again() {
    let (reranker, texts) = (reranker(), vec!["Otters eat fish.".to_owned(); 20]);
    reranker.score(QUESTION, &[]).await.unwrap();
    let calls = (0..=CALLS_PER_THREAD * MAX_THREADS).map(|_| reranker.score(QUESTION, &texts));
    let outcomes = join_all(calls).await;
    assert!(outcomes[0].is_ok() && outcomes.contains(&Err(RerankError::Busy)), "{outcomes:?}");
    reranker.score(QUESTION, &texts).await.unwrap();
}

#[tokio::test]
async fn a_missing_model_and_one_turned_off_are_told_apart() {
    let folder = tempfile::tempdir().unwrap();
    let settings = || Settings::default().with("TOOLYARD_MODEL_DIR", folder.path().display());
    let error = Reranker::from_settings(&settings()).score("a", &[]).await.unwrap_err();
    assert!(error.to_string().contains("ms-marco-MiniLM-L6-v2/config.json cannot be read"));
    let off = Reranker::from_settings(&settings().with(MODEL, "none"));
    assert_eq!(off.score("a", &[]).await, Err(RerankError::Off));
}
