//! The one client for connections that linklet makes. It blocks, so it is for plain threads.
//!
//! It goes only where it is sent: it follows no redirect, and ignores `HTTPS_PROXY` and its kin.

use std::net::{IpAddr, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustls::crypto::CryptoProvider;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Error};

use crate::pem;

/// For a whole request, from looking up the name to the last byte that is read.
pub const TIME_MAX: Duration = Duration::from_secs(15);
const HEAD_BYTES_MAX: usize = 16 << 10;
const OUTPUT_BYTES: usize = 8 << 10;
/// An error about a certificate lists its names, which the other side chose.
const ERROR_CHARS_MAX: usize = 300;

/// An agent that trusts the authorities in `ca_file`, or else Mozilla's. Those are built in, so
/// they need no package and no parsing. It gives any status as an answer, and keeps no connection.
pub fn agent(ca_file: Option<&Path>) -> Result<Agent, String> {
    agent_with(ca_file, TIME_MAX, 0)
}

/// Like [`agent`], for a command's many requests to one host: it keeps the connection.
pub fn lasting_agent(ca_file: Option<&Path>, time_max: Duration) -> Result<Agent, String> {
    agent_with(ca_file, time_max, 1)
}

fn agent_with(ca_file: Option<&Path>, time_max: Duration, kept: usize) -> Result<Agent, String> {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    resolve_without_plugins();
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(cryptography()))
        .root_certs(ca_file.map_or(Ok(RootCerts::WebPki), read_authorities)?);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_global(Some(time_max))
        .max_idle_connections(kept)
        .max_response_header_size(HEAD_BYTES_MAX)
        // With room to see that a head is too long.
        .input_buffer_size(HEAD_BYTES_MAX + 1024)
        .output_buffer_size(OUTPUT_BYTES)
        .user_agent(concat!("linklet/", env!("CARGO_PKG_VERSION")));
    Ok(config.build().into())
}

/// Empty if the name can't be found. Blocks.
pub fn addresses_of(name: &str) -> Vec<IpAddr> {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    resolve_without_plugins();
    (name, 0).to_socket_addrs().into_iter().flatten().map(|address| address.ip()).collect()
}

#[allow(deprecated, reason = "it lacks only post-quantum key exchange")]
pub fn cryptography() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Why a request got no answer. Unlike the error's own words, these never hold the URL.
pub fn describe(error: &Error) -> String {
    let tls = |error: &rustls::Error| match error {
        rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer) => {
            "its certificate is not from a trusted authority".into()
        }
        other => format!("TLS failed: {other}"),
    };
    let cause = match error {
        Error::Io(error) => match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(error) => tls(error),
            None => error.to_string(),
        },
        Error::Rustls(error) => tls(error),
        Error::Tls(cause) => format!("TLS failed: {cause}"),
        Error::Timeout(ureq::Timeout::Resolve) | Error::HostNotFound => {
            "its name was not found".into()
        }
        Error::Timeout(_) => format!("no answer within {} seconds", TIME_MAX.as_secs()),
        Error::LargeResponseHeader(..) => {
            format!("its answer has more than {} KiB of headers", HEAD_BYTES_MAX >> 10)
        }
        Error::Protocol(_) => "its answer is not valid HTTP".into(),
        Error::Http(_) | Error::BadUri(_) => {
            "the URL has a character that must be percent-encoded".into()
        }
        _ => "the connection failed".into(),
    };
    cause.chars().filter(|character| !character.is_control()).take(ERROR_CHARS_MAX).collect()
}

/// Whether a line of the log comes from the client's libraries, which quote URLs and headers.
pub fn is_log_target(target: &str) -> bool {
    target.starts_with("ureq") || target.starts_with("rustls")
}

fn read_authorities(path: &Path) -> Result<RootCerts, String> {
    let certificates = pem::read(path).and_then(|text| pem::certificates(&text));
    let certificates = certificates
        .map_err(|cause| format!("can't use the certificates in {}: {cause}", path.display()))?;
    Ok(certificates.iter().map(|der| Certificate::from_der(der).to_owned()).into())
}

/// The modules in `nsswitch.conf` belong to the machine's C library, and can crash a program that
/// carries another. `/etc/hosts` and DNS need none.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
#[allow(unsafe_code, reason = "only glibc can be told this")]
fn resolve_without_plugins() {
    use std::ffi::{c_char, c_int};
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: both are C strings that last, and every look-up comes after this.
    ONCE.call_once(|| {
        _ = unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) }
    });
}
