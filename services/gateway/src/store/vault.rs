//! Encrypts values under the gateway's own key.

use std::sync::Arc;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::{Engine, engine::general_purpose::STANDARD};
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use toolyard_tools::ToolError;

#[derive(Clone)]
pub(crate) struct Vault(Arc<RandomizedNonceKey>);

impl Vault {
    pub(crate) fn new(key: &SecretString) -> anyhow::Result<Self> {
        let key = RandomizedNonceKey::new(&AES_256_GCM, &Sha256::digest(key.expose_secret()))?;
        Ok(Self(Arc::new(key)))
    }

    /// A nonce, then AES-256-GCM ciphertext. `purpose` is authenticated too, so that what was
    /// encrypted for one opens for no other.
    pub(crate) fn encrypt(
        &self,
        purpose: &str,
        value: &impl Serialize,
    ) -> Result<Vec<u8>, ToolError> {
        let mut bytes = serde_json::to_vec(value).map_err(ToolError::internal)?;
        let nonce = (self.0.seal_in_place_append_tag(Aad::from(purpose), &mut bytes))
            .map_err(ToolError::internal)?;
        Ok([nonce.as_ref().as_slice(), &bytes].concat())
    }

    pub(crate) fn encrypt_as_text(
        &self,
        purpose: &str,
        value: &impl Serialize,
    ) -> Result<String, ToolError> {
        Ok(STANDARD.encode(self.encrypt(purpose, value)?))
    }

    pub(crate) fn decrypt_text<T: DeserializeOwned>(&self, purpose: &str, text: &str) -> Option<T> {
        self.decrypt(purpose, STANDARD.decode(text).ok()?)
    }

    pub(crate) fn decrypt<T: DeserializeOwned>(
        &self,
        purpose: &str,
        mut bytes: Vec<u8>,
    ) -> Option<T> {
        let (nonce, encrypted) = bytes.split_at_mut_checked(NONCE_LEN)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        serde_json::from_slice(self.0.open_in_place(nonce, Aad::from(purpose), encrypted).ok()?)
            .ok()
    }
}
