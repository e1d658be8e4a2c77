//! The RSA paddings that a peer can choose.

use value::{ConvertError, FromValue, Value};

macro_rules! algorithm {
    ($(#[doc = $doc:literal])+ $name:ident: $sha1:literal, $sha224:literal) => {
        $(#[doc = $doc])+
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        pub enum $name {
            #[default]
            Sha1,
            Sha224,
        }

        impl $name {
            pub fn name(self) -> &'static str {
                match self {
                    Self::Sha1 => $sha1,
                    Self::Sha224 => $sha224,
                }
            }
        }

        impl FromValue for $name {
            fn from_value(value: Value) -> Result<Self, ConvertError> {
                match value.as_str() {
                    Some($sha1) => Ok(Self::Sha1),
                    Some($sha224) => Ok(Self::Sha224),
                    _ if value.is_null() => Ok(Self::default()),
                    _ => Err(ConvertError::new(concat!($sha1, " or ", $sha224), &value)),
                }
            }
        }

        impl From<$name> for Value {
            fn from(algorithm: $name) -> Self {
                algorithm.name().into()
            }
        }
    };
}

algorithm! {
    /// The hash for RSA-OAEP.
    EncAlgo: "OAEP-SHA1", "OAEP-SHA224"
}

algorithm! {
    /// The hash for RSASSA-PKCS1-v1_5.
    SigAlgo: "PKCS1v15-SHA1", "PKCS1v15-SHA224"
}

/// The minion chooses these, and the master answers it with the same.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Algorithms {
    pub enc: EncAlgo,
    pub sig: SigAlgo,
}
