//! YAML 1.1 as Salt reads and writes it. libyaml does the syntax; types, merging and quoting are here.

mod dump;
mod error;
#[allow(unsafe_code)]
mod libyaml;
mod load;
mod locate;
mod quick;
mod scalar;

pub use dump::{Flow, Style, dump, dump_bare};
pub use error::{Error, ErrorKind, Mark};
pub use load::{Options, Rules, load, load_ordered, load_with};
pub use locate::locate;
