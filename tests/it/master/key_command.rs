//! `salt-key`.

use super::*;

#[test]
fn a_key_goes_through_every_state() {
    let master = Master::start("");
    master.sign_in("web1", &KEYS[0]);
    master.key(&["-a", "web1"]).failed_saying(1, "nothing was changed");
    master.key(&["-y", "-r", "web*"]).succeeded_with(
        "The following keys are going to be rejected:\nUnaccepted Keys:\nweb1\nKey for minion web1 rejected.\n",
    );
    master
        .key(&["-y", "-a", "web1", "--include-denied"])
        .succeeded_with("The key glob 'web1' does not match any unaccepted or denied keys.\n");
    master.key(&["-qyA", "--include-rejected"]).succeeded_with("");
    master.minion("web1", &KEYS[0]);
    let finger = proto::keyfile::fingerprint(KEYS[0].public().pem(), Default::default());
    master.key(&["-f", "web1"]).succeeded_with(&format!("Accepted Keys:\nweb1:  {finger}\n"));
    master.key(&["-qyD"]).succeeded_with("");
    master.key(&["-l", "acc"]).succeeded_with("Accepted Keys:\n");
    master.key(&["-l", "nonsense"]).failed_saying(64, "nonsense");
}

#[test]
fn a_file_that_is_no_key_is_not_accepted() {
    let master = Master::start("");
    master.host.write("etc/salt/pki/master/minions_pre/junk", "junk");
    master.key(&["-yA"]).failed_saying(1, "Unable to accept invalid key for junk.");
}

#[test]
fn a_deletion_can_spare_the_publish_key_and_the_data() {
    let master = Master::start("auto_accept: true");
    let mut before = master.minion("web1", &KEYS[0]);
    before.ask("{cmd: _mine, data: {ip: 1}}");
    master.key(&["-qyD", "--rotate-aes-key=False", "--preserve-minions=True"]).succeeded_with("");
    assert_eq!(before.try_ask("cmd: _file_envs"), None);
    let mut after = master.minion("web1", &KEYS[1]);
    assert_eq!(after.publish_key.text(), before.publish_key.text());
    assert_eq!(after.ask("{cmd: _mine_get, tgt: '*', fun: ip}"), yaml("web1: 1"));
}
