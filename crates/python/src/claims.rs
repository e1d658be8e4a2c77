//! What can be told about a module from its text, without running it.

/// The names under which a module may load.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Claims {
    /// Its file's name, and each quoted word where it chooses another.
    names: Vec<String>,
    /// It chooses its name when it is imported, and so might compute one that is not in `names`.
    pub chooses: bool,
}

impl Claims {
    pub fn read(stem: &str, source: &str) -> Self {
        let mut claims = Self { names: vec![stem.into()], chooses: false };
        let mut is_naming = false;
        for line in source.lines().filter(|line| !line.trim_start().starts_with('#')) {
            if line.starts_with(|it: char| it.is_alphabetic() || it == '_' || it == '@') {
                is_naming = line.starts_with("def __virtual__") || line.starts_with("__virtual");
            }
            if is_naming || line.contains("__virtualname__") {
                claims.chooses = true;
                claims.names.extend(quoted_words(line).map(String::from));
            }
        }
        claims
    }

    pub fn includes(&self, module: &str) -> bool {
        self.names.iter().any(|name| name == module)
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || it == '_' || it == '-')
}

fn quoted_words(line: &str) -> impl Iterator<Item = &str> {
    line.split(['\'', '"']).skip(1).step_by(2).filter(|text| is_word(text))
}

/// Whether the module could have this function: it names it, or makes names that it does not spell.
pub fn may_define(source: &str, function: &str) -> bool {
    [function, "globals()", "setattr(", "exec(", "import *"].iter().any(|it| source.contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_claims_the_names_that_it_spells() {
        for (source, names, chooses) in [
            ("def ping():\n    return 'test'", "own", false),
            ("__virtualname__ = \"pkg\"\ndef f(): return 'cmd'", "own pkg", true),
            ("def __virtual__():\n\n# 'no'\n  return 'a' if x else (False, 'no b')", "own a", true),
            ("def __virtual__():\n    return 'cmd.run' in __salt__\nX = 'file'", "own", true),
            ("__virtual_aliases__ = (\n    'a',\n    'b',\n)", "own a b", true),
            ("if old:\n    __virtualname__ = 'service'", "own service", true),
        ] {
            let names = names.split(' ').map(String::from).collect();
            assert_eq!(Claims::read("own", source), Claims { names, chooses }, "{source}");
        }
    }
}
