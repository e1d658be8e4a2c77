//! OpenSSH's public keys, and a user's file of those that may log in.

use std::path::{Path, PathBuf};

use api::{Context, Ctx, Probe, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use digest::HashType;

use crate::account::User;
use crate::file::{self, Content, Mode, Permissions, TextFile};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Key {
    /// Joined by commas.
    pub options: String,
    pub kind: String,
    /// In Base64.
    pub data: String,
    pub comment: String,
}

impl Key {
    /// Reads `[options] type key [comment]`.
    pub fn parse(line: &str) -> Option<Self> {
        let (line, mut quoted, mut escaped) = (line.trim(), false, false);
        let is_kind = |word: &str| ["ssh-", "ecdsa-", "sk-"].iter().any(|it| word.starts_with(it));
        let ends_options = |it: char| {
            quoted ^= it == '"' && !escaped;
            escaped = it == '\\';
            !quoted && it.is_whitespace()
        };
        let (options, rest) =
            if is_kind(line) { ("", line) } else { line.split_once(ends_options)? };
        let (kind, rest) = rest.trim_start().split_once(char::is_whitespace)?;
        let (data, comment) =
            rest.trim_start().split_once(char::is_whitespace).unwrap_or((rest.trim_start(), ""));
        let key = Self {
            options: options.into(),
            kind: kind.into(),
            data: data.into(),
            comment: comment.trim().into(),
        };
        (is_kind(kind) && !line.starts_with('#')).then_some(key)
    }

    /// `kind` may be one of Salt's short names, such as `rsa`.
    pub fn new(kind: &str, data: &str, comment: &str, options: &[String]) -> Self {
        let kind = match kind {
            "r" | "rsa" => "ssh-rsa",
            "d" | "dsa" | "dss" => "ssh-dss",
            "e" | "ecdsa" => "ecdsa-sha2-nistp256",
            "ed25519" => "ssh-ed25519",
            whole => whole,
        };
        Self {
            options: options.join(","),
            kind: kind.into(),
            data: data.into(),
            comment: comment.trim().into(),
        }
    }

    pub fn line(&self) -> String {
        [&*self.options, &self.kind, &self.data, &self.comment].join(" ").trim().into()
    }

    /// Whether its line is one line that reads back as this key and no other.
    pub fn is_one_line(&self) -> bool {
        let line = self.line();
        !line.contains(['\n', '\r']) && Self::parse(&line).as_ref() == Some(self)
    }

    pub fn is_valid(&self) -> bool {
        self.is_one_line() && self.fingerprint(HashType::Md5).is_some()
    }

    /// Pairs of hexadecimal digits, joined by colons.
    pub fn fingerprint(&self, kind: HashType) -> Option<String> {
        let hex = kind.hex(&BASE64_STANDARD.decode(&self.data).ok()?);
        Some((0..hex.len()).step_by(2).map(|at| &hex[at..at + 2]).collect::<Vec<_>>().join(":"))
    }
}

/// A file of keys that belongs to a user, who cannot have us write elsewhere by linking it.
pub struct UserFile {
    pub file: TextFile,
    owner: Option<User>,
}

impl UserFile {
    /// `config` is relative to the home directory, and may hold `%h` and `%u`.
    pub fn read(user: Option<&str>, config: &str) -> Result<Self> {
        let owner = user
            .map(|name| User::by_name(name).context(|| format!("User {name} does not exist")))
            .transpose()?;
        let path = match &owner {
            None if !config.starts_with('/') => {
                bail!("If not specifying a \"user\", specify an absolute \"config\".")
            }
            None => PathBuf::from(config),
            Some(User { name, home, .. }) => {
                let parts = config
                    .split("%%")
                    .map(|it| it.replace("%u", name).replace("%h", &home.to_string_lossy()));
                home.join(parts.collect::<Vec<_>>().join("%"))
            }
        };
        owner.iter().try_for_each(|owner| check_links(owner, &path))?;
        Ok(Self { file: TextFile::read_or_empty(&path)?, owner })
    }

    /// A new file gets `mode`, and its folder is made for the user if it is missing.
    pub fn save(&self, cx: &Ctx, text: &str, mode: Mode) -> Result<()> {
        if self.file.exists() {
            return self.file.save(cx, text);
        }
        let (path, mut owner) = (self.file.path(), Permissions::default());
        if let Some(user) = &self.owner {
            if path.starts_with(&user.home) && !user.home.is_dir() {
                bail!("The home directory of {} does not exist", user.name);
            }
            owner = Permissions::owned_by(cx, &user.uid.into(), &user.gid.into())?;
        }
        file::make_parents(cx, path, &owner.with_mode(self.owner.as_ref().map(|_| Mode(0o700))))?;
        file::create(
            cx,
            &file::real_path(path),
            &Content::Bytes(text.into()),
            &owner.with_mode(Some(mode)),
        )
        .map(drop)
    }
}

/// A symlink that the user made may lead only to what is the user's.
fn check_links(user: &User, path: &Path) -> Result<()> {
    use std::os::unix::fs::MetadataExt;
    let theirs = |link: &Path| {
        link.symlink_metadata().is_ok_and(|it| it.is_symlink() && it.uid() == user.uid)
    };
    let real = file::real_path(path);
    let nearest = real.ancestors().find_map(|it| it.metadata().ok());
    if user.uid != 0
        && path.ancestors().any(theirs)
        && nearest.is_some_and(|it| it.uid() != user.uid)
    {
        bail!(
            "{} leads to {}, which does not belong to {}",
            path.display(),
            real.display(),
            user.name
        );
    }
    Ok(())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Exists,
    Add,
    Update,
}

impl Standing {
    pub fn name(self) -> &'static str {
        ["exists", "add", "update"][self as usize]
    }
}

pub struct AuthorizedKeys(pub UserFile);

impl AuthorizedKeys {
    pub fn read(user: &str, config: &str) -> Result<Self> {
        UserFile::read(Some(user), config).map(Self)
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.0.file.text().lines().filter_map(Key::parse)
    }

    pub fn standing(&self, key: &Key) -> Standing {
        match self.keys().find(|held| held.data == key.data) {
            None => Standing::Add,
            Some(held) if held == *key => Standing::Exists,
            Some(_) => Standing::Update,
        }
    }

    /// Adds or updates the `wanted` keys, and removes those whose data is among the `unwanted`.
    pub fn change(&self, cx: &Ctx, wanted: &[Key], unwanted: &[&str]) -> Result<()> {
        if !wanted.iter().all(Key::is_valid) {
            bail!("Invalid public ssh key, most likely has spaces or invalid syntax");
        }
        let (end, mut text) = (self.0.file.line_end(), String::new());
        for line in self.0.file.lines() {
            let held = Key::parse(line).unwrap_or_default();
            match wanted.iter().find(|key| key.data == held.data && **key != held) {
                Some(key) => text.extend([&key.line(), end]),
                None if !held.data.is_empty() && unwanted.contains(&&*held.data) => {}
                None => text.push_str(line),
            }
        }
        for key in wanted.iter().filter(|key| self.standing(key) == Standing::Add) {
            text.extend([
                if text.is_empty() || text.ends_with('\n') { "" } else { end },
                &key.line(),
                end,
            ]);
        }
        self.0.save(cx, &text, Mode(0o600))
    }
}

/// The keys in a `salt://` file, a local one or a download. `options` replace their own.
pub fn keys_in(cx: &Probe, source: &str, saltenv: &str, options: &[String]) -> Result<Vec<Key>> {
    let path = crate::source::Source::parse(source, saltenv)?.require(cx, Default::default())?;
    let mut keys: Vec<_> = TextFile::read(&path)?.text().lines().filter_map(Key::parse).collect();
    if keys.is_empty() {
        bail!("No keys detected in {}. Is file properly formatted?", crate::url::redact(source));
    }
    keys.iter_mut().filter(|_| !options.is_empty()).for_each(|key| key.options = options.join(","));
    Ok(keys)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_may_hold_spaces_and_look_like_keys() {
        let line = r#"no-pty,command="echo \" ssh-rsa x" ssh-ed25519 AAAA me at home"#;
        let key = Key::parse(line).unwrap();
        assert_eq!((&*key.kind, &*key.data, &*key.comment), ("ssh-ed25519", "AAAA", "me at home"));
        assert_eq!(key.line(), line);
        assert!(key.is_valid() && !Key::new("rsa", "AAAA", "x\nssh-rsa BBBB", &[]).is_valid());
    }
}
