//! The store and the key folders, on real files.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proto::MinionId;
use tempfile::TempDir;
use value::{Value, map};

use crate::*;

fn fresh() -> (TempDir, Sqlite) {
    let folder = tempfile::tempdir().unwrap();
    let store = Sqlite::open(&folder.path().join("db")).unwrap();
    (folder, store)
}

fn job(jid: &str) -> Change {
    let load = map! { "fun" => "test.echo" };
    Change::SaveJob(Job { jid: jid.into(), load, minions: vec!["web1".into()], ended: None })
}

fn answer(jid: &str, minion: &str, text: &str) -> Change {
    let answer = Return { minion: minion.into(), data: map! { "return" => text } };
    Change::SaveReturn { jid: jid.into(), answer }
}

fn jids(store: &Sqlite) -> Vec<String> {
    store.jobs().unwrap().into_iter().map(|job| job.jid).collect()
}

#[test]
fn the_first_return_stays_and_outlives_the_process() {
    let (folder, store) = fresh();
    let changes = [job("1"), answer("1", "web1", "a"), answer("1", "web1", "b"), job("1")];
    assert_eq!(store.apply(&changes).unwrap(), [true, true, false, false]);
    assert_eq!(store.apply(&[answer("2", "web1", "no such job")]).unwrap(), [false]);
    drop(store);

    let store = Sqlite::open(&folder.path().join("db")).unwrap();
    let job = store.job("1").unwrap().unwrap();
    assert_eq!((job.load, job.minions), (map! { "fun" => "test.echo" }, vec!["web1".into()]));
    assert!(job.ended.is_some());
    assert_eq!(store.returns("1").unwrap()[0].data, map! { "return" => "a" });
}

#[test]
fn a_job_that_is_sent_again_gains_minions() {
    let (_folder, store) = fresh();
    let add = |jid: &str| Change::AddMinions { jid: jid.into(), minions: vec!["db1".into()] };
    assert_eq!(store.apply(&[job("1"), add("1"), add("2")]).unwrap(), [true, true, false]);
    assert_eq!(store.job("1").unwrap().unwrap().minions, ["db1", "web1"]);
}

fn publication(jid: &str, request: &str, stage: Stage) -> Change {
    let (minion, key, deadline) = ("web1".into(), "k".into(), SystemTime::UNIX_EPOCH);
    let delivery = Delivery {
        jid: jid.into(),
        minion,
        publication: 0,
        key,
        stage,
        deadline,
        away_since: None,
    };
    Change::SavePublication(Box::new(Publication {
        job: Job { jid: jid.into(), ..Job::default() },
        request: Some(request.into()),
        deliveries: vec![delivery],
        kept_for: Duration::from_secs(if stage == Stage::Kept { 600 } else { 0 }),
        ..Publication::default()
    }))
}

#[test]
fn a_request_is_published_once_and_a_delivery_takes_one_way_out() {
    let (_folder, store) = fresh();
    let leave =
        |to| Change::Advance { jid: "1".into(), minion: "web1".into(), from: Stage::Kept, to };
    let twice = ["1", "2"].map(|jid| publication(jid, "same", Stage::Kept));
    assert_eq!(store.apply(&twice).unwrap(), [true, false]);
    assert_eq!(
        (jids(&store), store.publication_for("same").unwrap().unwrap().0),
        (vec!["1".into()], "1".into())
    );
    assert_eq!(store.apply(&[leave(Stage::Sent), leave(Stage::Expired)]).unwrap(), [true, false]);
    store.apply(&[publication("1", "again", Stage::Away)]).unwrap();
    assert_eq!(store.deliveries(Deliveries::Open).unwrap()[0].stage, Stage::Sent);
    store.apply(&[answer("1", "web1", "a"), publication("1", "late", Stage::Sent)]).unwrap();
    assert_eq!(store.deliveries(Deliveries::OfJob("1")).unwrap(), []);
}

#[test]
fn a_kept_job_does_not_age_out_of_the_history() {
    let (_folder, store) = fresh();
    store.apply(&[publication("1", "a", Stage::Kept), publication("2", "b", Stage::Sent)]).unwrap();
    std::thread::sleep(Duration::from_millis(2));
    store.apply(&[Change::Prune(Retention { age: Some(Duration::ZERO), bytes: None })]).unwrap();
    assert_eq!(jids(&store), ["1"]);
    assert_eq!(store.deliveries(Deliveries::Open).unwrap().len(), 1);
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let old = rusqlite::Connection::open(&path).unwrap();
    old.execute_batch(sqlite::schema::MIGRATIONS[0]).unwrap();
    let rows = "PRAGMA user_version = 1; INSERT INTO jobs VALUES ('1', 0, x'80', x'90');
                INSERT INTO returns VALUES ('1', 'web1', 0, x'81a672657475726ec3')";
    old.execute_batch(rows).unwrap();
    drop(old);
    let store = Sqlite::open(&path).unwrap();
    assert_eq!(store.return_of("1", "web1").unwrap(), Some(map! { "return" => true }));
    store.apply(&[publication("2", "a", Stage::Sent)]).unwrap();
    assert_eq!(jids(&store), ["1", "2"]);
}

#[test]
fn no_file_of_the_store_is_readable_by_others() {
    let (folder, store) = fresh();
    store.apply(&[job("1")]).unwrap();
    let mode = |name| folder.path().join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["db", "db-wal", "db-shm"].map(mode), [0o600; 3]);
}

#[test]
fn a_newer_format_is_refused() {
    let (folder, _store) = fresh();
    let path = folder.path().join("db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    assert!(matches!(Sqlite::open(&path), Err(Error::Newer { found: 99, .. })));
}

#[test]
fn history_is_bounded_by_size_and_by_age() {
    let (_folder, store) = fresh();
    let large = "x".repeat(1000);
    for jid in ["1", "2", "3"] {
        store.apply(&[job(jid), answer(jid, "web1", &large)]).unwrap();
    }
    let day = Some(Duration::from_secs(86_400));
    store.apply(&[Change::Prune(Retention { age: day, bytes: Some(2500) })]).unwrap();
    assert_eq!(jids(&store), ["2", "3"]);
    assert!(store.returns("1").unwrap().is_empty());
    store.apply(&[Change::Prune(Retention { age: Some(Duration::ZERO), bytes: None })]).unwrap();
    assert!(jids(&store).is_empty());
}

#[test]
fn forgetting_a_minion_moves_the_epoch_and_spares_the_others() {
    let (_folder, store) = fresh();
    for minion in ["web1", "db1"] {
        let data = Packed::new(&map! { "id" => minion });
        let entries = map! { "ip" => minion };
        let grains = Change::SaveMinionData { minion: minion.into(), bank: Bank::Grains, data };
        let mine = Change::SaveMine { minion: minion.into(), entries, replace: false };
        store.apply(&[grains, mine]).unwrap();
    }
    assert_eq!(store.minion_data_epoch(), Ok(0));
    store.apply(&Change::forget_minion("web1")).unwrap();
    assert_eq!(store.minion_data_epoch(), Ok(1));
    let left = store.all_minion_data(Bank::Grains).unwrap();
    assert_eq!((left.len(), left[0].1.unpack()), (1, map! { "id" => "db1" }));
    assert_eq!(store.mine("ip").unwrap().iter().map(|it| &it.data).collect::<Vec<_>>(), [&"db1"]);
}

#[test]
fn a_mine_entry_keeps_its_readers() {
    let (_folder, store) = fresh();
    let wrapped = map! { "__saltmine_acl__" => 1, "__data__" => 5432, "allow_tgt" => "web*" };
    let save = |entries| Change::SaveMine { minion: "db1".into(), entries, replace: true };
    store.apply(&[save(map! { "old" => 1 }), save(map! { "port" => wrapped })]).unwrap();
    let entries = store.mine_of("db1").unwrap();
    assert_eq!((entries.len(), &entries[0].data), (1, &Value::from(5432)));
    assert_eq!(entries[0].readers, Some(("web*".into(), "glob".into())));
}

#[test]
fn an_expired_token_is_gone() {
    let (_folder, store) = fresh();
    let (now, minute) = (SystemTime::now(), Duration::from_secs(60));
    for (secret, expires) in [("live", now + minute), ("stale", now - minute)] {
        let token = Token { expires, record: map! { "name" => "ann" } };
        store.apply(&[Change::SaveToken { secret: secret.into(), token }]).unwrap();
    }
    assert_eq!(store.token("live").unwrap().unwrap().record, map! { "name" => "ann" });
    assert!(store.token("stale").unwrap().is_none());
}

#[tokio::test]
async fn writes_that_share_a_transaction_get_their_own_outcomes() {
    let (_folder, store) = fresh();
    let writer = Writer::start(Arc::new(store)).unwrap();
    let outcomes = tokio::join!(
        biased;
        writer.apply([job("1"), answer("1", "a", "first")]),
        writer.apply([answer("1", "a", "again")]),
        writer.apply([answer("1", "b", "other")]),
    );
    assert_eq!(outcomes, (Ok(vec![true, true]), Ok(vec![false]), Ok(vec![true])));
}

#[test]
fn an_id_has_one_state_beside_a_denied_key() {
    let folder = tempfile::tempdir().unwrap();
    let (keys, id) = (KeyDir::new(folder.path()), MinionId::new("web1").unwrap());
    keys.put(KeyState::Pending, &id, "first").unwrap();
    keys.put(KeyState::Accepted, &id, "first").unwrap();
    keys.put(KeyState::Denied, &id, "second").unwrap();
    assert_eq!(keys.find(&id), Ok(Some((KeyState::Accepted, "first".into()))));
    assert_eq!(KeyState::ALL.map(|state| keys.list(state).unwrap().len()), [0, 0, 1, 1]);
}

#[test]
fn hidden_files_and_links_are_no_keys() {
    let folder = tempfile::tempdir().unwrap();
    let keys = KeyDir::new(folder.path());
    for id in ["Web2", "web1"] {
        keys.put(KeyState::Accepted, &MinionId::new(id).unwrap(), "key").unwrap();
    }
    std::fs::write(folder.path().join("minions/.key_cache"), "").unwrap();
    std::os::unix::fs::symlink("web1", folder.path().join("minions/alias")).unwrap();
    assert_eq!(Value::from(keys.accepted().unwrap()), value::list!["web1", "Web2"]);
    assert_eq!(keys.find(&MinionId::new("alias").unwrap()), Ok(None));
}
