//! Each exchange from both ends. Salt itself is the other end in the fleet scenarios.

use value::{Map, Value, list, map};

use super::*;
use crate::crypto::test_keys::{MASTER, MINION};
use crate::crypto::{Algorithms, Nonce, SealKey, SigAlgo};
use crate::{Jid, MinionId};

fn sign_in(token: Option<&[u8]>) -> SignIn {
    let algorithms = Algorithms::default();
    SignIn {
        id: "web1".into(),
        nonce: Nonce::random(),
        algorithms,
        public_key: MINION.public().pem().into(),
        token: token.map(|it| Blob(MASTER.public().wrap(algorithms.enc, it).unwrap().into())),
        autosign_grains: Map::new(),
        offer: None,
    }
}

fn session() -> Session {
    Session {
        id: MinionId::new("web1").unwrap(),
        key: SealKey::generate(),
        algorithms: Algorithms::default(),
        tok: Session::proof(&MINION).unwrap(),
    }
}

fn open(frame: &[u8], key: &SealKey) -> Result<Opened> {
    let Ok(Envelope::Sealed(sealed)) = Envelope::parse(frame) else { panic!("not sealed") };
    sealed.open(key)
}

#[test]
fn a_grant_holds_for_one_master_request_and_token() {
    let request = sign_in(Some(b"token"));
    let Ok(Envelope::SignIn(received)) = Envelope::parse(&request.to_frame()) else { panic!() };
    let (publish_key, session_key) = (PublishKey::generate(&MASTER).unwrap(), SealKey::generate());
    let grant = Grant {
        minion_key: MINION.public(),
        publish_key: &publish_key,
        session_key: &session_key,
        publish_port: 4505,
        key_signature: None,
        speaks_native: false,
    };
    let reply = SignInReply::parse(&received.accept(&MASTER, &grant).unwrap()).unwrap();
    assert_eq!(reply.master_key().unwrap().as_ref(), Some(MASTER.public()));
    let verify =
        |request, master, token: &[u8]| reply.verify(request, master, &MINION, Some(token));
    let Ok(Answer::Granted(granted)) = verify(&request, MASTER.public(), b"token") else {
        panic!()
    };
    assert_eq!(granted.publish_key.text(), publish_key.key.text());
    assert_eq!(granted.session_key.text(), session_key.text());
    assert!(verify(&request, MINION.public(), b"token").is_err());
    assert!(verify(&request, MASTER.public(), b"other").is_err());
    let later = sign_in(None);
    assert!(verify(&later, MASTER.public(), b"token").is_err());
}

#[test]
fn refusals_are_signed() {
    let request = sign_in(None);
    for refusal in [Refusal::Pending, Refusal::Rejected, Refusal::Full] {
        let reply = SignInReply::parse(&request.refuse(&MASTER, refusal).unwrap()).unwrap();
        let answer = reply.verify(&request, MASTER.public(), &MINION, None);
        assert!(matches!(answer, Ok(Answer::Refused(read)) if read == refusal));
    }
}

#[test]
fn unreadable_requests_get_salts_replies() {
    let reply = |frame: &[u8]| unpack(&Envelope::parse(frame).err().unwrap().reply).unwrap();
    let auth = |name: &str, value: &str| {
        let nonce = Nonce::random();
        wrap_clear(
            map! { "cmd" => "_auth", "id" => "a", "pub" => "", "nonce" => nonce, name => value },
        )
    };
    let old = map! { "enc" => "clear", "version" => 2, "load" => map! { "cmd" => "ping" } };
    for frame in [b"\xc1".to_vec(), pack(&old.into()), auth("nonce", "sign this for me")] {
        assert_eq!(reply(&frame), "bad load");
    }
    let expected = "{'enc': 'clear', 'load': {'ret': 'bad sig algo'}}";
    assert_eq!(reply(&auth("sig_algo", "ROT13")).to_string(), expected);
}

#[test]
fn sealed_requests_come_back_as_they_went() {
    let session = session();
    let returned = map! { "jid" => Jid::now(), "fun" => "a.b", "return" => (), "user" => "root" };
    let events = vec![("tag".into(), map! { "a" => 1 }.into())];
    for request in [
        Request::Return(Return::parse(returned).unwrap()),
        Request::Events(EventBatch::one("t", list![1])),
        Request::Events(EventBatch::Many { events, pretag: Some("syndic/a".into()) }),
        Request::FileReceive {
            path: vec!["a".into()],
            loc: 0,
            data: Blob([65].into()),
            size: None,
        },
        Request::MineFlush {},
    ] {
        let outgoing = session.seal(&request, Some(&MINION)).unwrap();
        let opened = open(&outgoing.frame, &session.key).unwrap();
        assert!(opened.request().unwrap() == Some(request));
        assert!(opened.proves(MINION.public()) && !opened.proves(MASTER.public()));
        assert_eq!(opened.is_signed_by(MINION.public()), Some(true));
        assert_eq!(opened.is_signed_by(MASTER.public()), Some(false));
        assert_eq!(outgoing.open_reply(&opened.reply(&7.into())).unwrap(), Value::from(7));
        assert!(matches!(outgoing.open_reply(&bad_load()), Err(Error::WrongKey)));
    }
}

#[test]
fn a_request_cannot_name_another_minion_inside() {
    let session = session();
    let mut outer =
        unpack(&session.seal(&Request::FileEnvs { snapshot: None }, None).unwrap().frame).unwrap();
    outer.as_map_mut().unwrap().insert("id", "db1");
    assert!(matches!(open(&pack(&outer), &session.key), Err(Error::Unverified(_))));
}

#[test]
fn pillar_is_bound_to_its_master_and_its_request() {
    let session = session();
    let [first, second] =
        [(); 2].map(|()| session.seal(&Request::FileEnvs { snapshot: None }, None).unwrap());
    let pillar = map! { "secret" => "s" };
    let opened = open(&first.frame, &session.key).unwrap();
    let reply = opened.pillar_reply(&pillar, &MASTER, MINION.public()).unwrap();
    assert_eq!(first.open_pillar(&reply, &MINION, MASTER.public()).unwrap(), pillar);
    assert!(first.open_pillar(&reply, &MINION, MINION.public()).is_err());
    assert!(second.open_pillar(&reply, &MINION, MASTER.public()).is_err());
    let stale = first.open_pillar(&bad_load(), &MINION, MASTER.public());
    assert!(matches!(stale, Err(Error::WrongKey)));
}

#[test]
fn a_publication_opens_under_its_key_alone() {
    let load = map! { "jid" => Jid::now(), "fun" => "test.ping", "tgt" => "*", "delimiter" => "|" };
    let (job, key) = (Job::parse(load).unwrap(), SealKey::generate());
    let frame = Publication::seal(&job, 9, &key, Some((&MASTER, SigAlgo::Sha224))).unwrap();
    let publication = Publication::parse(&frame).unwrap();
    assert!(publication.open(&key).unwrap() == (job, Some(9)));
    assert!(matches!(publication.open(&SealKey::generate()), Err(Error::WrongKey)));
    assert_eq!(publication.is_signed_by(MASTER.public()), Some(true));
    assert_eq!(publication.is_signed_by(MINION.public()), Some(false));
}

#[test]
fn credentials_leave_a_clear_request_when_it_is_read() {
    let options = map! { "eauth" => "pam", "username" => "u", "password" => "p", "metadata" => 1 };
    let load = map! { "cmd" => "publish", "key" => "", "jid" => "", "kwargs" => options };
    let request = ClearRequest::parse(load).unwrap().unwrap();
    let ClearRequest::Publish { publish, credentials } = &request else { panic!() };
    assert_eq!((&publish.kwargs, &publish.jid), (&map! { "metadata" => 1 }, &None));
    assert!(matches!(credentials, Credentials::Password { password, .. } if password == "p"));
    assert!(ClearRequest::parse(request.to_load()).unwrap() == Some(request));
    assert!(ClearRequest::parse(map! { "cmd" => "_prep_auth_info" }).unwrap().is_none());
}

#[test]
fn publish_replies_come_back_as_they_went() {
    for reply in [
        PublishReply::Published {
            jid: Jid::now(),
            minions: vec!["a".into()],
            missing: vec![],
            tiers: Tiers { awaited: vec!["s".into()], ..Tiers::default() },
        },
        PublishReply::NoMatch { error: "none".into() },
        PublishReply::Refused { name: "AuthorizationError".into(), message: "no".into() },
    ] {
        assert_eq!(PublishReply::parse(reply.to_value()).unwrap(), reply);
    }
}
