//! A chain of certificates with its key, and what the first one says.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;
use x509_cert::der::Decode;
use x509_cert::ext::pkix::AuthorityKeyIdentifier;

use crate::link::Time;
use crate::pem;

/// A handshake never waits for its client, so its answer must fit a new socket's buffer.
const CHAIN_BYTES_MAX: usize = 12 << 10;

#[derive(Clone, Debug)]
pub struct Pair {
    pub key: Arc<CertifiedKey>,
    pub life: Life,
    /// Its name in RFC 9773, if it says whose key signed it.
    pub renewal_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Life {
    pub start: Time,
    pub end: Time,
}

impl Pair {
    /// An error names the setting and its file.
    pub fn from_files(certificate_file: &Path, key_file: &Path) -> Result<Self, String> {
        let (certificate_name, key_name) = (certificate_file.display(), key_file.display());
        let chain = pem::read(certificate_file).and_then(|text| {
            pem::certificates(&text).map_err(|cause| match pem::private_key(&text) {
                Ok(_) => format!("{cause}, but a key; are the two settings swapped?"),
                Err(_) => cause,
            })
        });
        let chain = chain.map_err(|cause| {
            format!(
                "can't use the certificates in {certificate_name} (`certificate_file`): {cause}"
            )
        })?;
        let key = pem::read(key_file).and_then(|text| pem::private_key(&text));
        let key =
            key.map_err(|cause| format!("can't use the key in {key_name} (`key_file`): {cause}"))?;
        Self::new(chain, key)
            .map_err(|cause| format!("can't use {certificate_name} with {key_name}: {cause}"))
    }

    /// From one text that has both.
    pub fn from_pem(text: &[u8]) -> Result<Self, String> {
        Self::new(pem::certificates(text)?, pem::private_key(text)?)
    }

    fn new(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'_>) -> Result<Self, String> {
        if chain.iter().map(|certificate| certificate.len()).sum::<usize>() > CHAIN_BYTES_MAX {
            return Err(format!(
                "the chain is over {} KiB; keep only the site's certificate and its intermediates",
                CHAIN_BYTES_MAX >> 10
            ));
        }
        let key = any_supported_type(&key).map_err(
            |_| "the key must be ECDSA (P-256 or P-384), Ed25519, or RSA of 2048 to 4096 bits",
        )?;
        let unreadable = "the first certificate is damaged, or is not X.509 version 3";
        let first = x509_cert::Certificate::from_der(&chain[0]).map_err(|_| unreadable)?;
        let key = CertifiedKey::new(chain, key);
        key.keys_match().map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                "the key does not belong to the first certificate, which must be the site's own"
            }
            _ => unreadable,
        })?;
        let facts = first.tbs_certificate();
        let [start, end] = [facts.validity().not_before, facts.validity().not_after]
            .map(|time| Time::since_epoch(time.to_unix_duration()));
        let issuer = facts.get_extension::<AuthorityKeyIdentifier>().ok().flatten();
        let renewal_id = issuer.and_then(|(_, issuer)| issuer.key_identifier).map(|issuer| {
            let parts = [issuer.as_bytes(), facts.serial_number().as_bytes()];
            parts.map(|bytes| URL_SAFE_NO_PAD.encode(bytes)).join(".")
        });
        Ok(Self { key: Arc::new(key), life: Life { start, end }, renewal_id })
    }

    /// What to tell the operator if `certificate_file` leaves out some of `names`.
    pub fn misfit(&self, names: &[String]) -> Option<String> {
        let mut uncovered = names.iter().filter(|name| !self.covers(name));
        let first = uncovered.next()?;
        let others = match uncovered.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        Some(format!("`certificate_file` is not for {first}{others}, so browsers will refuse it"))
    }

    /// `name` is a host's name or address.
    pub fn covers(&self, name: &str) -> bool {
        let certificate = ParsedCertificate::try_from(&self.key.cert[0]);
        let name = ServerName::try_from(name.trim_matches(['[', ']']));
        certificate.ok().zip(name.ok()).is_some_and(|(certificate, name)| {
            rustls::client::verify_server_name(&certificate, &name).is_ok()
        })
    }
}

impl Life {
    pub fn length(self) -> Duration {
        Duration::from_secs(self.end.unix().saturating_sub(self.start.unix()))
    }

    /// When one of so many equal `parts` is left.
    pub fn last_of(self, parts: u32) -> Time {
        self.end.saturating_sub(self.length() / parts)
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{CertificateParams, KeyIdMethod, KeyPair};

    use super::*;

    #[test]
    fn a_certificate_has_the_name_that_rfc_9773_gives_its_example() {
        let mut params = CertificateParams::new(["sho.example".to_owned()]).unwrap();
        let issuer = hex::decode("69885b6b87464041e1b37b847ba0ae2cde01c8d4").unwrap();
        params.key_identifier_method = KeyIdMethod::PreSpecified(issuer);
        params.use_authority_key_identifier_extension = true;
        params.serial_number = Some(0x8765_4321.into());
        let key = KeyPair::generate().unwrap();
        let text = params.self_signed(&key).unwrap().pem() + &key.serialize_pem();
        let pair = Pair::from_pem(text.as_bytes()).unwrap();
        assert_eq!(pair.renewal_id.as_deref(), Some("aYhba4dGQEHhs3uEe6CuLN4ByNQ.AIdlQyE"));
        assert!(pair.covers("sho.example") && !pair.covers("www.sho.example"));
    }
}
