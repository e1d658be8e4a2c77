//! Real children, behaving badly.

use super::*;

fn sh(line: &str) -> Command {
    Command::shell("sh", line)
}

fn run(command: Command) -> Output {
    command.query_without_context().unwrap()
}

#[test]
fn large_input_and_output_do_not_deadlock() {
    let input = vec![b'x'; 3 << 20];
    let output = run(sh("head -c 300000 /dev/zero >&2; cat").stdin(input.clone()));
    assert!(output.stdout == input);
    assert_eq!(output.stderr.len(), 300_000);
    assert!(run(sh("true").stdin(input)).success());
}

#[test]
fn a_timeout_kills_grandchildren_too() {
    let output = run(sh("sleep 600 & echo $!; wait").timeout(Some(Duration::from_secs(1))));
    assert!(output.timed_out);
    let pid: u32 = output.text().parse().unwrap();
    // A dead process has no command line, even before it is collected.
    assert_eq!(std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default(), b"");
}

#[test]
fn a_daemon_that_keeps_the_pipe_is_left_running() {
    let output = run(sh("sleep 600 & echo $!"));
    assert!(output.success());
    sys::process::signal(output.text().parse().unwrap(), sys::process::Signal::SIGKILL).unwrap();
}

#[test]
fn settings_reach_the_child() {
    let command = sh("umask; pwd; echo $A $LC_TIME >&2").umask(Some(0o27)).cwd("/").env("A", "a");
    assert_eq!(run(command.merge_stderr(true)).text(), "0027\n/\na C");
    assert_eq!(run(sh("kill -9 $$")).code, -9);
}

#[test]
fn failures_name_their_cause() {
    let error = |command: Command| {
        command.query_without_context().and_then(Output::check).err().unwrap().to_string()
    };
    assert_eq!(error(sh("echo no >&2; exit 3")), "'sh' failed with exit code 3: no");
    assert_eq!(error(sh("true").runas(Some("no one"))), "User 'no one' is not available");
    assert_eq!(error(sh("true").cwd("/no/where")), "Unable to run 'sh': no directory '/no/where'");
}

#[test]
fn words_split_as_in_python() {
    let words = split(r#"a\ b "c\$\"" '' #d'e\'"#).unwrap();
    assert_eq!(words, ["a b", r#"c\$""#, "", r"#de\"]);
    let quoted: Vec<_> = words.iter().map(|word| quote(word)).collect();
    assert_eq!(split(&quoted.join(" ")).unwrap(), words);
    assert_eq!(split("a 'b").unwrap_err().to_string(), "No closing quotation");
}
