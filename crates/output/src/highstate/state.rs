//! One state's result, in full or on one line.

use value::{Map, Value};

use super::{MARGIN, template, wrap};
use crate::table::justify;
use crate::{Color, Formatter};

pub struct State {
    pub module: String,
    pub id: String,
    pub name: String,
    pub function: String,
    pub result: Option<bool>,
    pub changes: Value,
    pub fields: Map,
    /// How many states this stands for, and how many of them changed, under `state_compress_ids`.
    pub count: usize,
    pub changed_count: usize,
}

impl State {
    /// `tag` is `module_|-id_|-name_|-function`.
    pub fn new(tag: &str, fields: &Map) -> Option<Self> {
        let (module, rest) = tag.split_once("_|-")?;
        let (id, rest) = rest.split_once("_|-")?;
        let (name, function) = rest.rsplit_once("_|-")?;
        Some(Self {
            module: module.into(),
            id: id.into(),
            name: name.into(),
            function: function.into(),
            result: fields.get("result").filter(|result| !result.is_null()).map(Value::is_truthy),
            changes: fields.get("changes")?.clone(),
            fields: fields.clone(),
            count: 1,
            changed_count: 1,
        })
    }

    pub fn run_number(&self) -> i128 {
        self.fields.get("__run_num__").and_then(Value::as_int).unwrap_or(0)
    }

    pub fn milliseconds(&self) -> f64 {
        let parse = |duration: &Value| {
            duration.as_float().or_else(|| duration.as_str()?.trim_end_matches(" ms").parse().ok())
        };
        self.fields.get("duration").and_then(parse).unwrap_or(0.0)
    }

    pub fn warnings(&self) -> Option<String> {
        let warnings = self.fields.get("warnings")?;
        let warnings = warnings.as_list().unwrap_or(std::slice::from_ref(warnings));
        Some(warnings.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"))
    }

    /// The start and the duration, if they are known and wanted.
    fn timing(&self, formatter: &Formatter) -> Option<(String, String)> {
        let start =
            self.fields.get("start_time").filter(|_| formatter.settings.state_output_profile)?;
        let duration = self.fields.get("duration").map(Value::to_string).unwrap_or_default();
        Some((formatter.palette.harmless(start), formatter.palette.harmless(duration)))
    }

    fn comment(&self) -> String {
        let comment = self.fields.get("comment").map(Value::to_string).unwrap_or_default();
        let comment = comment.trim().replace('\n', &format!("\n{:MARGIN$}", ""));
        let data: String = match self.fields.get("data") {
            Some(Value::List(items)) => items.iter().map(|item| format!(" {item}")).collect(),
            Some(Value::Map(map)) => {
                map.iter().map(|(key, value)| format!("\n\t\t{key}: {value}")).collect()
            }
            other => other.map(|data| format!(" {data}")).unwrap_or_default(),
        };
        comment + &data
    }

    pub fn full(
        &self,
        formatter: &Formatter,
        name: &str,
        color: Color,
        changes: &str,
    ) -> Vec<String> {
        let palette = &formatter.palette;
        let row = |label: &str, text: &str| {
            format!(
                "    {}",
                palette.paint(color, format!("{label:>8}: {}", palette.harmless(text)))
            )
        };
        let mut lines = vec![palette.paint(color, "----------"), row("ID", &self.id)];
        lines.push(row("Function", &format!("{}.{}", self.module, self.function)));
        lines.extend((name != self.id).then(|| row("Name", name)));
        lines.push(row("Result", &Value::from(self.result).to_string()));
        lines.push(row("Comment", &self.comment()));
        if let Some((start, duration)) = self.timing(formatter) {
            let unit = if duration.is_empty() { "" } else { " ms" };
            lines.extend([row("Started", &start), row("Duration", &(duration + unit))]);
        }
        lines.push(palette.paint(color, format!("     Changes:   {changes}")));
        if let Some(warnings) = self.warnings() {
            let text = wrap::fill(&palette.harmless(warnings), 80 - MARGIN)
                .join(&format!("\n{:MARGIN$}", ""));
            lines.push(format!(
                "   {}",
                palette.paint(Color::LightRed, format!(" Warnings: {}", text.trim_start()))
            ));
        }
        lines
    }

    pub fn terse(&self, formatter: &Formatter, name: &str, color: Color) -> String {
        let (palette, tabular) = (&formatter.palette, &formatter.settings.state_tabular);
        let [name, module, function] =
            [name, &self.module, &self.function].map(|text| palette.harmless(text));
        let verdict = match self.result {
            Some(true) if self.changes.is_truthy() => "Changed",
            Some(true) => "Clean",
            Some(false) => "Failed",
            None => "Differs",
        };
        if let Value::Str(format) = tabular {
            let texts = [
                palette.code(color),
                &name,
                &module,
                &function,
                verdict,
                palette.code(Color::Reset),
            ];
            return template::fill(format, &texts, &self.fields);
        }
        let warnings = self.warnings().map(|text| {
            palette.paint(Color::LightRed, format!("Warnings:\n{}", palette.harmless(text)))
        });
        let timing = self.timing(formatter);
        if tabular.is_truthy() {
            let timing = timing.map(|(start, duration)| {
                format!("{start} [{} ms] ", justify(&duration, 7, "right"))
            });
            let line = format!(
                "{}{module:>10}.{function:<10} {verdict:7}   Name: {name}",
                timing.unwrap_or_default()
            );
            return warnings.map(|text| text + "\n").unwrap_or_default()
                + &palette.paint(color, line);
        }
        let timing = timing
            .map(|(start, duration)| format!(" - Started: {start} - Duration: {duration} ms"));
        let line = format!(
            " Name: {name} - Function: {module}.{function} - Result: {verdict}{}",
            timing.unwrap_or_default()
        );
        format!("{} {}", warnings.unwrap_or_default(), palette.paint(color, line))
    }
}
