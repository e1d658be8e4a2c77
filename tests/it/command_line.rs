//! Dispatch, shared flags, configuration files and the log.

use crate::host::Host;

#[test]
fn a_link_and_a_subcommand_are_the_same_command() {
    let host = Host::new();
    host.run("salt-call", &["test.ping"]).succeeded_with("local:\n    True\n");
    host.run("sylvite", &["call", "test.ping"]).succeeded_with("local:\n    True\n");
    host.run("sylvite", &["cal"]).failed_saying(64, "Did you mean 'call'?");
    host.run("salt-cloud", &[]).failed_saying(64, "no 'salt-cloud' command");
}

#[test]
fn scripts_find_salts_release_in_the_version() {
    let said = Host::new().run("salt-call", &["--version"]);
    assert_eq!(said.out.split(' ').take(2).collect::<Vec<_>>(), ["salt-call", "3008.4"]);
}

#[test]
fn a_mistake_in_a_configuration_file_has_its_file_and_line() {
    let host = Host::new();
    host.write("etc/minion.d/bad.conf", "a: 1\nb: [\nc: 3\n");
    host.run("salt-call", &["test.ping"]).failed_saying(1, "minion.d/bad.conf:4: ");
    host.write("etc/minion.d/bad.conf", "a: 1\nmaster_port: high\n");
    host.run("salt-call", &["test.ping"]).failed_saying(1, "bad.conf:2: setting 'master_port'");
    host.run("salt-call", &["-c", "nowhere", "test.ping"]).failed_saying(1, "nowhere: there is no");
}

#[test]
fn a_mistake_in_an_sls_file_has_its_file_and_line() {
    let host = Host::new();
    host.write("states/web.sls", "{% set a = 1 %}\nfine: test.nop\nbad: a: {{ a }}\n");
    host.run("salt-call", &["state.apply", "web"]).failed_saying(1, "web.sls:3");
}

#[test]
fn a_setting_that_we_lack_is_named_and_one_that_restricts_stops_the_start() {
    let host = Host::new();
    host.write("etc/minion.d/x.conf", "snapper_states: true\nmy_own_data: 1\n");
    let said = host.run("salt-call", &["test.ping"]);
    assert_eq!((said.code, said.err.lines().count()), (Some(0), 1), "{said:#?}");
    assert!(said.err.contains("x.conf:1: Sylvite does not have Salt's setting 'snapper_states'"));
    host.write("etc/minion.d/x.conf", "transport: zeromq\nnodegroups: {all: '*'}\n");
    assert_eq!(host.run("salt-call", &["test.ping"]).err, "");
    host.write("etc/minion.d/x.conf", "transport: tcp\n");
    host.run("salt-call", &["test.ping"]).failed_saying(1, "the only transport that Sylvite has");
    host.write("etc/minion.d/x.conf", "fips_mode: true\n");
    host.run("salt-call", &["test.ping"]).failed_saying(1, "'fips_mode', and will not run");
}

#[test]
fn a_saltfile_gives_flags_that_typed_ones_override() {
    let host = Host::new();
    host.write("Saltfile", "salt-call: {output: yaml, local: true}\nsalt: {timeout: 1}\n");
    host.run("salt-call", &["test.ping"]).succeeded_with("local: true\n");
    host.run("salt-call", &["--out=txt", "test.ping"]).succeeded_with("local: True\n");
    host.write("Saltfile", "salt-call: {nonsense: 1}\n");
    host.run("salt-call", &["test.ping"]).failed_saying(1, "no flag for 'nonsense'");
}

#[test]
fn the_log_follows_its_format_and_is_rotated() {
    let host = Host::new();
    host.write(
        "etc/minion.d/log.conf",
        "log_file: /it.log\nlog_fmt_logfile: '%(levelname)-8s|%(message)s'\nlog_level: quiet\n\
         log_level_logfile: warning\nlog_rotate_max_bytes: 5\nlog_rotate_backup_count: 1\n",
    );
    for word in ["one", "two", "three"] {
        assert_eq!(host.run("salt-call", &["log.warning", word]).err, "");
    }
    let read = |name| std::fs::read_to_string(host.path(name)).unwrap();
    assert_eq!([read("it.log"), read("it.log.1")], ["WARNING |three\n", "WARNING |two\n"]);
    assert!(!host.path("it.log.2").exists());
}
