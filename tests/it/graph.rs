//! `sylvite graph` on a tree, with no daemon.

use crate::host::{Host, project};

#[test]
fn it_draws_the_steps_of_an_orchestration_in_each_format() {
    let states = project().join("examples/rolling/states");
    let root = format!("--file-root={}", states.display());
    let draw = |format| {
        let words = ["graph", &root, "orch.deploy", "--pillar={version: v1}", "--out", format];
        Host::new().run("sylvite", &words)
    };
    draw("text").succeeded_with(
        "1  database  [salt.state database on role:db]
2  stage  [salt.state web.stage on role:web]
3  roll-out  [salt.state web on role:web (1 at a time)]
   ├─ require database (1)
   └─ require stage (2)
",
    );
    assert!(draw("dot").out.ends_with("n1 -> n2 [label=\"require\"];\n}\n"));
    assert!(draw("mermaid").out.ends_with("n1 -->|\"require\"| n2\n"));
}

#[test]
fn it_draws_a_highstate_with_its_inverse_prereq_and_remote_requisites() {
    let host = Host::new();
    host.write("states/top.sls", "base: {'it': [web]}");
    host.write(
        "states/web.sls",
        "drain: {test.nop: [prereq: [code]]}
code: {test.nop: [watch_in: [serve]]}
serve: {test.nop: [require: [remote: {tgt: 'db*', id: migrate}]]}",
    );
    host.run("sylvite", &["graph"]).succeeded_with(
        "1  drain  [test.nop]
2  code  [test.nop]
   └─ prereq drain (1)
3  serve  [test.nop]
   ├─ watch code (2)
   └─ require remote migrate on db*
",
    );
}

#[test]
fn it_names_a_mistake_and_lets_no_template_change_the_host() {
    let host = Host::new();
    host.write("states/broken.sls", "a: {test.nop: [require: [b]]}");
    host.run("sylvite", &["graph", "broken"]).failed_saying(1, "Referenced state does not exist");
    host.write("states/rash.sls", "{{ salt['cmd.run']('touch made') }}");
    host.run("sylvite", &["graph", "rash"]).failed_saying(1, "only with --run-commands");
    assert!(!host.path("made").exists());
    host.run("sylvite", &["graph"]).failed_saying(1, "There are no states to draw");
}
