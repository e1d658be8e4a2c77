//! The `x509` functions and states, with the arguments and results of Salt's `x509_v2`.
//!
//! One minion can be the authority for the others: they ask it through `peer`, and its signing
//! policies decide what they get. The formats and the cryptography are RustCrypto's.

mod certificate;
mod crl;
mod csr;
mod extension;
mod functions;
mod general_name;
mod input;
mod key;
mod name;
mod pem;
mod policy;
mod request;
mod signed;
mod states;
mod text;

use api::{Module, Probe, Result, bail};

/// The execution functions.
pub static MODULES: &[Module] = &[
    functions::create::MODULE.available_if(is_wanted),
    functions::pem::MODULE.available_if(is_wanted),
    functions::read::MODULE.available_if(is_wanted),
];

/// The states.
pub static STATES: &[Module] = &[states::MODULE.available_if(is_wanted)];

fn is_wanted(cx: &Probe) -> Result<()> {
    let feature = cx.config().opts().get("features").and_then(|features| features.get("x509_v2"));
    if feature.is_some_and(|on| !on.is_truthy()) {
        bail!("'features:x509_v2' asks for Salt's older x509 module, which Sylvite does not have.");
    }
    Ok(())
}
