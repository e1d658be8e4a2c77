//! `sylvite lab`, and through it the main job on real daemons.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::host::{Host, project};

fn folder_in(announcement: &str) -> &Path {
    Path::new(announcement.lines().next().unwrap().rsplit_once(" in ").unwrap().1)
}

#[test]
fn the_example_deploys_the_database_then_the_web_tier_and_only_once() {
    let example = project().join("examples/webdb");
    let said = Host::new().run("sylvite", &["lab", example.to_str().unwrap()]);
    assert_eq!(said.code, Some(0), "{said:#?}");
    let steps = said.out.lines().filter_map(|line| line.split_once("States ran successfully. "));
    assert_eq!(
        steps.map(|(_, what)| what).collect::<Vec<_>>(),
        [
            "Updating db1.",
            "Updating web1, web2.",
            "No changes made to db1.",
            "No changes made to web1, web2."
        ]
    );
    assert!(said.out.contains("server_name = web1\ndatabase = postgresql://db1/shop\n"));
    assert!(!folder_in(&said.err).exists());
}

#[test]
fn the_rolling_example_stops_goes_on_without_repeating_and_is_torn_down() {
    let example = project().join("examples/rolling");
    let said = Host::new().run("sylvite", &["lab", example.to_str().unwrap()]);
    assert_eq!(said.code, Some(0), "{said:#?}");
    let (deployment, teardown) = said.out.split_once("migrations/001-orders.sql\n").unwrap();
    assert!(deployment.contains("Spared: web3"), "{deployment}");
    let once = "migrations/002-coupons.sql\n# web1 serves v2\n# web2 serves v2\n# web3 serves v2\n";
    assert!(teardown.starts_with(once), "{teardown}");
    assert!(teardown.find("roll-out").unwrap() < teardown.find("Name: database").unwrap());
}

#[test]
fn the_gitops_example_goes_from_a_commit_to_a_change_to_drift() {
    let example = project().join("examples/gitops");
    let said = Host::new().run("sylvite", &["lab", example.to_str().unwrap()]);
    assert_eq!(said.code, Some(0), "{said:#?}");
    let lines = || said.out.lines().map(str::trim);
    let statuses = Vec::from_iter(lines().filter_map(|line| line.strip_prefix("status: ")));
    assert_eq!(statuses, ["drifted", "in sync", "in sync", "drifted"]);
    let second =
        lines().find_map(|line| line.strip_suffix(" Add workers, and take the banner down"));
    assert!(said.out.contains(&format!("commit: {}", second.unwrap())), "{}", said.out);
    assert!(said.out.contains("-debug = on") && said.out.contains("file.pruned"), "{}", said.out);
}

#[test]
fn a_failed_command_ends_the_lab() {
    let host = Host::new();
    host.write("lab.yaml", "minions: {one: }\ncommands: [salt one test.retcode, touch later]\n");
    host.run("sylvite", &["lab", "."]).failed_saying(1, "'salt one test.retcode' failed");
    assert!(!host.path("later").exists());
}

#[test]
fn an_interrupt_ends_the_daemons_and_their_jobs() {
    let host = Host::new();
    host.write(
        "lab.yaml",
        "minions: {one: }\ncommands:\n\
         - salt --async one cmd.run \"echo \\$\\$ > $LAB/job; exec sleep 600\"\n\
         - until test -s $LAB/job; do sleep 0.05; done; cat $LAB/job >&2; exec sleep 600\n",
    );
    let mut lab = host.command("sylvite", &["lab", "."]);
    let mut lab = lab.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(lab.stderr.take().unwrap()).lines().map(Result::unwrap);
    let announcement = lines.next().unwrap();
    let job = lines.find_map(|line| line.parse::<u32>().ok()).unwrap();

    Command::new("sh").args(["-c", &format!("kill -INT {}", lab.id())]).status().unwrap();
    assert_eq!(lab.wait().unwrap().code(), Some(1));
    assert!(!Path::new(&format!("/proc/{job}")).exists());
    assert!(!folder_in(&announcement).exists());
}

#[test]
fn a_mistake_in_the_plan_has_its_line() {
    let host = Host::new();
    host.write("lab.yaml", "minions:\n  ok:\n  ../bad:\n");
    host.run("sylvite", &["lab", "."]).failed_saying(1, "lab.yaml:3: minion '../bad'");
    host.write("lab.yaml", "minions: {ok: }\ncomands: []\n");
    host.run("sylvite", &["lab", "."]).failed_saying(1, "lab.yaml:2: 'comands' is not one of");
}

#[test]
fn in_the_tiers_example_a_minion_reads_the_grains_of_one_under_another_syndic() {
    let example = project().join("examples/tiers");
    let said = Host::new().run("sylvite", &["lab", example.to_str().unwrap()]);
    assert_eq!(said.code, Some(0), "{said:#?}");
    assert!(said.out.contains("minion1:\n  minion2:\n    site: lyon\n"), "{said:#?}");
    assert!(said.out.contains("minion1 is in paris\nminion2 is in lyon\n"), "{said:#?}");
}
