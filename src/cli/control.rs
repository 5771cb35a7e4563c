//! The client of a running server's control socket.

use std::io::{self, BufReader, ErrorKind, Write};
use std::num::NonZeroU32;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use linklet::config::Settings;
use linklet::http;
use linklet::link::{DomainId, Host, Slug};
use linklet::routes::wire;
use linklet::server::Spare;
use linklet::shortener::{OwnDomains, Problem};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::failure::{Failure, Outcome};
use super::output::{Output, printable};
use super::reply::Reply;

/// Far longer than a sweep or a snapshot of millions of links on a slow disk.
const SILENCE_MAX: Duration = Duration::from_mins(5);

pub struct Control {
    socket: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    #[error(
        "no server is running in {}; start one with `linklet serve`, or point to a running one \
         with --config or --data-dir",
        .0.display()
    )]
    NotRunning(PathBuf),
    #[error(
        "this user may not open {}; run the command as the server's user or as root, with sudo",
        .0.display()
    )]
    NotAllowed(PathBuf),
    #[error("can't connect to {}: {}; check the data directory", .0.display(), .1)]
    Unreachable(PathBuf, io::Error),
    #[error("the server's answer broke off: {0}; see its log, and try again")]
    Broken(#[from] io::Error),
    #[error("the server's answer is not this version's: {0}; restart the server after an upgrade")]
    Unreadable(serde_json::Error),
    #[error("{}", printable(.0))]
    Refused(String),
}

impl Control {
    pub fn of(settings: &Settings) -> Self {
        let socket = settings.control_socket();
        // Whole, so that a message shows where a relative `data_dir` led.
        Self { socket: std::path::absolute(&socket).unwrap_or(socket) }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ControlError> {
        decode(self.request("GET", path, b"")?)
    }

    pub fn send<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, ControlError> {
        let body = serde_json::to_vec(body).expect("numbers and text encode");
        decode(self.request(method, path, &body)?)
    }

    pub fn delete(&self, path: &str) -> Result<(), ControlError> {
        self.request("DELETE", path, b"").map(drop)
    }

    /// Deletes a block or a ban. It is no success while another still covers the same thing.
    pub fn lift(&self, path: &str) -> Result<(), ControlError> {
        let reply = self.request("DELETE", path, b"")?;
        if reply.status == 204 {
            return Ok(());
        }
        let wire::StillCovered { message } = decode(reply)?;
        Err(ControlError::Refused(format!("its own entry is removed, but {message}")))
    }

    /// One request on a connection of its own, which no pause between requests can outlast.
    pub fn request(
        &self,
        method: &str,
        path: &str,
        json: &[u8],
    ) -> Result<Reply<BufReader<UnixStream>>, ControlError> {
        let mut stream = self.connect()?;
        stream.set_read_timeout(Some(SILENCE_MAX))?;
        stream.set_write_timeout(Some(SILENCE_MAX))?;
        let head = format!(
            "{method} {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n",
            json.len()
        );
        let sent = stream.write_all(head.as_bytes()).and_then(|()| stream.write_all(json));
        // A server that refuses a request before its end has still said why.
        let reply =
            Reply::new(BufReader::new(stream)).map_err(|unread| sent.err().unwrap_or(unread))?;
        match reply.status {
            ..300 => Ok(reply),
            _ => Err(self.refusal(decode(reply)?)),
        }
    }

    /// What the API knows a link by: its code on `base_url`'s domain, and else its short URL. `text`
    /// is a code, on `domain` if that is given, or one of the server's short URLs, also as `list`
    /// prints it.
    pub fn name_in(&self, text: &str, domain: Option<&str>) -> Result<String, ControlError> {
        let text = text.trim();
        if !text.contains('/') && domain.is_none() {
            return Ok(text.into());
        }
        let domains = self.domains()?;
        let name = match domain {
            Some(host) => domains.name_on(host, text)?,
            None => self.with_scheme(text, &domains)?,
        };
        let (domain, code) = domains.locate(&name);
        if code.is_empty() || code.contains("://") {
            return Err(ControlError::Refused(format!(
                "that is not a short URL here, which is {}/ and a code; \
                 `linklet list TEXT` finds a link by its destination",
                domains.start_of(None)
            )));
        }
        Ok(domains.name_of(Slug { domain, code: &code }))
    }

    /// `go.example/sale` is a short URL, unless it is a code on `base_url`'s domain.
    fn with_scheme(&self, text: &str, domains: &OwnDomains) -> Result<String, ControlError> {
        let listed = domains.in_address(text).filter(|_| !text.contains("://"));
        let Some((domain, path)) = listed else { return Ok(text.into()) };
        let short_url = format!("{}{path}", domain.origin);
        let exists = |name| match self.request("GET", &item_path("links", name), b"") {
            Ok(_) => Ok(true),
            Err(ControlError::Refused(_)) => Ok(false),
            Err(error) => Err(error),
        };
        match (exists(text)?, exists(&short_url)?) {
            (false, _) => Ok(short_url),
            (true, false) => Ok(text.into()),
            (true, true) => Err(ControlError::Refused(format!(
                "that names two links; write {short_url} or {}",
                domains.short_url(text.into())
            ))),
        }
    }

    /// Their ids are made up, and mean nothing to the server.
    pub fn domains(&self) -> Result<OwnDomains, ControlError> {
        let base = self.get::<wire::Status>("/api/status")?.base_url;
        let base = Url::parse(&base).map_err(|error| ControlError::Refused(error.to_string()))?;
        let wire::Domains { domains } = self.get("/api/domains")?;
        let ids = (1..).filter_map(NonZeroU32::new).map(DomainId);
        Ok(OwnDomains::new(base, ids.zip(domains.iter().map(|it| Host::from_stored(&it.host)))))
    }

    /// A backup from the memory of a server that has lost its data directory. None if none has.
    pub fn rescue(&self) -> Result<Option<UnixStream>, ControlError> {
        match Spare::Rescue.connect(self.data_dir()).map_err(|error| self.explain(error)) {
            Ok(stream) => Ok(stream.set_read_timeout(Some(SILENCE_MAX)).map(|()| Some(stream))?),
            Err(ControlError::NotRunning(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The server tells strangers only that the disk has failed. Its operator is told why.
    fn refusal(&self, wire::Error { message, .. }: wire::Error) -> ControlError {
        let is_vague = message == Problem::storage_unavailable().message;
        let status = is_vague.then(|| self.get("/api/status").ok());
        let storage = status.flatten().map(|status: wire::Status| status.storage);
        ControlError::Refused(storage.and_then(|storage| storage.error).unwrap_or(message))
    }

    fn connect(&self) -> Result<UnixStream, ControlError> {
        match http::connect_unix(&self.socket).map_err(|error| self.explain(error)) {
            Err(ControlError::NotRunning(_)) => {
                Spare::Control.connect(self.data_dir()).map_err(|error| self.explain(error))
            }
            connected => connected,
        }
    }

    fn explain(&self, error: io::Error) -> ControlError {
        match error.kind() {
            // A killed server leaves its socket's file behind.
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => {
                ControlError::NotRunning(self.data_dir().into())
            }
            ErrorKind::PermissionDenied => ControlError::NotAllowed(self.socket.clone()),
            _ => ControlError::Unreachable(self.socket.clone(), error),
        }
    }

    fn data_dir(&self) -> &Path {
        self.socket.parent().unwrap_or(&self.socket)
    }
}

impl From<Problem> for ControlError {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem.to_string())
    }
}

impl From<ControlError> for Failure {
    fn from(error: ControlError) -> Self {
        Self::new(error)
    }
}

/// The path of one item of a collection, such as a link or a key.
pub fn item_path(collection: &str, name: &str) -> String {
    format!("/api/{collection}/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

/// Changes each name in turn, and prints "`verb` name" or `{"verb": [names]}`. A refusal is
/// reported, and the others go on.
pub fn change_each(
    names: &[String],
    verb: &str,
    out: &mut Output,
    change: impl Fn(&str) -> Result<String, ControlError>,
) -> Outcome {
    let mut changed = Vec::new();
    for name in names {
        match change(name) {
            Ok(name) => changed.push(name),
            Err(refusal @ ControlError::Refused(_)) if names.len() == 1 => {
                Failure::from(refusal).print()
            }
            Err(refusal @ ControlError::Refused(_)) => {
                Failure::new(format_args!("{}: {refusal}", printable(name))).print();
            }
            Err(error) if changed.is_empty() => return Err(error.into()),
            Err(error) => {
                Failure::from(error).print();
                break;
            }
        }
    }
    out.either(&serde_json::json!({ verb.to_lowercase(): changed }), |out, _| {
        for name in &changed {
            out.line(format_args!("{verb} {name}"));
        }
    });
    Failure::unless(changed.len() == names.len())
}

pub fn decode<T: DeserializeOwned>(body: impl io::Read) -> Result<T, ControlError> {
    serde_json::from_reader(BufReader::new(body)).map_err(|error| match error.is_io() {
        true => ControlError::Broken(error.into()),
        false => ControlError::Unreadable(error),
    })
}
