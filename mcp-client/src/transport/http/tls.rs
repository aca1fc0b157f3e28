//! TLS, with the certificates that the system trusts.

use std::{io, sync::Arc};

use rustls_platform_verifier::Verifier;
use tokio::net::TcpStream;
use tokio_rustls::{
    TlsConnector,
    client::TlsStream,
    rustls::{
        ClientConfig,
        crypto::{CryptoProvider, aws_lc_rs},
        pki_types::{CertificateDer, ServerName, pem::PemObject},
    },
};
use url::{Host, Url};

use super::BoxError;
use crate::{ClientBuilder, Error, ErrorKind};

impl ClientBuilder {
    /// Trusts the certificates of this PEM text for the server, beside those of the system.
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.http.root_certificates.push(pem.into());
        self
    }
}

pub(super) struct Tls {
    connector: TlsConnector,
    name: ServerName<'static>,
}

impl Tls {
    /// `None` for a plain `http` URL.
    pub fn for_url(url: &Url, extra_roots: &[Vec<u8>]) -> Result<Option<Self>, Error> {
        let Some(host) = url.host().filter(|_| url.scheme() == "https") else {
            return Ok(None);
        };
        let failed = |cause| Error::new(ErrorKind::Connect, "cannot set up TLS").with_source(cause);
        Self::new(host, extra_roots).map(Some).map_err(failed)
    }

    fn new(host: Host<&str>, extra_roots: &[Vec<u8>]) -> Result<Self, BoxError> {
        let name = match host {
            Host::Domain(name) => ServerName::try_from(name.to_owned())?,
            Host::Ipv4(address) => address.into(),
            Host::Ipv6(address) => address.into(),
        };
        let mut roots = Vec::new();
        for pem in extra_roots {
            let found = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>()?;
            if found.is_empty() {
                return Err("`root_certificates` was given no certificate in PEM form".into());
            }
            roots.extend(found);
        }

        let installed = CryptoProvider::get_default().cloned();
        let provider = installed.unwrap_or_else(|| Arc::new(aws_lc_rs::default_provider()));
        let verifier = Verifier::new_with_extra_roots(roots, provider.clone())?;
        // `dangerous` is how rustls takes any verifier but its own. This one is the system's.
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Self { connector: Arc::new(config).into(), name })
    }

    pub async fn secure(&self, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        self.connector.connect(self.name.clone(), stream).await
    }
}
