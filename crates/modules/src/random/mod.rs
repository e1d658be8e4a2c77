//! `random.*`: random text, numbers and samples.

mod generator;

use api::{Args, Context, Ctx, Error, Module, Probe, Result, function};
use digest::HashType;
use value::{Value, base64};

use self::generator::Generator;
use crate::hashutil::Data;

pub const MODULE: Module = Module::new(
    "random",
    &[GET_STR, HASH, RAND_INT, SAMPLE, SEED, SHADOW_HASH, SHUFFLE, STR_ENCODE],
);

/// Returns the digest of a text, in hexadecimal.
#[function("random.hash")]
fn hash(_: &Probe, value: Data, #[default("sha512")] algorithm: String) -> Result<String> {
    let kind =
        algorithm.parse::<HashType>().ok().context(|| "You must specify a valid algorithm.")?;
    Ok(kind.hex(&value.0))
}

/// Encodes a text. The one encoder is `base64`.
#[function("random.str_encode")]
fn str_encode(_: &Probe, value: Data, #[default("base64")] encoder: String) -> Result<String> {
    match encoder.as_str() {
        "base64" => Ok(base64::encode(&value.0)),
        _ => Err(Error::invocation("You must specify a valid encoder")),
    }
}

/// The characters that random text is made of.
#[derive(api::Args)]
struct Alphabet {
    /// Just these characters.
    chars: Option<String>,
    /// Lower-case letters.
    #[default(true)]
    lowercase: bool,
    /// Upper-case letters.
    #[default(true)]
    uppercase: bool,
    /// Digits.
    #[default(true)]
    digits: bool,
    /// Punctuation.
    #[default(true)]
    punctuation: bool,
    /// White space.
    whitespace: bool,
    /// All of those, whatever else is given.
    printable: bool,
}

impl Alphabet {
    fn characters(&self) -> Vec<char> {
        let wanted = |c: &char| match c {
            'a'..='z' => self.lowercase,
            'A'..='Z' => self.uppercase,
            '0'..='9' => self.digits,
            '!'..='~' => self.punctuation,
            _ => self.whitespace,
        };
        match self.chars.as_ref().filter(|chars| !chars.is_empty() && !self.printable) {
            Some(chars) => chars.chars().collect(),
            None => {
                ('\t'..='\r').chain(' '..='~').filter(|c| self.printable || wanted(c)).collect()
            }
        }
    }
}

/// Returns random text that is fit for a password.
#[function("random.get_str")]
fn get_str(_: &Probe, #[default(20)] length: u16, #[flatten] alphabet: Alphabet) -> Result<String> {
    let characters = alphabet.characters();
    (0..length).map(|_| Ok(characters[Generator::System.index(characters.len())?])).collect()
}

/// Hashes a password, or a random one, for `/etc/shadow`.
#[function("random.shadow_hash")]
fn shadow_hash(
    cx: &Ctx,
    crypt_salt: Option<String>,
    password: Option<String>,
    #[default("sha512")] algorithm: String,
) -> Result<Value> {
    let password = password
        .map_or_else(|| cx.call("random.get_str", Args::new()), |given| Ok(given.into()))?;
    cx.call(
        "shadow.gen_password",
        Args::new().arg(password).with("crypt_salt", crypt_salt).with("algorithm", algorithm),
    )
}

/// Returns a whole number from `start` to `end`, both included. The same seed gives the same number.
#[function("random.rand_int")]
fn rand_int(
    _: &Probe,
    #[default(1)] start: i64,
    #[default(10)] end: i64,
    #[default] seed: Value,
) -> Result<i128> {
    let count = (i128::from(end) - i128::from(start) + 1).try_into().unwrap_or(0);
    Ok(i128::from(start) + Generator::new(&seed)?.below(count)? as i128)
}

/// Returns a number below `range` that depends only on `hash`, which defaults to the minion's id.
#[function("random.seed")]
fn seed(cx: &Probe, #[default(10)] range: u64, hash: Option<Value>) -> Result<u64> {
    let seed = hash.or_else(|| cx.grain("id")).unwrap_or_default();
    Ok(Generator::new(&seed)?.below(range.into())? as u64)
}

/// Returns `size` of a list's items. The same seed gives the same items.
#[function("random.sample")]
fn sample(_: &Probe, value: Vec<Value>, size: usize, seed: Option<Data>) -> Result<Value> {
    let seed = seed.map(|seed| HashType::Sha512.hex(&seed.0));
    Ok(Generator::new(&seed.into())?
        .sample(value.len(), size)?
        .into_iter()
        .map(|at| &value[at])
        .collect())
}

/// Returns a list's items in a random order. The same seed gives the same order.
#[function("random.shuffle")]
fn shuffle(cx: &Probe, value: Vec<Value>, seed: Option<Data>) -> Result<Value> {
    let size = value.len();
    sample(cx, value, size, seed)
}
