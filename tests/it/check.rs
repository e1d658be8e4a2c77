//! `sylvite check`.

use serde_json::{Value, json};

use crate::host::Host;

/// The exit code and the JSON report.
fn check(host: &Host, arguments: &[&str]) -> (i32, Value) {
    let said = host.run("sylvite", &[&["check", "--out=json"], arguments].concat());
    (said.code.unwrap(), serde_json::from_str(&said.out).unwrap_or_else(|_| panic!("{said:#?}")))
}

/// Some fields of each entry in one of the report's lists.
fn fields(list: &Value, names: &[&str]) -> Value {
    let entry = |entry: &Value| names.iter().map(|name| entry[name].clone()).collect::<Value>();
    list.as_array().unwrap().iter().map(entry).collect()
}

#[test]
fn a_sound_tree_passes_for_the_given_grains_and_pillar_and_nothing_is_applied() {
    let host = Host::new();
    host.write("states/top.sls", "base: {'G@role:web': [web]}");
    let target = host.path("made");
    let state = format!("{}:\n  file.managed: [contents: {{{{ pillar.a }}}}]", target.display());
    host.write("states/web.sls", &state);
    host.write("grains.yaml", "role: web");
    let flags =
        ["check", "--file-root=states", "--grains=grains.yaml", "--pillar={a: 1}", "--strict"];
    let summary = "1 state: 0 errors, 0 warnings, 0 files not checked, 0 lacking\n";
    host.run("sylvite", &flags).succeeded_with(summary);
    assert!(!target.exists());
    host.run("sylvite", &["check"])
        .failed_saying(1, "No top file assigns any SLS to the minion 'it'");
}

#[test]
fn every_mistake_has_its_line_and_its_near_name() {
    let host = Host::new();
    let lines = [
        "a: cmd.rnu",
        "b:",
        "  cmd.run:",
        "    - cdw: /",
        "    - timeout: 5",
        "    - require: [cmd: aa]",
        "    - unless: [fun: file.file_exsts]",
        "c: file.symlink",
        "/d: {file.managed: [mode: banana, contnets: x]}",
    ];
    host.write("states/main.sls", &lines.join("\n"));
    let (code, report) = check(&host, &["main"]);
    let errors = json!([
        [6, "did you mean 'a'?"],
        [1, "did you mean 'cmd.run'?"],
        [7, "did you mean 'file.file_exists'?"],
        [8, null],
        [9, null],
    ]);
    assert_eq!((code, fields(&report["errors"], &["line", "hint"])), (1, errors), "{report:#}");
    assert_eq!(
        fields(&report["warnings"], &["line", "hint"]),
        json!([[4, "did you mean 'cwd'?"], [9, "did you mean 'contents'?"]])
    );
}

#[test]
fn what_sylvite_lacks_is_no_mistake() {
    let host = Host::new();
    host.write("etc/minion.d/more.conf", "snapper_states: True");
    host.write("states/_states/own.py", "import salt.utils.vt\n__virtualname__ = 'mine'");
    host.write("states/_engines/own.py", "");
    host.write("states/a.sls", "a: netacl.managed\nb:\n  mine.thing: [require: [from-python]]");
    host.write("states/b.sls", "x: {{ salt['junos.facts']() }}");
    host.write("states/c.sls", "#!py\ndef run(): return {'from-python': 'test.nop'}");
    let (code, report) = check(&host, &["a,b,c"]);
    let lacking = json!([
        ["state", "netacl.managed"],
        ["function", "junos.facts"],
        ["setting", "snapper_states"],
        ["python", "_engines/own.py"],
        ["python", "salt.utils.vt"],
    ]);
    assert_eq!((code, fields(&report["lacking"], &["kind", "name"])), (0, lacking), "{report:#}");
    assert_eq!(report["unchecked"].as_array().unwrap().len(), 3);
    assert_eq!(check(&host, &["a,b,c", "--strict"]).0, 1);
}

#[test]
fn python_runs_only_when_asked() {
    let host = Host::new();
    let mark = host.path("imported");
    let module = format!("open('{}', 'w').close()\ndef kept(name, size): pass", mark.display());
    host.write("states/_states/own.py", &module);
    host.write("states/_modules/old.py", "\nprint 'two'");
    host.write("states/a.sls", "a:\n  own.kept: [size: 1, sise: 2]");
    let (code, report) = check(&host, &["a"]);
    assert_eq!((code, fields(&report["warnings"], &["line"])), (0, json!([[2]])), "{report:#}");
    assert!(!mark.exists());
    let (code, report) = check(&host, &["a", "--run-commands"]);
    let hints = fields(&report["errors"], &["hint"]);
    assert_eq!((code, hints), (1, json!([["did you mean 'size'?"]])), "{report:#}");
}

#[test]
fn templates_run_commands_only_when_asked() {
    let host = Host::new();
    let mark = host.path("ran");
    host.write("states/inner.sls", &format!("{{% do salt.cmd.run('touch {}') %}}", mark.display()));
    host.write("states/outer.sls", "{% do salt.slsutil.renderer('salt://inner.sls') %}");
    host.write("pillar/top.sls", "base: {'*': [p]}");
    host.write(
        "pillar/p.sls",
        &format!("a: {{{{ salt.cmd.retcode('touch {}') }}}}", mark.display()),
    );
    host.write("states/needy.sls", "{{ pillar.a }}x: test.nop");
    let (code, report) = check(&host, &["--each", "*"]);
    assert_eq!((code, report["unchecked"].as_array().unwrap().len()), (0, 4), "{report:#}");
    assert!(!mark.exists());
    assert_eq!(check(&host, &["--each", "*", "--run-commands", "--strict"]).0, 0);
    assert!(mark.exists());
}
