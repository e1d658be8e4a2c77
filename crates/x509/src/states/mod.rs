//! The states. Each decides what its file should hold, and leaves the file itself to `file.managed`.

mod certificate;
mod file;
mod key;
mod list;
mod request;

use api::{Args, Module, Plan, Probe, Result, State};
use value::{Map, Value};

use self::file::ManagedFile;

pub const MODULE: Module = Module::new(
    "x509",
    &[
        certificate::CertificateManaged::STATE,
        key::PrivateKeyManaged::STATE,
        list::CrlManaged::STATE,
        PemManaged::STATE,
        request::CsrManaged::STATE,
    ],
);

/// Keeps a PEM entry in a file, with its line ends set right.
#[derive(Args)]
#[args(state = "x509.pem_managed")]
struct PemManaged {
    /// The file.
    name: String,
    /// The entry, or a file that holds it.
    text: Value,
    /// Arguments of `file.managed`: `user`, `group`, `mode`, `makedirs` ….
    #[keywords]
    others: Map,
}

impl State for PemManaged {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let file = ManagedFile::strict(&self.name, &self.others)?;
        Ok(Plan::delegate(move |cx| {
            file.run(cx, Some(crate::functions::pem::entry(&self.text, None)?.into()))
        }))
    }
}
