//! Local models in a running service: those that are missing, and one for other languages.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Client, Site, eventually};

const SERVICE: &str = "mcp-knowledge";
const MULTILINGUAL: &str = "ibm-granite/granite-embedding-107m-multilingual";

/// Each language's notes on holidays, passwords and parking, and then a question for each.
const LANGUAGES: [(&str, [&str; 3], [&str; 3]); 3] = [
    (
        "de",
        [
            "Alle Beschäftigten haben Anspruch auf dreißig Tage Erholungsurlaub im Jahr.",
            "Ein vergessenes Kennwort setzt der Helpdesk nach einem Anruf zurück.",
            "Fahrzeuge können kostenlos in der Tiefgarage abgestellt werden.",
        ],
        [
            "Wie lange habe ich Ferien?",
            "Ich weiß mein Passwort nicht mehr",
            "Wo parke ich mein Auto?",
        ],
    ),
    (
        "ru",
        [
            "Каждому сотруднику положено двадцать восемь дней отпуска в год.",
            "Забытый пароль сбрасывает служба поддержки после звонка.",
            "Автомобиль можно бесплатно оставить в подземном гараже.",
        ],
        [
            "Сколько можно отдыхать?",
            "Что делать, если я не помню пароля?",
            "Где припарковать машину?",
        ],
    ),
    (
        "zh",
        [
            "每位员工每年享有十五天带薪年假。",
            "忘记密码时，请致电服务台进行重置。",
            "车辆可以免费停放在地下车库。",
        ],
        ["我能休息多久？", "账号登录不了怎么办？", "哪里有停车位？"],
    ),
];
const IN_ENGLISH: [&str; 3] =
    ["How much vacation do I get?", "I forgot my password", "Where can I park my car?"];

async fn ask(client: &Client, question: &str, tags: &[&str]) -> Value {
    client.call("query_knowledge_base", json!({"question": question, "tags": tags})).await.ok()
}

#[tokio::test]
#[ignore = "needs the multilingual model"]
async fn the_multilingual_model_finds_a_passage_from_its_language_and_from_english() {
    let site = Site::new().with("TOOLYARD_EMBEDDING_MODEL", MULTILINGUAL);
    let service = site.serve(SERVICE).await;
    let client = service.client();
    for (language, notes, questions) in LANGUAGES {
        for (number, text) in notes.iter().enumerate() {
            let id = format!("{language}{number}");
            let note =
                json!({"document_id": id, "title": "2024", "text": text, "tags": [language]});
            client.call("add_document", note).await.ok();
        }
        for (number, question) in (0..3).cycle().zip(questions.iter().chain(&IN_ENGLISH)) {
            let found = ask(&client, question, &[language]).await;
            assert_eq!(found["passages"][0]["text"], notes[number], "{question}: {found}");
        }
    }
}

#[tokio::test]
async fn ingest_suggests_the_multilingual_model_once_for_text_that_is_not_english() {
    let stack = Site::new().up().await;
    let [(_, german, _), (_, russian, _), _] = LANGUAGES;
    for (name, text) in [("de.md", german[0]), ("ru.md", russian[0]), ("en.md", IN_ENGLISH[0])] {
        std::fs::write(stack.path().join(name), text).unwrap();
    }
    let warnings = stack.toolyard(&["ingest", "de.md", "ru.md", "en.md"]).run().await.stderr;
    assert_eq!(warnings.matches(MULTILINGUAL).count(), 1, "{warnings}");
    let warned = ["de.md:", "ru.md:", "en.md:"].map(|name| warnings.contains(name));
    assert_eq!(warned, [true, true, false], "{warnings}");
}

#[tokio::test]
async fn a_model_folder_without_the_reranker_costs_only_reranking() {
    let site = Site::new().with("TOOLYARD_SAMPLES", true);
    let (whole, older) = (site.setting("TOOLYARD_MODEL_DIR").to_owned(), site.path().join("model"));
    std::fs::create_dir(&older).unwrap();
    for file in ["model_quantized.onnx", "tokenizer.json"] {
        std::fs::copy(format!("{whole}/{file}"), older.join(file)).unwrap();
    }
    let site = site.with("TOOLYARD_MODEL_DIR", older.display());
    let service = site.serve(SERVICE).await;
    eventually("a warning", async || service.log().contains("passages are not reranked")).await;
    let found = ask(&service.client(), "How long are my holidays?", &[]).await;
    assert_eq!([&found["ranking"], &found["passages"][0]["section"]], ["hybrid", "Vacation"]);

    let fetched = site.toolyard(&["model", "fetch"]).run().await;
    assert!(fetched.stderr.contains("passages are not reranked"), "{fetched:?}");
    assert_eq!(fetched.success().trim_end(), older.to_str().unwrap());
}

#[tokio::test]
async fn a_model_that_cannot_be_downloaded_leaves_search_by_words() {
    let site = Site::new().with("TOOLYARD_SAMPLES", true);
    site.serve(SERVICE).await.stop(Signal::SIGTERM).await;
    let site = site.with("TOOLYARD_MODEL_DIR", "");
    let service = site.serve(SERVICE).await;
    let (client, log) = (service.client(), service.log());
    assert!(log.contains("404") && log.contains("set TOOLYARD_MODEL_DIR"), "{log}");

    let found = ask(&client, "vacation days", &[]).await;
    assert_eq!([&found["ranking"], &found["passages"][0]["section"]], ["lexical", "Vacation"]);
    let note = json!({"title": "Note", "text": "Otters eat fish."});
    client.call("add_document", note).await.assert_problem(503, "set TOOLYARD_MODEL_DIR");
    client.call("delete_document", json!({"document_id": "team-handbook"})).await.ok();
    assert_eq!(client.get("/health").await.ok()["checks"]["embeddings"]["status"], "degraded");
}
