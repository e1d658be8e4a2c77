//! `sylvite load`, which checks every answer itself.

use serde_json::Value;

use crate::host::Host;

fn figures(arguments: &str) -> Vec<Value> {
    let arguments = format!("load --json --minions=6 --pillar-files=3 --jobs=30 {arguments}");
    let said = Host::new().run("sylvite", &Vec::from_iter(arguments.split(' ')));
    assert_eq!(said.code, Some(0), "{said:#?}");
    said.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn every_step_is_measured_on_either_wire() {
    for wire in ["ping", "--salt-wire ping"] {
        let lines = figures(&format!("{wire} pillar restart soak"));
        let steps: Vec<_> = lines.iter().map(|line| &line["step"]).collect();
        assert_eq!(steps, ["join", "ping", "pillar", "restart", "soak"]);
        assert!(lines.iter().all(|line| line["master_rss_mb"].as_f64() > Some(0.0)));
        assert!(lines[4]["open_files"].as_u64() > Some(6));
    }
}
