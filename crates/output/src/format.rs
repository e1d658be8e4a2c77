//! The outputters, by name.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Highstate,
    Json,
    Key,
    Nested,
    NewlineValuesOnly,
    NoReturn,
    Pprint,
    Quiet,
    Raw,
    Table,
    Txt,
    Yaml,
}

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "highstate" => Self::Highstate,
            "json" => Self::Json,
            "key" => Self::Key,
            "nested" | "grains" | "" => Self::Nested,
            "newline_values_only" => Self::NewlineValuesOnly,
            "no_return" => Self::NoReturn,
            "pprint" => Self::Pprint,
            "quiet" => Self::Quiet,
            "raw" => Self::Raw,
            "table" => Self::Table,
            "txt" | "text" => Self::Txt,
            "yaml" => Self::Yaml,
            _ => return None,
        })
    }
}
