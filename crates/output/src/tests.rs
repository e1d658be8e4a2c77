//! Every outputter against what Salt printed for the same data and settings.

use config::{Config, Role};
use value::{Value, json, yaml};

use crate::Formatter;

#[test]
fn prints_what_salt_prints() {
    let samples = yaml::load(include_str!("../tests/samples.yaml")).unwrap();
    let recorded = json::load(include_str!("../tests/samples.json")).unwrap();
    let (samples, recorded) = (samples.as_list().unwrap(), recorded.as_list().unwrap());
    assert_eq!(samples.len(), recorded.len());
    for (sample, expected) in samples.iter().zip(recorded) {
        let settings = sample.get("settings").and_then(Value::as_map).unwrap();
        let plain = Config::defaults(Role::Minion).with(&value::map! { "color" => false }).unwrap();
        let formatter = Formatter::new(&plain.with(settings).unwrap());
        let format = formatter.choose(sample.get("out").and_then(Value::as_str));
        let text = formatter.format(sample.get("data").unwrap(), format, false);
        assert!(*expected == *text, "{format:?} {settings:?}\nSalt:\n{expected}\nours:\n{text}");
    }
}

#[test]
fn escape_characters_never_reach_the_terminal() {
    let state = r#"{"\e": {"a_|-\e_|-b\e_|-c": {result: true, comment: "\e", changes: {"\e": "\e"}, warnings: ["\e"]}}}"#;
    let config = Config::defaults(Role::Minion).with(&value::map! { "color" => false }).unwrap();
    let formatter = Formatter::new(&config);
    for out in ["highstate", "nested", "no_return", "table", "json", "yaml"] {
        let text =
            formatter.format(&yaml::load(state).unwrap(), formatter.choose(Some(out)), false);
        assert!(!text.is_empty() && !text.contains('\x1b'), "{out}: {text:?}");
    }
}
