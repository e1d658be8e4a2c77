use api::{Outline, Outlined};
use value::{Map, list, map};

use super::Diagram;

fn state(id: &str, more: Map, needs: &[(usize, &str)]) -> Outlined {
    let mut low = map! { "state" => "cmd", "fun" => "run", "__id__" => id, "name" => id };
    low.extend(more);
    Outlined { low, needs: needs.iter().map(|it| (it.0, it.1.into())).collect() }
}

fn web(name: &str) -> Outline {
    let remote = list![map! { "remote" => map! { "tgt" => "db*", "id" => "migrate" } }];
    Outline(vec![
        state("unpack", map! { "name" => name }, &[]),
        state("serve", map! { "require" => remote }, &[(0, "watch")]),
    ])
}

#[test]
fn minions_with_the_same_states_are_drawn_once_and_joined_by_remote_edges() {
    let database = Outline(vec![state("migrate", Map::new(), &[])]);
    let runs = [("db1", database), ("web1", web("one")), ("web2", web("two"))];
    let runs = runs.map(|(minion, outline)| (minion.to_owned(), outline));
    let diagram = Diagram::joined(&runs, &|_, _| vec!["db1".into()]);
    let expected = "db1:
1  migrate  [cmd.run]
web1, web2:
2  unpack  [cmd.run]
3  serve  [cmd.run]
   ├─ watch unpack (2)
   └─ require remote migrate (1) on db1";
    assert_eq!(diagram.to_text(), expected);
    assert!(diagram.to_dot().contains("n0 -> n2 [label=\"require\", style=dashed];"));
    assert!(diagram.to_mermaid().contains("n0 -.->|\"require\"| n2"));
}

#[test]
fn a_remote_state_that_is_not_drawn_is_named_by_its_target() {
    let diagram = Diagram::of(&web("tar x"));
    assert!(diagram.to_text().starts_with("1  unpack  [cmd.run tar x]\n"));
    assert!(diagram.to_text().ends_with("└─ require remote migrate on db*"));
    assert!(diagram.to_mermaid().contains("n2([\"migrate<br>on db#42;\"])"));
}

#[test]
fn a_name_stays_a_label_in_each_format() {
    let diagram = Diagram::of(&Outline(vec![state("\"]\n\u{1b}<b>&lt;\\N", Map::new(), &[])]));
    assert_eq!(diagram.to_text(), r#"1  "]\n\u{1b}<b>&lt;\N  [cmd.run]"#);
    assert!(diagram.to_dot().contains(r#"[label="\"]\\n\\u{1b}<b>&amp;lt;\\N\ncmd.run"];"#));
    let label = "#34;#93;#92;n#92;u#123;1b#125;#60;b#62;#38;lt#59;#92;N<br>cmd.run";
    assert_eq!(diagram.to_mermaid(), format!("flowchart LR\n  n0[\"{label}\"]"));
}
