//! Temperatures and Base64.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Number;
use toolyard_tools::{Answer, ToolError};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Temperature {
    /// The temperature to convert, in degrees.
    temperature: f64,
    /// The unit that it is in: C (Celsius, centigrade) or F (Fahrenheit). The result is in the other.
    from_unit: Unit,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
enum Unit {
    C,
    F,
}

pub(crate) fn temperature(request: Temperature) -> Result<Answer<Number>, ToolError> {
    let Temperature { temperature, from_unit } = request;
    let (absolute_zero, converted) = match from_unit {
        Unit::C => (-273.15, temperature * 1.8 + 32.0),
        Unit::F => (-459.67, (temperature - 32.0) / 1.8),
    };
    if temperature < absolute_zero {
        return Err(ToolError::invalid(format!(
            "{temperature} is below absolute zero, which is {absolute_zero} in that unit."
        )));
    }
    // Ten decimals drop the noise of binary fractions, so that 98.6 °F is 37 °C.
    let decimal = format!("{:.10}", converted + 0.0);
    let result = decimal.trim_end_matches('0').trim_end_matches('.').parse();
    result.map(|result| Answer { result }).map_err(|_| ToolError::invalid("The result overflows."))
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Plain {
    /// The text to encode, as UTF-8.
    text: String,
}

pub(crate) fn encode(Plain { text }: Plain) -> Result<Answer<String>, ToolError> {
    Ok(Answer { result: STANDARD.encode(text) })
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Encoded {
    /// The Base64 to decode. It may be URL-safe, unpadded or wrapped.
    base64_text: String,
}

pub(crate) fn decode(Encoded { base64_text }: Encoded) -> Result<Answer<String>, ToolError> {
    let unwrapped: String = base64_text.split_whitespace().collect();
    let standard = unwrapped.trim_end_matches('=').replace('-', "+").replace('_', "/");
    let bytes = STANDARD_NO_PAD
        .decode(standard)
        .map_err(|error| ToolError::invalid(format!("`base64_text` is not Base64: {error}")))?;
    String::from_utf8(bytes)
        .map(|result| Answer { result })
        .map_err(|_| ToolError::invalid("`base64_text` holds binary data, not UTF-8 text."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(degrees: f64, from_unit: Unit) -> Result<String, String> {
        let outcome = temperature(Temperature { temperature: degrees, from_unit });
        outcome.map(|answer| answer.result.to_string()).map_err(|error| error.message)
    }

    fn decoded(text: &str) -> Result<String, String> {
        let outcome = decode(Encoded { base64_text: text.into() });
        outcome.map(|answer| answer.result).map_err(|error| error.message)
    }

    #[test]
    fn temperatures_come_out_as_people_would_write_them() {
        assert_eq!(convert(15.0, Unit::C).unwrap(), "59");
        assert_eq!(convert(98.6, Unit::F).unwrap(), "37");
        assert_eq!(convert(32.0, Unit::F).unwrap(), "0");
        assert_eq!(convert(-273.15, Unit::C).unwrap(), "-459.67");
    }

    #[test]
    fn impossible_temperatures_are_refused() {
        assert!(convert(-274.0, Unit::C).unwrap_err().contains("absolute zero"));
        assert!(convert(f64::MAX, Unit::C).unwrap_err().contains("overflows"));
    }

    #[test]
    fn base64_is_read_in_all_its_usual_forms() {
        assert_eq!(encode(Plain { text: "é?>>".into() }).unwrap().result, "w6k/Pj4=");
        for form in ["w6k/Pj4=", "w6k_Pj4", " w6k/\r\nPj4=\n"] {
            assert_eq!(decoded(form).unwrap(), "é?>>");
        }
    }

    #[test]
    fn what_is_not_base64_of_text_is_refused() {
        assert!(decoded("no!").unwrap_err().contains("is not Base64"));
        assert!(decoded("/w==").unwrap_err().contains("binary data"));
    }
}
