//! The server's certificate and key.

use std::path::Path;
use std::sync::Arc;

use api::{Context, Result, bail};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{InconsistentKeys, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::settings::TlsFiles;

pub fn acceptor(files: &TlsFiles) -> Result<TlsAcceptor> {
    let mut chain = certificates("ssl_crt", &files.certificate)?;
    if let Some(path) = &files.chain {
        chain.extend(certificates("ssl_chain", path)?);
    }
    let key = PrivateKeyDer::from_pem_file(&files.key).context(|| {
        format!("'ssl_key': cannot read an unencrypted key from {}", files.key.display())
    })?;
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly")]
    let cryptography = rustls::crypto::ring::default_provider();
    let signer = cryptography.key_provider.load_private_key(key);
    let pair =
        CertifiedKey::new(chain, signer.context(|| format!("'ssl_key': {}", files.key.display()))?);
    // Any other error is about the certificate's form, such as version 1, which clients may take.
    if pair.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        bail!("{} is not the key of {}", files.key.display(), files.certificate.display());
    }
    let config = ServerConfig::builder_with_provider(cryptography.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(pair)));
    Ok(Arc::new(config).into())
}

fn certificates(setting: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found =
        CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let found = found.context(|| format!("'{setting}': cannot read {}", path.display()))?;
    if found.is_empty() {
        bail!("'{setting}': {} holds no PEM certificate", path.display());
    }
    Ok(found)
}
