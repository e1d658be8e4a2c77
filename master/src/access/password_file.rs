//! The `file` login: names and passwords, or digests of them, in a text file.

use std::path::PathBuf;

use api::{Context, Result, bail};
use digest::HashType;
use proto::crypto::same_secret;
use value::{FromValue, Map, Value};

pub struct PasswordFile {
    path: PathBuf,
    separator: String,
    /// Counted from 1.
    name_field: usize,
    password_field: usize,
    /// `None` for plain text.
    hash: Option<HashType>,
    /// In an `htdigest` file, each line is a name, a realm, and a digest of both with the password.
    realm: Option<String>,
}

impl PasswordFile {
    /// `options` are the entries that start with `^`, without it.
    pub fn new(options: &Map) -> Result<Self> {
        let path = option(options, "filename", ())?;
        match option::<String>(options, "filetype", "text")?.as_str() {
            "text" => {
                let hash: String = option(options, "hashtype", "plaintext")?;
                Ok(Self {
                    path,
                    separator: option(options, "field_separator", ":")?,
                    name_field: option(options, "username_field", 1)?,
                    password_field: option(options, "password_field", 2)?,
                    hash: (hash != "plaintext").then(|| hash.parse()).transpose()?,
                    realm: None,
                })
            }
            "htdigest" => {
                let (hash, realm) = (Some(HashType::Md5), Some(option(options, "realm", ())?));
                Ok(Self {
                    path,
                    separator: ":".into(),
                    name_field: 1,
                    password_field: 3,
                    hash,
                    realm,
                })
            }
            other => bail!("^filetype may be 'text' or 'htdigest', and not '{other}'"),
        }
    }

    pub fn verify(&self, name: &str, password: &str) -> Result<()> {
        let in_realm = self.realm.as_ref().map(|realm| format!("{name}:{realm}:{password}"));
        let plain = in_realm.as_deref().unwrap_or(password);
        let offered = self.hash.map_or_else(|| plain.into(), |hash| hash.hex(plain.as_bytes()));
        let fits = same_secret(offered.as_bytes(), self.secret_of(name)?.as_bytes());
        (fits && !password.is_empty()).then_some(()).context(|| "the password is wrong")
    }

    /// The file is read each time, so that an edit counts at once.
    pub fn secret_of(&self, name: &str) -> Result<String> {
        let text = std::fs::read_to_string(&self.path).context(|| self.path.display())?;
        let secret = text.lines().find_map(|line| {
            let field =
                |number: usize| line.trim().split(&self.separator).nth(number.checked_sub(1)?);
            let in_realm = self.realm.as_deref().is_none_or(|realm| field(2) == Some(realm));
            (field(self.name_field)? == name && in_realm).then(|| field(self.password_field))?
        });
        secret.map(String::from).context(|| format!("{} has no such user", self.path.display()))
    }
}

fn option<T: FromValue>(options: &Map, name: &str, default: impl Into<Value>) -> Result<T> {
    options.get(name).cloned().unwrap_or_else(|| default.into()).to().context(|| format!("^{name}"))
}

#[cfg(test)]
mod tests {
    use value::map;

    use super::*;

    fn admits(mut options: Map, text: &str, name: &str, password: &str) -> bool {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        options.insert("filename", file.path());
        PasswordFile::new(&options).unwrap().verify(name, password).is_ok()
    }

    #[test]
    fn a_password_must_be_the_users_own() {
        let text = "\nann:apple\nbob:pear\nlocked:\n";
        let tries = [("ann", "apple"), ("ann", "pear"), ("eve", "pear"), ("locked", ""), ("", "")];
        let admitted = tries.map(|(name, password)| admits(map! {}, text, name, password));
        assert_eq!(admitted, [true, false, false, false, false]);
    }

    #[test]
    fn a_stored_digest_is_no_password() {
        // `printf apple | md5sum`
        let digest = "1f3870be274f6c49b3e31a0c6728957f";
        let options = map! {
            "hashtype" => "md5", "field_separator" => "|", "username_field" => 2, "password_field" => 1,
        };
        let text = format!("{digest}|ann");
        assert!(admits(options.clone(), &text, "ann", "apple"));
        assert!(!admits(options, &text, "ann", digest));
    }

    #[test]
    fn an_htdigest_line_counts_in_its_realm() {
        let text = format!("ann:salt:{}", HashType::Md5.hex(b"ann:salt:apple"));
        let options = |realm| map! { "filetype" => "htdigest", "realm" => realm };
        assert!(admits(options("salt"), &text, "ann", "apple"));
        assert!(!admits(options("web"), &text, "ann", "apple"));
    }
}
