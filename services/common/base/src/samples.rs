use crate::Settings;

/// Whether a service adds its sample data at start.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Samples {
    Never,
    /// Only to a store that has never had them, so that one that was deleted stays deleted.
    Once,
    /// Each one that is missing.
    Restore,
}

impl Samples {
    pub fn read(settings: &Settings) -> Self {
        match (settings.flag("TOOLYARD_SAMPLES"), settings.flag("TOOLYARD_RESTORE_SAMPLES")) {
            (_, true) => Self::Restore,
            (true, false) => Self::Once,
            (false, false) => Self::Never,
        }
    }

    /// `had_them` asks the store, and is awaited only if the answer matters.
    pub async fn are_due<E>(
        self,
        had_them: impl Future<Output = Result<bool, E>>,
    ) -> Result<bool, E> {
        Ok(self == Self::Restore || (self == Self::Once && !had_them.await?))
    }
}
