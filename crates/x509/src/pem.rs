//! PEM text, read as leniently as it arrives through YAML and pillar.

use api::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

const BEGIN: &str = "-----BEGIN ";
const COLUMNS: usize = 64;

/// One entry.
pub struct Block {
    pub label: String,
    /// The `Proc-Type` and `DEK-Info` lines of a key that is encrypted in OpenSSL's old way.
    pub headers: Vec<String>,
    base64: String,
}

impl Block {
    pub fn new(label: &str, der: &[u8]) -> Self {
        Self { label: label.into(), headers: Vec::new(), base64: BASE64_STANDARD.encode(der) }
    }

    pub fn der(&self) -> Result<Vec<u8>> {
        BASE64_STANDARD.decode(&self.base64).context(|| format!("The {} is not base64", self.label))
    }

    pub fn text(&self) -> String {
        let mut lines = vec![format!("{BEGIN}{}-----", self.label)];
        lines.extend(self.headers.iter().cloned());
        lines.extend((!self.headers.is_empty()).then(String::new));
        let body: Vec<_> = self.base64.chars().collect();
        lines.extend(body.chunks(COLUMNS).map(String::from_iter));
        lines.push(format!("-----END {}-----\n", self.label));
        lines.join("\n")
    }

    fn parse(after_begin: &str) -> Option<Self> {
        let (label, rest) = after_begin.split_once("-----")?;
        let body = rest.split_once(&format!("-----END {label}-----"))?.0;
        let (mut words, mut headers) = (body.split_whitespace().peekable(), Vec::new());
        while let Some(name) = words.next_if(|word| word.ends_with(':')) {
            headers.push(format!("{name} {}", words.next()?));
        }
        let base64: String = words.collect();
        (!base64.is_empty()).then(|| Self { label: label.into(), headers, base64 })
    }
}

pub fn is_pem(bytes: &[u8]) -> bool {
    bytes.windows(BEGIN.len()).any(|window| window == BEGIN.as_bytes())
}

/// Line ends may be missing, or written as `\n`.
pub fn blocks(bytes: &[u8]) -> Vec<Block> {
    let text = String::from_utf8_lossy(bytes).replace("\\n", "\n");
    text.split(BEGIN).skip(1).filter_map(Block::parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mangled_text_is_set_right() {
        let tidy = Block::new("CERTIFICATE", &[7; 60]).text();
        assert_eq!(tidy.lines().map(str::len).collect::<Vec<_>>(), [27, 64, 16, 25]);
        for line_end in ["\n", "\r\n", "\\n", " ", ""] {
            let mangled = format!("note\n{}", tidy.replace('\n', line_end));
            assert_eq!(blocks(mangled.as_bytes())[0].text(), tidy, "{line_end:?}");
        }
        assert!(blocks(b"-----BEGIN A-----\nQQ==\n-----END B-----").is_empty());
    }

    #[test]
    fn headers_are_kept() {
        let text = "-----BEGIN K-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: DES,00\n\nQQ==\n-----END K-----\n";
        assert_eq!(blocks(text.as_bytes())[0].text(), text);
    }
}
