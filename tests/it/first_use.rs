//! What a newcomer meets first: help, suggestions, versions, links and the sample settings.

use std::fs;
use std::process::Command;

use crate::host::{BINARY, Host, project};

/// The commands that `sylvite --help` lists.
fn listed_commands(host: &Host) -> Vec<String> {
    let help = host.run("sylvite", &["--help"]).out;
    let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    rows.map_while(|row| row.split_whitespace().next().map(String::from)).collect()
}

#[test]
fn every_command_has_help_a_man_page_and_completions() {
    let host = Host::new();
    host.run("sylvite", &["generate", "share"]).succeeded_with("");
    let read = |path: &str| fs::read_to_string(host.path("share").join(path)).unwrap();
    let commands = listed_commands(&host);
    assert!(commands.contains(&"minion".into()), "{commands:?}");
    for name in commands {
        let help = host.run("sylvite", &["help", &name]).out;
        assert!(help.contains(&format!("Usage: sylvite {name}")), "{help}");
        assert!(read(&format!("man/man1/sylvite-{name}.1")).contains(".SH EXAMPLES\n.nf\ns"));
        assert!(read("zsh/site-functions/_sylvite").contains(&format!("'{name}:")));
        assert!(read("fish/vendor_completions.d/sylvite.fish").contains(&format!("-a \"{name}\"")));
    }
}

#[test]
fn bash_completes_the_flags_of_salts_names() {
    let host = Host::new();
    host.run("sylvite", &["generate", "--salt-names", "."]).succeeded_with("");
    let script = ". bash-completion/completions/salt-call.bash; COMP_WORDS=(salt-call --retc)
        COMP_CWORD=1; $(complete -p salt-call | grep -o '_[a-z_]*') salt-call --retc salt-call
        echo $COMPREPLY";
    let bash = Command::new("bash").args(["-c", script]).current_dir(host.path("")).output();
    assert_eq!(String::from_utf8(bash.unwrap().stdout).unwrap(), "--retcode-passthrough\n");
}

#[test]
fn a_slip_gets_a_suggestion() {
    let host = Host::new();
    host.run("salt-kye", &[]).failed_saying(64, "Did you mean 'salt-key'?");
    host.run("sylvite", &["salt"]).failed_saying(64, "Did you mean 'exec'?");
    host.run("salt-call", &["--loacl", "test.ping"]).failed_saying(64, "'--local'");
    host.run("salt-call", &["test.pnig"]).failed_saying(255, "Did you mean 'test.ping'?");
    host.write("etc/minion.d/x.conf", "users: [ann]\nmaster_prot: 1\n");
    let said = host.run("salt-call", &["test.ping"]);
    assert_eq!((said.code, said.err.lines().count()), (Some(0), 1), "{said:#?}");
    assert!(
        said.err.contains("x.conf:2: 'master_prot' is not a setting. Did you mean 'master_port'?")
    );
}

#[test]
fn the_versions_report_has_salts_form_whatever_the_configuration() {
    let host = Host::new();
    let by_function = host.run("salt-call", &["--out=newline_values_only", "test.versions"]).out;
    host.write("etc/minion", "not: [yaml");
    for (program, flag) in
        [("salt-call", "-V"), ("salt", "--versions"), ("sylvite", "--versions-report")]
    {
        let report = host.run(program, &[flag]).out;
        assert!(report.starts_with("Salt Version:\n          Salt: 3008.4\n"), "{report}");
        assert_eq!(report.trim_end(), by_function.trim_end());
    }
}

#[test]
fn a_closed_pipe_leaves_the_exit_code_as_it_is() {
    let host = Host::new();
    let runs: [(&[&str], _); 4] =
        [(&["--help"], 0), (&["call", "test.ping"], 0), (&["call", "no.such"], 255), (&["x"], 64)];
    for (arguments, code) in runs {
        let (_, pipe) = std::io::pipe().unwrap();
        let mut command = host.command("sylvite", arguments);
        let status = command.stdout(pipe.try_clone().unwrap()).stderr(pipe).status().unwrap();
        assert_eq!(status.code(), Some(code), "{arguments:?}");
    }
}

#[test]
fn links_are_made_all_or_none_and_only_ours_are_removed() {
    let host = Host::new();
    host.write("bin/salt-key", "Salt's own");
    host.run("sylvite", &["link", "bin"]).failed_saying(1, "not Sylvite's:\n  bin/salt-key\n");
    assert!(!host.path("bin/salt-call").exists());

    std::os::unix::fs::symlink("/gone/sylvite", host.path("bin/salt")).unwrap();
    for _ in 0..2 {
        assert_eq!(host.run("sylvite", &["link", "bin", "salt", "salt-call"]).code, Some(0));
    }
    let real = |path| fs::canonicalize(path).unwrap();
    assert_eq!(real(host.path("bin/salt")), real(BINARY.into()));

    let removed = "Removed bin/salt-call\nRemoved bin/salt\n";
    host.run("sylvite", &["link", "--remove", "bin"]).succeeded_with(removed);
    assert_eq!(fs::read_to_string(host.path("bin/salt-key")).unwrap(), "Salt's own");
}

#[test]
fn the_sample_settings_all_have_an_effect() {
    for role in [config::Role::Minion, config::Role::Master] {
        let sample = fs::read_to_string(project().join("packaging/config").join(role.name()));
        let switch_on = |line: &str| match line.strip_prefix('#') {
            Some(rest) if !rest.starts_with(' ') || rest.starts_with("  ") => format!("{rest}\n"),
            _ => format!("{line}\n"),
        };
        let host = Host::new();
        host.write("sample", &sample.unwrap().lines().map(switch_on).collect::<String>());
        let loaded = config::Config::load(role, &host.path("sample"), &value::Map::new()).unwrap();
        assert!(loaded.given().len() > 8);
        for name in loaded.given().keys().map(ToString::to_string) {
            let honoured = config::Config::settings(role).any(|it| it.name == name);
            assert!(honoured, "the {} has no setting '{name}'", role.name());
        }
    }
}
