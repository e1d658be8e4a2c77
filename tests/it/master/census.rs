//! What a master in the middle tells the one above of those below.

use config::{Config, Role};
use proto::message::{ClearRequest, unpack, wrap_clear};
use value::{Map, Value};

use super::{KEYS, Master, PATIENCE, yaml};

/// Asks for the changes as a syndic does, and moves the cursor on.
fn census(master: &Master, cursor: &mut Value) -> Map {
    let config = Config::load(Role::Master, &master.host.path("etc/master"), &Map::new()).unwrap();
    let credentials = client::login::at_hand(&config);
    let request = ClearRequest::Census { cursor: cursor.clone(), credentials };
    let reply = master.link().request(&wrap_clear(request.to_load()), PATIENCE).unwrap();
    let mut page: Map = unpack(&reply).unwrap().to().unwrap();
    *cursor = page.remove("cursor").unwrap();
    page
}

#[test]
fn a_key_that_first_shows_itself_a_syndic_by_its_census_is_withdrawn_as_a_minion() {
    let master = Master::start("auto_accept: True\norder_masters: True\n");
    let (mut lyon, mut cursor) = (master.minion("lyon", &KEYS[0]), Value::Null);
    assert_eq!(census(&master, &mut cursor).get("everyone"), Some(&yaml("[lyon]")));

    lyon.ask("{cmd: _syndic_census, page: {complete: true, everyone: [], minions: {}}}");
    assert_eq!(census(&master, &mut cursor).get("minions"), Some(&yaml("{lyon: null}")));
}

#[test]
fn it_is_news_that_a_syndic_knows_all_its_minions() {
    let master = Master::start("auto_accept: True\norder_masters: True\n");
    let (mut lyon, mut cursor) = (master.minion("lyon", &KEYS[0]), Value::Null);
    lyon.fire("salt/syndic/lyon/start");
    assert_eq!(census(&master, &mut cursor).get("complete"), Some(&false.into()));

    let before = cursor.clone();
    lyon.ask("{cmd: _syndic_census, page: {complete: true, everyone: [], minions: {}}}");
    assert_eq!(census(&master, &mut cursor).get("complete"), Some(&true.into()));
    assert_ne!(cursor, before, "a syndic sends a page up only if the cursor has moved");
}
