//! A client of Open-Meteo's geocoding and forecast APIs.

use std::time::Duration;

use serde::{Deserialize, de::DeserializeOwned};
use toolyard_base::outbound::{self, Redirects};
use toolyard_runtime::telemetry;
use toolyard_tools::{ErrorKind, ToolError};
use url::Url;

/// Two requests must fit in a tool call's time.
const TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_REPLY: usize = 1 << 20;

pub(crate) struct OpenMeteo {
    client: reqwest::Client,
    forecast: Url,
    search: Url,
}

#[derive(Deserialize)]
pub(crate) struct Place {
    name: String,
    latitude: f64,
    longitude: f64,
    /// The state or region.
    admin1: Option<String>,
    country: Option<String>,
    /// An IANA name.
    pub(crate) timezone: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Current {
    pub(crate) time: String,
    pub(crate) temperature_2m: f64,
    pub(crate) apparent_temperature: Option<f64>,
    pub(crate) relative_humidity_2m: Option<f64>,
    pub(crate) precipitation: Option<f64>,
    pub(crate) weather_code: Option<u8>,
    pub(crate) wind_speed_10m: Option<f64>,
}

/// A series for each variable, with `null` where a model has no value.
#[derive(Deserialize)]
pub(crate) struct Daily {
    pub(crate) time: Vec<String>,
    pub(crate) weather_code: Vec<Option<u8>>,
    pub(crate) temperature_2m_min: Vec<Option<f64>>,
    pub(crate) temperature_2m_max: Vec<Option<f64>>,
    pub(crate) precipitation_sum: Vec<Option<f64>>,
}

impl OpenMeteo {
    pub(crate) fn new(forecast_base: Url, geocoding_base: Url) -> reqwest::Result<Self> {
        Ok(Self {
            client: outbound::builder(Redirects::Anywhere).timeout(TIMEOUT).build()?,
            forecast: endpoint(forecast_base, "forecast"),
            search: endpoint(geocoding_base, "search"),
        })
    }

    /// The best match for a name. The API itself reads a country or region after a comma.
    pub(crate) async fn locate(&self, name: &str) -> Result<Place, ToolError> {
        #[derive(Deserialize)]
        struct Reply {
            #[serde(default)]
            results: Vec<Place>,
        }
        let reply: Reply = self.get(&self.search, &[("name", name), ("count", "1")]).await?;
        reply.results.into_iter().next().ok_or_else(|| {
            ToolError::not_found(format!(
                "No place named {name:?} was found. Give a city, with its country after a comma."
            ))
        })
    }

    pub(crate) async fn current(&self, place: &Place) -> Result<Current, ToolError> {
        #[derive(Deserialize)]
        struct Reply {
            current: Current,
        }
        let variables = "temperature_2m,apparent_temperature,relative_humidity_2m,precipitation,\
                         weather_code,wind_speed_10m";
        Ok(self.weather::<Reply>(place, &[("current", variables)]).await?.current)
    }

    pub(crate) async fn daily(&self, place: &Place, days: u8) -> Result<Daily, ToolError> {
        #[derive(Deserialize)]
        struct Reply {
            daily: Daily,
        }
        let variables = "weather_code,temperature_2m_min,temperature_2m_max,precipitation_sum";
        let query = [("daily", variables), ("forecast_days", &days.to_string())];
        Ok(self.weather::<Reply>(place, &query).await?.daily)
    }

    async fn weather<T: DeserializeOwned>(
        &self,
        place: &Place,
        wanted: &[(&str, &str)],
    ) -> Result<T, ToolError> {
        let (latitude, longitude) = (place.latitude.to_string(), place.longitude.to_string());
        let at = [("latitude", &*latitude), ("longitude", &*longitude), ("timezone", "auto")];
        self.get(&self.forecast, &[&at, wanted].concat()).await
    }

    async fn get<T: DeserializeOwned>(
        &self,
        url: &Url,
        query: &[(&str, &str)],
    ) -> Result<T, ToolError> {
        #[derive(Deserialize)]
        struct Refusal {
            reason: String,
        }
        let mut response =
            telemetry::send(self.client.get(url.clone()).query(query)).await.map_err(outage)?;
        let body = outbound::read_within(&mut response, LARGEST_REPLY).await.map_err(outage)?;
        let body = body.ok_or_else(|| upstream("sent a reply of more than 1 MiB"))?;
        if !response.status().is_success() {
            let reason =
                serde_json::from_slice(&body).map(|Refusal { reason }| format!(": {reason}"));
            return Err(upstream(&format!(
                "answered {}{}",
                response.status(),
                reason.unwrap_or_default()
            )));
        }
        serde_json::from_slice(&body)
            .map_err(|error| upstream(&format!("sent a reply that cannot be read: {error}")))
    }
}

impl Place {
    pub(crate) fn full_name(&self) -> String {
        let parts = [Some(&self.name), self.admin1.as_ref(), self.country.as_ref()];
        let mut parts: Vec<_> = parts.into_iter().flatten().map(String::as_str).collect();
        parts.dedup();
        parts.join(", ")
    }
}

/// The meaning of a WMO weather code.
pub(crate) fn conditions(code: u8) -> Option<&'static str> {
    Some(match code {
        0 => "clear sky",
        1 => "mainly clear",
        2 => "partly cloudy",
        3 => "overcast",
        45 | 48 => "fog",
        51 | 53 | 55 => "drizzle",
        56 | 57 => "freezing drizzle",
        61 => "light rain",
        63 => "rain",
        65 => "heavy rain",
        66 | 67 => "freezing rain",
        71 => "light snow",
        73 | 77 => "snow",
        75 => "heavy snow",
        80..=82 => "rain showers",
        85 | 86 => "snow showers",
        95 | 97 => "thunderstorm",
        96 | 99 => "thunderstorm with hail",
        _ => return None,
    })
}

/// Keeps the base's query, which is where a paid plan's `apikey` goes.
fn endpoint(mut base: Url, name: &str) -> Url {
    let root = base.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
    base.set_path(&format!("{root}/v1/{name}"));
    base
}

fn outage(error: reqwest::Error) -> ToolError {
    // The URL may hold a key.
    let cause = anyhow::Error::new(error.without_url());
    ToolError::unavailable(format!(
        "The weather service cannot be reached: {}.",
        cause.root_cause()
    ))
}

fn upstream(what: &str) -> ToolError {
    ToolError::new(
        ErrorKind::Upstream,
        format!("The weather service {}.", what.trim_end_matches('.')),
    )
}
