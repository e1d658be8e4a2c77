//! The formats of `file.serialize` and `slsutil.serialize`.

mod toml;

use api::{Context, Result, bail};
use value::{ConvertError, FromValue, Map, OneOrMany, Value, json, msgpack, pprint, yaml};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Yaml,
    Json,
    Toml,
    ConfigParser,
    KeyValue,
    Python,
    Msgpack,
}

impl FromValue for Format {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        Ok(match &*value.to_string().to_lowercase() {
            "yaml" => Self::Yaml,
            "json" => Self::Json,
            "toml" => Self::Toml,
            "configparser" => Self::ConfigParser,
            "keyvalue" => Self::KeyValue,
            "python" => Self::Python,
            "msgpack" => Self::Msgpack,
            _ => {
                return Err(ConvertError::new(
                    "yaml, json, toml, configparser, keyvalue, python or msgpack",
                    &value,
                ));
            }
        })
    }
}

/// A map, or a list of maps.
#[derive(Clone, Default)]
pub struct Options(Map);

impl FromValue for Options {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        Ok(Self(OneOrMany::<Map>::from_value(value)?.0.into_iter().flatten().collect()))
    }
}

impl Options {
    fn take<T: FromValue>(&mut self, name: &str, default: T) -> Result<T> {
        self.0
            .remove(name)
            .map_or(Ok(default), T::from_value)
            .context(|| format!("Option '{name}'"))
    }

    fn finish(self) -> Result<()> {
        self.0.keys().next().map_or(Ok(()), |name| {
            bail!("Sylvite does not support the option '{name}' of this serializer")
        })
    }
}

impl Format {
    /// `unicode` keeps characters beyond ASCII as they are in YAML.
    pub fn write(self, data: &Value, options: &Options, unicode: bool) -> Result<Vec<u8>> {
        let mut options = options.clone();
        let table = || data.as_map().context(|| "This serializer takes a dictionary");
        let text = match self {
            Self::Msgpack => return options.finish().map(|()| msgpack::encode(data)),
            Self::Yaml => write_yaml(data, &mut options, unicode)?,
            Self::Json => write_json(data, &mut options)?,
            Self::Toml => toml::write(table()?)?,
            Self::ConfigParser => write_sections(table()?)?,
            Self::KeyValue => write_pairs(table()?, &mut options)?,
            Self::Python => pprint::format(data, options.take("indent", 1)?),
        };
        options.finish().map(|()| (text + "\n").into())
    }

    pub fn read(self, bytes: &[u8], options: &Options) -> Result<Value> {
        let (mut options, text) = (options.clone(), || str::from_utf8(bytes));
        let data = match self {
            Self::Msgpack => msgpack::decode(bytes, msgpack::Strings::TextOrBytes)?,
            Self::Yaml => yaml::load(text()?)?,
            Self::Json => json::load(text()?)?,
            Self::Toml => toml::read(text()?)?,
            Self::ConfigParser => read_sections(text()?)?.into(),
            Self::KeyValue => {
                read_pairs(text()?, &options.take("separator", String::from("="))?).into()
            }
            Self::Python => bail!("merge_if_exists is not supported for the python serializer"),
        };
        options.finish().map(|()| data)
    }
}

fn write_yaml(data: &Value, options: &mut Options, unicode: bool) -> Result<String> {
    let (usual, sort) = (yaml::Style::FILE, options.take("sort_keys", true)?);
    let style = yaml::Style {
        flow: match options.take("default_flow_style", Some(false))? {
            Some(true) => yaml::Flow::Always,
            Some(false) => yaml::Flow::Never,
            None => yaml::Flow::Innermost,
        },
        allow_unicode: options.take("allow_unicode", unicode)?,
        sort_keys: sort,
        sort_ordered: sort,
        indent: options.take("indent", usual.indent)?,
        width: options.take("width", usual.width)?,
        explicit_start: options.take("explicit_start", false)?,
        explicit_end: options.take("explicit_end", false)?,
    };
    Ok(yaml::dump_bare(data, &style))
}

fn write_json(data: &Value, options: &mut Options) -> Result<String> {
    let separators: Vec<String> = options.take("separators", vec![",".into(), ": ".into()])?;
    let [comma, colon] = &separators[..] else { bail!("Option 'separators' takes two texts") };
    let style = json::Style {
        indent: options.take("indent", Some(2))?,
        sort_keys: options.take("sort_keys", true)?,
        ensure_ascii: options.take("ensure_ascii", false)?,
        separators: Some((comma, colon)),
    };
    Ok(json::dump_with(data, &style))
}

/// As Python's `configparser` writes them.
fn write_sections(sections: &Map) -> Result<String> {
    let mut text = String::new();
    for (name, options) in sections {
        text += &format!("[{name}]\n");
        for (key, value) in
            options.as_map().context(|| format!("Section '{name}' is not a dictionary"))?
        {
            text += &format!(
                "{} = {}\n",
                key.to_string().to_lowercase(),
                value.to_string().replace('\n', "\n\t")
            );
        }
        text.push('\n');
    }
    Ok(text)
}

fn read_sections(text: &str) -> Result<Map> {
    let mut sections: Vec<(&str, Vec<(String, String)>)> = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let (bare, options) = (line.trim(), sections.last_mut().map(|section| &mut section.1));
        let header = bare.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        match (header, options, bare.split_once(['=', ':'])) {
            _ if bare.is_empty() || bare.starts_with(['#', ';']) => {}
            (_, Some(options), _) if line.starts_with([' ', '\t']) && !options.is_empty() => {
                options.last_mut().into_iter().for_each(|(_, value)| value.extend(["\n", bare]));
            }
            (Some(name), ..) => sections.push((name, Vec::new())),
            (_, Some(options), Some((key, value))) => {
                options.push((key.trim().to_lowercase(), value.trim().into()))
            }
            _ => bail!("line {} is not a section, nor an option in one", index + 1),
        }
    }
    Ok(sections.into_iter().map(|(name, options)| (name, Map::from_iter(options))).collect())
}

fn write_pairs(pairs: &Map, options: &mut Options) -> Result<String> {
    let (separator, end) = (
        options.take("separator", String::from("="))?,
        options.take("line_ending", String::from("\n"))?,
    );
    let quote = if options.take("quoting", false)? { "'" } else { "" };
    let lines: Vec<_> =
        pairs.iter().map(|(key, value)| format!("{key}{separator}{quote}{value}{quote}")).collect();
    Ok(lines.join(&end))
}

fn read_pairs(text: &str, separator: &str) -> Map {
    text.lines().filter_map(|line| line.split_once(separator)).collect()
}
