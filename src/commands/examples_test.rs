//! Every command's `--help` has examples, and they fit its flags.

use std::process::Command;

use super::ALL;

/// Splits a line as the shell does, up to a pipe or a redirection. Nothing in it is run.
fn words(line: &str) -> Vec<String> {
    let line =
        [" | ", " > ", " < ", " #"].iter().fold(line, |it, end| it.split(end).next().unwrap());
    let script = r#"printf %s "$1" | xargs printf '%s\0'"#;
    let output = Command::new("sh").args(["-c", script, "sh", line]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().split_terminator('\0').map(String::from).collect()
}

/// The name of the command that the line runs, if it is one of ours.
fn check(line: &str) -> Option<&'static str> {
    let words = words(line);
    let start = words.iter().position(|word| !word.contains('='))?;
    let words = &words[start + usize::from(words[start] == "sylvite")..];
    let name = words.first()?.as_str();
    let command = ALL.iter().find(|it| it.name == name || it.salt_name == Some(name))?;
    if let Err(error) = command.parser().try_get_matches_from(words) {
        assert!(!error.use_stderr(), "the example '{line}' is refused: {error}");
    }
    Some(command.name)
}

#[test]
fn every_help_has_examples_that_parse() {
    assert!(crate::cli::EXAMPLES.lines().skip(1).all(|line| check(line).is_some()));
    for command in ALL.iter().filter(|command| command.about.is_some()) {
        let text = command.parser().get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples = text.lines().skip_while(|line| !line.starts_with("Example")).skip(1);
        let shown: Vec<_> = examples.filter_map(check).collect();
        assert!(shown.contains(&command.name), "'{} --help' has no example", command.name);
    }
}
