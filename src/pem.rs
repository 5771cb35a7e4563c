//! Reading the certificates and keys that an operator provides.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// Debian's whole bundle of authorities takes less than half of this.
const FILE_BYTES_MAX: u64 = 512 << 10;
const DAMAGED: &str = "its PEM is damaged";

pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut file = File::open(path).map_err(|error| error.to_string())?.take(FILE_BYTES_MAX + 1);
    let mut text = Vec::new();
    let mut decoder = DecodeReaderBytesBuilder::new().strip_bom(true).build(&mut file);
    decoder.read_to_end(&mut text).map_err(|error| error.to_string())?;
    match file.limit() {
        0 => Err(format!("the file is over {} KiB", FILE_BYTES_MAX >> 10)),
        _ => Ok(text),
    }
}

/// At least one.
pub fn certificates(text: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(text).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if certificates.is_empty() => Err("it has none in PEM form".into()),
        Ok(certificates) => Ok(certificates),
        Err(_) => Err(DAMAGED.into()),
    }
}

/// An error never quotes the text.
pub fn private_key(text: &[u8]) -> Result<PrivateKeyDer<'static>, String> {
    let has = |words: &[u8]| memchr::memmem::find(text, words).is_some();
    PrivateKeyDer::from_pem_slice(text).map_err(|error| match error {
        _ if has(b"BEGIN ENCRYPTED") || has(b"4,ENCRYPTED") => {
            "it has a passphrase; save it without one, with `openssl pkey`".into()
        }
        pem::Error::NoItemsFound => "it has none in PEM form".into(),
        _ => DAMAGED.into(),
    })
}
