//! An authority of the tests' own, and clients that trust it.

use std::io::BufReader;
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::kx_group;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, ServerConfig, StreamOwned,
    SupportedProtocolVersion,
};

use super::wire::Client;

pub const NAME: &str = "sho.example";

pub type TlsClient = Client<StreamOwned<ClientConnection, TcpStream>>;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// In PEM.
pub struct Issued {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "The tests' authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// With spaces between the `names`.
    pub fn issue(&self, names: &str) -> Issued {
        self.issue_until(names, 2099)
    }

    /// From the start of 2020 to the start of `year`.
    pub fn issue_until(&self, names: &str, year: i32) -> Issued {
        let mut params =
            CertificateParams::new(names.split(' ').map(Into::into).collect::<Vec<_>>()).unwrap();
        params.not_before = rcgen::date_time_ymd(2020, 1, 1);
        params.not_after = rcgen::date_time_ymd(year, 1, 1);
        // As ACME gives.
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let certificate = params.signed_by(&key, &self.0).unwrap().pem();
        Issued { certificate, key: key.serialize_pem() }
    }

    /// For a `ureq` agent that trusts this authority alone.
    pub fn agent_tls(&self) -> ureq::tls::TlsConfig {
        let root = ureq::tls::Certificate::from_pem(self.pem().as_bytes()).unwrap();
        let tls = ureq::tls::TlsConfig::builder().unversioned_rustls_crypto_provider(provider());
        tls.root_certs([root].into()).build()
    }

    pub fn trust(&self) -> Trust {
        Trust::in_pem(&self.pem(), rustls::ALL_VERSIONS)
    }
}

impl Issued {
    pub fn der(&self) -> CertificateDer<'static> {
        CertificateDer::from_pem_slice(self.certificate.as_bytes()).unwrap()
    }

    pub fn server_config(&self) -> Arc<ServerConfig> {
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).unwrap();
        let mut provider = Arc::unwrap_or_clone(provider());
        // As the program does.
        provider.kx_groups.retain(|group| group.name() != rustls::NamedGroup::secp384r1);
        let config = ServerConfig::builder_with_provider(Arc::new(provider));
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let mut config = config.with_single_cert(vec![self.der()], key).unwrap();
        config.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
        config.ticketer = rustls::crypto::ring::Ticketer::new().unwrap();
        Arc::new(config)
    }
}

/// One browser's settings and tickets.
#[derive(Clone)]
pub struct Trust(pub ClientConfig);

impl Trust {
    pub fn in_pem(root: &str, versions: &[&'static SupportedProtocolVersion]) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(root.as_bytes()).unwrap()).unwrap();
        let config = ClientConfig::builder_with_provider(provider());
        let config = config.with_protocol_versions(versions).unwrap();
        Self(config.with_root_certificates(roots).with_no_client_auth())
    }

    /// So that each connection is shown the server's present certificate.
    pub fn without_tickets(mut self) -> Self {
        self.0.resumption = rustls::client::Resumption::disabled();
        self
    }

    /// The handshake is made on first use.
    pub fn connect(&self, address: SocketAddr) -> TlsClient {
        self.connect_as(NAME, Ipv4Addr::LOCALHOST, address)
    }

    pub fn connect_as(&self, name: &str, source: Ipv4Addr, address: SocketAddr) -> TlsClient {
        let stream = Client::connect_from(source, address).0.into_inner();
        Client(BufReader::new(StreamOwned::new(self.begin(name), stream)))
    }

    /// A client's first bytes.
    pub fn hello(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.begin(NAME).write_tls(&mut bytes).unwrap();
        bytes
    }

    fn begin(&self, name: &str) -> ClientConnection {
        let name = name.to_owned().try_into().unwrap();
        ClientConnection::new(Arc::new(self.0.clone()), name).unwrap()
    }
}

impl TlsClient {
    pub fn session(&mut self) -> &mut ClientConnection {
        &mut self.0.get_mut().conn
    }

    pub fn socket(&mut self) -> &mut TcpStream {
        &mut self.0.get_mut().sock
    }

    pub fn shake_hands(&mut self) -> std::io::Result<()> {
        let StreamOwned { conn, sock } = self.0.get_mut();
        if conn.is_handshaking() { conn.complete_io(sock).map(drop) } else { Ok(()) }
    }

    pub fn certificate(&mut self) -> CertificateDer<'static> {
        self.shake_hands().unwrap();
        self.session().peer_certificates().unwrap()[0].clone()
    }
}

#[allow(deprecated, reason = "it lacks only post-quantum key exchange")]
fn provider() -> Arc<CryptoProvider> {
    // In the order of browsers, which send a key for the first.
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    Arc::new(CryptoProvider { kx_groups, ..rustls::crypto::ring::default_provider() })
}
