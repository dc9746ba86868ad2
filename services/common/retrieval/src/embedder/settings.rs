//! The embedder's settings, which every service that embeds reads the same way.

use toolyard_base::Settings;

use super::{Embedder, Endpoint};
use crate::model::{ModelName, ModelSource, pinned};

const URL: &str = "TOOLYARD_EMBEDDING_URL";
const MODEL: &str = "TOOLYARD_EMBEDDING_MODEL";

impl Embedder {
    /// The configured embedder. Services that share their settings share one copy of the model.
    pub fn from_settings(settings: &Settings) -> Self {
        settings.shared(|| match endpoint(settings) {
            Some(endpoint) => Self::remote(endpoint),
            None => {
                let name =
                    if settings.text(URL).is_none() { settings.optional(MODEL) } else { None };
                let name = name.unwrap_or_else(|| ModelName::of(&pinned::EMBEDDER));
                let onnxruntime = settings.optional("TOOLYARD_ONNXRUNTIME");
                Self::named(name, ModelSource::from_settings(settings), onnxruntime)
            }
        })
    }
}

impl ModelSource {
    pub fn from_settings(settings: &Settings) -> Self {
        let hub = settings.url("TOOLYARD_MODEL_URL").map_or(Self::DEFAULT_HUB.into(), String::from);
        settings.optional("TOOLYARD_MODEL_DIR").map_or_else(|| Self::hub(hub), Self::Folder)
    }
}

fn endpoint(settings: &Settings) -> Option<Endpoint> {
    let api_key = settings.secret("TOOLYARD_EMBEDDING_API_KEY");
    match (settings.url(URL), settings.optional(MODEL)) {
        (Some(url), _) if url.password().is_some() => {
            settings.reject(URL, "must hold no password; use TOOLYARD_EMBEDDING_API_KEY");
        }
        (Some(url), Some(model)) => return Some(Endpoint { base_url: url.into(), model, api_key }),
        (Some(_), None) => settings.reject(MODEL, format!("must be set with {URL}")),
        (None, _) => {}
    }
    None
}
