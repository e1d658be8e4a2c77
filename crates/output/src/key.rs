//! Lists of keys, as `salt-key` shows them.

use value::Value;

use crate::nested::sorted;
use crate::{Color, Palette};

/// `None` unless `data` maps kinds of key to their names, or to a detail for each name.
pub fn format(palette: &Palette, data: &Value) -> Option<String> {
    let mut lines = Vec::new();
    for (kind, keys) in sorted(data.as_map()?) {
        let (title, title_color, color) = match kind.as_str()? {
            "minions" => ("Accepted Keys:", Color::LightGreen, Color::Green),
            "minions_denied" => ("Denied Keys:", Color::LightMagenta, Color::Magenta),
            "minions_pre" => ("Unaccepted Keys:", Color::LightRed, Color::Red),
            "minions_rejected" => ("Rejected Keys:", Color::LightBlue, Color::Blue),
            "local" => ("Local Keys:", Color::LightMagenta, Color::Magenta),
            _ => return None,
        };
        let entries: Vec<String> = match keys {
            Value::Map(details) => sorted(details)
                .into_iter()
                .map(|(name, detail)| format!("{name}:  {detail}"))
                .collect(),
            _ => {
                let mut names: Vec<_> = keys.as_list()?.iter().map(Value::to_string).collect();
                names.sort();
                names
            }
        };
        lines.push(palette.paint(title_color, title));
        lines.extend(entries.iter().map(|entry| palette.paint(color, palette.harmless(entry))));
    }
    Some(lines.join("\n"))
}
