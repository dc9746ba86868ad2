//! Builds an operation's request. An argument fills its own slot and can reach no other.

use std::borrow::Cow;

use reqwest::{
    Method, Request,
    header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue},
};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::{
    body, routes,
    style::{self, Escape},
};
use crate::{
    media::Media,
    model::{BODY, Encoding, Operation, Parameter, Place, Style, Styling, template_pieces},
};

/// The `http` crate takes no longer a URL.
const LONGEST_URL: usize = 65_534;

/// A parameter with the value that the caller gave it.
type Given<'a> = (&'a Parameter, &'a Value);

/// The error says which argument cannot be sent, and why.
pub(crate) fn request(
    server: &Url,
    operation: &Operation,
    arguments: &Value,
    configured: &HeaderMap,
) -> Result<Request, String> {
    let given =
        operation.parameters.iter().map(|parameter| (parameter, &arguments[parameter.argument()]));
    let given: Vec<Given<'_>> = given.filter(|(_, value)| !value.is_null()).collect();
    let method =
        Method::from_bytes(operation.method.as_bytes()).map_err(|error| error.to_string())?;
    let mut request = Request::new(method, url(server, operation, &given)?);

    let (mut headers, mut form_type) = (HeaderMap::new(), None);
    if let Some(accept) = &operation.accept {
        headers.insert(ACCEPT, header_value("Accept", accept)?);
    }
    if let (Some(body), Some(value)) = (&operation.body, arguments.get(BODY)) {
        let (media_type, bytes) = body::encode(body, value)?;
        let content_type = header_value(BODY, &media_type)?;
        if matches!(Media::of(&media_type), Media::Form | Media::Multipart) {
            form_type = Some(content_type.clone());
        }
        headers.insert(CONTENT_TYPE, content_type);
        *request.body_mut() = Some(bytes.into());
    } else if matches!(*request.method(), Method::POST | Method::PUT | Method::PATCH) {
        // Some servers answer 411 without it.
        headers.insert(CONTENT_LENGTH, 0.into());
    }
    for &(parameter, value) in
        given.iter().filter(|(parameter, _)| parameter.place == Place::Header)
    {
        let name = HeaderName::try_from(&parameter.name).map_err(|error| error.to_string())?;
        let (value, styling) = styled(parameter, value);
        let text = style::expand(&parameter.name, &value, styling, Escape::None);
        headers.insert(name, header_value(parameter.argument(), &text)?);
    }
    if operation.takes_secrets() {
        headers.extend(configured.clone());
    }
    // A form can be read only under its own type, which has its boundary.
    if let Some(form_type) = form_type {
        headers.insert(CONTENT_TYPE, form_type);
    }
    add_cookies(&mut headers, &given)?;
    *request.headers_mut() = headers;
    Ok(request)
}

fn url(server: &Url, operation: &Operation, given: &[Given<'_>]) -> Result<Url, String> {
    let (path, fixed_query) = operation.path_and_query();
    let mut filled = server.path().trim_end_matches('/').to_owned();
    for segment in path.strip_prefix('/').unwrap_or(path).split('/') {
        filled = filled + "/" + &fill(segment, operation, given)?;
    }
    let mut query =
        vec![server.query().unwrap_or_default().to_owned(), fill(fixed_query, operation, given)?];
    for &(parameter, value) in given {
        let start = query.len();
        match (parameter.place, &parameter.encoding) {
            (Place::QueryString, Encoding::Content(name)) if Media::of(name) != Media::Form => {
                let is_json = Media::of(name) == Media::Json;
                let escape = if is_json { Escape::Strict } else { Escape::ReservedInQuery };
                let text = body::content(name, value);
                let pieces: Vec<_> = text.split('&').map(|piece| escape.apply(piece)).collect();
                query.push(pieces.join(if is_json { "%26" } else { "&" }));
            }
            (Place::QueryString, _) => query.push(body::form(value, &Default::default())),
            (Place::Query, _) => {
                let (value, styling) = styled(parameter, value);
                let escape =
                    if styling.allow_reserved { Escape::ReservedInQuery } else { Escape::Strict };
                let pairs = style::pairs(&parameter.name, &value, styling, escape);
                query.extend(pairs.iter().map(|(name, value)| format!("{name}={value}")));
            }
            _ => {}
        }
        let added = query[start..].iter().flat_map(|text| form_urlencoded::parse(text.as_bytes()));
        for (key, _) in added {
            if server.query_pairs().any(|(known, _)| repeats(&key, &known)) {
                let argument = parameter.argument();
                return Err(format!(
                    "`{argument}` cannot set `{key:.64}`, which the API's URL sets"
                ));
            }
        }
    }
    query.retain(|piece| !piece.is_empty());

    // Setting parts, unlike joining text, cannot change the host.
    let mut url = server.clone();
    url.set_path(&filled);
    url.set_query((!query.is_empty()).then(|| query.join("&")).as_deref());
    if url.as_str().len() > LONGEST_URL {
        return Err(format!("they make a URL longer than the limit of {LONGEST_URL} bytes"));
    }
    Ok(url)
}

/// Fills the variables of one segment of a path.
fn fill(segment: &str, operation: &Operation, given: &[Given<'_>]) -> Result<String, String> {
    let (mut filled, mut last_argument) = (String::new(), None);
    for (text, variable) in template_pieces(segment) {
        filled.push_str(text);
        let Some(variable) = variable else { continue };
        let is_it =
            |parameter: &Parameter| parameter.place == Place::Path && parameter.name == variable;
        let argument =
            operation.parameters.iter().find(|p| is_it(p)).map_or(variable, Parameter::argument);
        let expanded =
            given.iter().find(|(parameter, _)| is_it(parameter)).map(|&(parameter, value)| {
                let (value, styling) = styled(parameter, value);
                let escape =
                    if styling.allow_reserved { Escape::ReservedInPath } else { Escape::Strict };
                let text = style::expand(variable, &value, styling, escape);
                let marks = [format!("{{+{variable}}}"), format!("{{{variable}+}}")];
                let is_greedy = marks.iter().any(|mark| segment.contains(mark));
                if is_greedy { text.replace("%2F", "/") } else { text }
            });
        // Without it, `DELETE /pets/{id}` would be `DELETE /pets/`.
        let expanded = expanded.filter(|text| !text.is_empty());
        filled += &expanded
            .ok_or_else(|| format!("`{argument}` is part of the path, so it cannot be empty"))?;
        last_argument = Some(argument);
    }
    match last_argument {
        Some(argument) if routes::climbs(&filled) => Err(format!(
            "`{argument}` is part of the path, so it cannot hold `.` or `..` as a step"
        )),
        _ => Ok(filled),
    }
}

/// Whether a server might take the key or cookie `name` for `known`, or for a part of it.
fn repeats(name: &str, known: &str) -> bool {
    let (name, known) = (name.trim().to_lowercase(), known.trim().to_lowercase());
    name.strip_prefix(&known).is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
}

fn add_cookies(headers: &mut HeaderMap, given: &[Given<'_>]) -> Result<(), String> {
    let known = headers.get_all(COOKIE).iter();
    let known: Vec<_> =
        known.map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()).collect();
    let name_of = |cookie: &str| routes::decoded(cookie.split('=').next().unwrap_or_default());
    let known_names: Vec<_> = known.iter().flat_map(|line| line.split(';')).map(name_of).collect();
    let mut cookies = Vec::new();
    for &(parameter, value) in
        given.iter().filter(|(parameter, _)| parameter.place == Place::Cookie)
    {
        let (value, styling) = styled(parameter, value);
        let escape = if styling.style == Style::Cookie { Escape::None } else { Escape::Strict };
        for (name, value) in style::pairs(&parameter.name, &value, styling, escape) {
            let cookie = format!("{name}={value}");
            if cookie.contains(|c: char| c == ';' || c.is_control()) {
                let argument = parameter.argument();
                return Err(format!(
                    "`{argument}` is a cookie, so it cannot hold `;` or a control character"
                ));
            }
            let name = name_of(&cookie);
            if known_names.iter().any(|known| repeats(&name, known)) {
                let argument = parameter.argument();
                return Err(format!(
                    "`{argument}` cannot set the cookie `{name:.64}`, which is set already"
                ));
            }
            cookies.push(cookie);
        }
    }
    if !cookies.is_empty() {
        let all = [known, cookies].concat();
        headers.insert(COOKIE, header_value("Cookie", &all.join("; "))?);
    }
    Ok(())
}

/// A parameter with a media type is first written as that, and then sent as any string is.
fn styled<'a>(parameter: &Parameter, value: &'a Value) -> (Cow<'a, Value>, Styling) {
    match &parameter.encoding {
        Encoding::Styled(styling) => (Cow::Borrowed(value), *styling),
        Encoding::Content(media_type) | Encoding::File(media_type) => {
            (Cow::Owned(body::content(media_type, value).into()), Styling::usual(Style::Simple))
        }
    }
}

fn header_value(argument: &str, text: &str) -> Result<HeaderValue, String> {
    HeaderValue::from_bytes(text.as_bytes()).map_err(|_| {
        format!(
            "`{argument}` goes in a header, so it cannot hold a line break or control character"
        )
    })
}
