//! Version 2 of Git's protocol over HTTP, spoken through the guarded client.

use std::{io::Seek, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use gix_hash::{Kind, ObjectId};
use gix_packetline::{
    PacketLineRef,
    blocking_io::encode,
    decode::{self, Stream},
};
use reqwest::{
    Method, Request, Response, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use tokio::{io::AsyncWriteExt, time::timeout};
use toolyard_base::outbound::{Outbound, explain, read_within};
use toolyard_tools::{ErrorKind, ToolError};
use url::Url;

use super::pack::Pack;

/// For a reply to begin, and between two of its pieces.
const PATIENCE: Duration = Duration::from_secs(120);
const LARGEST_ANSWER: usize = 4 << 20;
const LARGEST_PACK: usize = 1 << 30;
/// In a pack that has all files, which can be unpacked only together.
const LARGEST_UNWANTED_FILE: usize = 256 << 20;

pub(super) struct Remote {
    outbound: Outbound,
    /// It ends in a slash.
    url: Url,
    headers: HeaderMap,
    pub(super) file_limit: usize,
    hash: Kind,
    can_filter: bool,
}

impl Remote {
    pub(super) fn new(
        outbound: Outbound,
        url: &Url,
        secret: Option<&SecretString>,
        file_limit: usize,
    ) -> Result<Self, ToolError> {
        let protocol =
            (HeaderName::from_static("git-protocol"), HeaderValue::from_static("version=2"));
        let mut headers = HeaderMap::from_iter([protocol]);
        if let Some(secret) = secret.map(ExposeSecret::expose_secret).filter(|it| !it.is_empty()) {
            // Forges take a token as the password of any user.
            let user = if secret.contains(':') { "" } else { "x-access-token:" };
            let basic = format!("Basic {}", STANDARD.encode(format!("{user}{secret}")));
            let mut basic = HeaderValue::try_from(basic).map_err(ToolError::internal)?;
            basic.set_sensitive(true);
            headers.insert(AUTHORIZATION, basic);
        }
        let mut url = url.clone();
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        Ok(Self { outbound, url, headers, file_limit, hash: Kind::Sha1, can_filter: false })
    }

    /// The name of the branch, by default the repository's own, and its commit.
    pub(super) async fn find_branch(
        &mut self,
        branch: Option<&str>,
    ) -> Result<(String, ObjectId), ToolError> {
        self.learn_abilities().await?;
        let wanted = branch.map_or("HEAD".to_owned(), |name| format!("refs/heads/{name}"));
        let asked = self.command("ls-refs", ["symrefs".to_owned(), format!("ref-prefix {wanted}")]);
        for line in lines(asked.await?).await? {
            let mut words = line.split(' ');
            let commit = words.next().and_then(|hash| ObjectId::from_hex(hash.as_bytes()).ok());
            if let Some(commit) = commit.filter(|_| words.next() == Some(&wanted)) {
                let target = words.find_map(|word| word.strip_prefix("symref-target:refs/heads/"));
                return Ok((branch.or(target).unwrap_or("HEAD").to_owned(), commit));
            }
        }
        Err(ToolError::not_found(match branch {
            Some(name) => format!("The repository has no branch {name:?}."),
            None => "The repository is empty, or has no default branch.".to_owned(),
        }))
    }

    /// A server that cannot leave the files out sends them too.
    pub(super) async fn fetch_folders(&self, commit: ObjectId) -> Result<Pack, ToolError> {
        let filter = self.can_filter.then(|| "filter blob:none".to_owned());
        let arguments = [format!("want {commit}"), "deepen 1".to_owned()].into_iter().chain(filter);
        self.fetch(arguments.collect(), LARGEST_PACK, self.file_limit.max(LARGEST_UNWANTED_FILE))
            .await
    }

    pub(super) async fn fetch_files(&self, blobs: &[ObjectId]) -> Result<Pack, ToolError> {
        let wants = blobs.iter().map(|blob| format!("want {blob}"));
        self.fetch(wants.collect(), self.file_limit.saturating_mul(2), self.file_limit).await
    }

    /// Forgejo counts too. Both answer at this address, if only to ask for a credential.
    pub(super) async fn is_gitea(&self) -> Result<bool, ToolError> {
        let response = self.send(Method::GET, "../../api/v1/version", Vec::new()).await?;
        let is_json = response
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
        match response.status().as_u16() {
            200 | 401 | 403 => Ok(is_json),
            429 | 500.. => Err(refusal(response.status())),
            _ => Ok(false),
        }
    }

    async fn learn_abilities(&mut self) -> Result<(), ToolError> {
        let response =
            self.send(Method::GET, "info/refs?service=git-upload-pack", Vec::new()).await?;
        let moved_to = response.url().join("..").map_err(ToolError::internal)?;
        if moved_to.origin() != self.url.origin() {
            let origin = moved_to.origin().ascii_serialization();
            return Err(ToolError::invalid(format!(
                "The repository redirects to {origin}. Give that address."
            )));
        }
        self.url = moved_to;
        let abilities = lines(succeeded(response)?).await?;
        if !abilities.iter().any(|line| line == "version 2") {
            return Err(ToolError::invalid(
                "The URL does not answer as a Git repository does. It must be the address for \
                 cloning over HTTP, on a server with Git 2.18 or later.",
            ));
        }
        let fetching = abilities.iter().filter_map(|line| line.strip_prefix("fetch="));
        self.can_filter = fetching.flat_map(|it| it.split(' ')).any(|it| it == "filter");
        if abilities.iter().any(|line| line == "object-format=sha256") {
            self.hash = Kind::Sha256;
        }
        Ok(())
    }

    async fn fetch(
        &self,
        mut arguments: Vec<String>,
        limit: usize,
        object_limit: usize,
    ) -> Result<Pack, ToolError> {
        arguments.extend(["ofs-delta", "no-progress", "done"].map(str::to_owned));
        let mut response = self.command("fetch", arguments).await?;
        let mut file = tokio::fs::File::from_std(tempfile::tempfile().map_err(no_room)?);
        let mut size = 0;
        while let Some(piece) = timeout(PATIENCE, response.chunk())
            .await
            .map_err(silent)?
            .map_err(|it| explain(&self.url, &it))?
        {
            size += piece.len();
            if size > limit {
                let limit = bytesize::ByteSize(limit as u64);
                return Err(ToolError::new(
                    ErrorKind::TooLarge,
                    format!("The Git server sent more than {limit} at once."),
                ));
            }
            file.write_all(&piece).await.map_err(no_room)?;
        }
        file.flush().await.map_err(no_room)?;
        let mut file = file.into_std().await;
        file.rewind().map_err(no_room)?;
        Pack::from_reply(file, self.hash, object_limit).await
    }

    async fn command(
        &self,
        name: &str,
        arguments: impl IntoIterator<Item = String>,
    ) -> Result<Response, ToolError> {
        let mut body = Vec::new();
        let encode = || {
            encode::text_to_write(format!("command={name}").as_bytes(), &mut body)?;
            if self.hash == Kind::Sha256 {
                encode::text_to_write(b"object-format=sha256", &mut body)?;
            }
            encode::delim_to_write(&mut body)?;
            for argument in arguments {
                encode::text_to_write(argument.as_bytes(), &mut body)?;
            }
            encode::flush_to_write(&mut body)
        };
        encode().map_err(|error| ToolError::invalid(error.to_string()))?;
        succeeded(self.send(Method::POST, "git-upload-pack", body).await?)
    }

    async fn send(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Response, ToolError> {
        let mut request = Request::new(method, self.url.join(path).map_err(ToolError::internal)?);
        *request.headers_mut() = self.headers.clone();
        if !body.is_empty() {
            let kind = HeaderValue::from_static("application/x-git-upload-pack-request");
            request.headers_mut().insert(CONTENT_TYPE, kind);
            *request.body_mut() = Some(body.into());
        }
        timeout(PATIENCE, self.outbound.send(request)).await.map_err(silent)?
    }
}

/// The lines of a short answer, as far as it is in Git's framing.
async fn lines(mut response: Response) -> Result<Vec<String>, ToolError> {
    let body =
        timeout(PATIENCE, read_within(&mut response, LARGEST_ANSWER)).await.map_err(silent)?;
    let body = body.map_err(|error| explain(response.url(), &error))?.unwrap_or_default();
    let (mut rest, mut lines) = (body.as_slice(), Vec::new());
    while let Ok(Stream::Complete { line, bytes_consumed }) = decode::streaming(rest) {
        if let PacketLineRef::Data(text) = line {
            lines.push(String::from_utf8_lossy(text).trim_end().to_owned());
        }
        rest = &rest[bytes_consumed..];
    }
    Ok(lines)
}

fn succeeded(response: Response) -> Result<Response, ToolError> {
    if response.status().is_success() { Ok(response) } else { Err(refusal(response.status())) }
}

fn refusal(status: StatusCode) -> ToolError {
    let hint = match status.as_u16() {
        401 | 403 => " Give a `secret` that may read the repository.",
        404 => " Check the URL; a private repository also needs a `secret`.",
        _ => "",
    };
    ToolError::unavailable(format!("The Git server answered {status}.{hint}"))
}

fn silent(_: tokio::time::error::Elapsed) -> ToolError {
    ToolError::unavailable("The Git server was silent for 2 minutes.")
}

pub(super) fn no_room(error: std::io::Error) -> ToolError {
    ToolError::unavailable(format!(
        "A sync cannot write to the temporary folder (TMPDIR): {}.",
        error.kind()
    ))
}
