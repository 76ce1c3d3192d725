//! libpq's `sslmode` and certificate options, on rustls.

use std::fmt::Display;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use turno_core::Error;

use crate::location::refusal;

pub(crate) struct Tls {
    mode: SslMode,
    pub(crate) connector: MakeRustlsConnect,
}

impl Tls {
    pub(crate) fn new(
        mode: Option<&str>,
        root: Option<&str>,
        certificate: Option<&str>,
        key: Option<&str>,
    ) -> Result<Self, Error> {
        let mode = mode.unwrap_or(if root == Some("system") { "verify-full" } else { "prefer" });
        // Anyone can get a certificate from the system's authorities, so only its name proves anything.
        let (ssl_mode, roots) = match (mode, root) {
            ("disable", _) => (SslMode::Disable, None),
            ("verify-full", None | Some("system")) => (SslMode::Require, Some(system_roots())),
            (_, Some("system")) => {
                return Err(refusal("`sslrootcert=system` needs `sslmode=verify-full`"));
            }
            ("verify-ca", None) => {
                return Err(refusal(
                    "`sslmode=verify-ca` needs `sslrootcert`, the file of your certificate authority",
                ));
            }
            ("allow" | "prefer", _) => (SslMode::Prefer, root.map(roots_in).transpose()?),
            ("require" | "verify-ca" | "verify-full", _) => {
                (SslMode::Require, root.map(roots_in).transpose()?)
            }
            _ => {
                return Err(refusal(format!(
                    "`sslmode` is {mode:?}; write disable, prefer, require, verify-ca or verify-full"
                )));
            }
        };

        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds everywhere"
        )]
        let provider = Arc::new(ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { roots, checks_name: mode == "verify-full", algorithms };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(refusal)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match (certificate, key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(key)) => {
                let private = PrivateKeyDer::from_pem_file(key)
                    .map_err(|error| unusable("sslkey", key, error))?;
                builder
                    .with_client_auth_cert(certificates_in("sslcert", certificate)?, private)
                    .map_err(|error| unusable("sslkey", key, error))?
            }
            _ => return Err(refusal("a client certificate needs both `sslcert` and `sslkey`")),
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(Self { mode: ssl_mode, connector: MakeRustlsConnect::new(config) })
    }

    /// PostgreSQL has no TLS on Unix sockets.
    pub(crate) fn mode_for(&self, host: &str) -> SslMode {
        if host.starts_with('/') { SslMode::Disable } else { self.mode }
    }
}

fn system_roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}

fn roots_in(path: &str) -> Result<RootCertStore, Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates_in("sslrootcert", path)?);
    Ok(roots)
}

fn certificates_in(option: &str, path: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    let read: Result<Vec<_>, _> = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    let certificates = read.map_err(|error| unusable(option, path, error))?;
    if certificates.is_empty() {
        Err(unusable(option, path, "it holds no certificate"))
    } else {
        Ok(certificates)
    }
}

fn unusable(option: &str, path: &str, reason: impl Display) -> Error {
    refusal(format!("`{option}` must be a PEM file, and {path:?} cannot be used: {reason}"))
}

/// Checks as much as the mode asks for. The server must always hold the key of the certificate that it shows.
#[derive(Debug)]
struct Verifier {
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let certificate = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(
                &certificate,
                roots,
                intermediates,
                now,
                self.algorithms.all,
            )?;
            if self.checks_name {
                verify_server_name(&certificate, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
