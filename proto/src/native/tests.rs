use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use value::{Map, Value};

use super::records::Records;
use super::*;
use crate::crypto::test_keys::{MASTER, MINION};
use crate::crypto::{Algorithms, Nonce};
use crate::message::{Envelope, SignIn, SignInReply, pack, unpack};
use crate::zmtp::Limits;
use crate::{Error, MinionId};

const INTENT: Intent = Intent { role: Role::Syndic, instance: 7, refreshing: true };

fn offered() -> (SignIn, Offering) {
    let mut request = SignIn {
        id: "web1".into(),
        nonce: Nonce::random(),
        algorithms: Algorithms::default(),
        public_key: MINION.public().pem().into(),
        token: None,
        autosign_grains: Map::new(),
        offer: None,
    };
    let offering = Offering::add_to(&mut request, &MINION, INTENT).unwrap();
    let Ok(Envelope::SignIn(received)) = Envelope::parse(&request.to_frame()) else { panic!() };
    (received, offering)
}

fn granted(request: &SignIn) -> (Keys, SignInReply) {
    let (keys, frame) = request.offer.as_ref().unwrap().accept(&MASTER, None).unwrap();
    (keys, SignInReply::parse(&frame).unwrap())
}

fn keys() -> (Keys, Keys) {
    let (initiator, first) = noise::Initiator::start(b"", None).unwrap();
    let (theirs, second) = noise::respond(b"", None, &first).unwrap();
    (initiator.finish(&second).unwrap(), theirs)
}

fn pair(largest: usize) -> (Records, Records) {
    let (ours, theirs) = keys();
    (Records::new(ours, 8 << 20), Records::new(theirs, largest))
}

/// The next batch of records.
fn written(records: &mut Records) -> Vec<u8> {
    let bytes = records.outlet().unwrap().to_vec();
    records.wrote(bytes.len());
    bytes
}

fn sealed(records: &mut Records, body: &[u8]) -> Vec<u8> {
    records.send(Message::new(Kind::Request, 1, body)).unwrap();
    written(records)
}

/// Carries all that is queued, and returns what arrives.
fn carry(from: &mut Records, to: &mut Records) -> Result<Vec<Message>, Error> {
    let mut arrived = Vec::new();
    while let bytes @ [_, ..] = &written(from)[..] {
        to.inlet().extend_from_slice(bytes);
        while let Some(message) = to.next()? {
            arrived.push(message);
        }
    }
    Ok(arrived)
}

#[test]
fn a_sign_in_gives_both_sides_the_same_keys() {
    let (request, offering) = offered();
    assert_eq!(request.offer.as_ref().unwrap().verify(&request, MINION.public()).unwrap(), INTENT);
    let (theirs, reply) = granted(&request);
    assert!(reply.takes_offer() && !reply.load.contains_key("aes"));
    let ours = offering.finish(&reply, MASTER.public()).unwrap();
    let (mut ours, mut theirs) = (Records::new(ours, 99), Records::new(theirs, 99));
    ours.send(Message::new(Kind::Request, 3, "up")).unwrap();
    theirs.send(Message::new(Kind::Reply, 3, "down")).unwrap();
    assert_eq!(**carry(&mut ours, &mut theirs).unwrap()[0].body, *b"up");
    assert_eq!(**carry(&mut theirs, &mut ours).unwrap()[0].body, *b"down");
}

#[test]
fn an_offer_holds_for_one_key_id_and_nonce() {
    let (request, _) = offered();
    let offer = request.offer.clone().unwrap();
    assert!(offer.verify(&request, MASTER.public()).is_err());
    let others = [
        SignIn { id: "db1".into(), ..request.clone() },
        SignIn { public_key: MASTER.public().pem().into(), ..request.clone() },
        SignIn { nonce: Nonce::random(), ..request },
    ];
    for other in others {
        assert!(matches!(offer.verify(&other, MINION.public()), Err(Error::Unverified(_))));
    }
}

#[test]
fn a_grant_holds_for_one_master_and_one_offer() {
    let (request, offering) = offered();
    let (_, reply) = granted(&request);
    assert!(matches!(offering.finish(&reply, MINION.public()), Err(Error::Unverified(_))));
    assert!(matches!(offered().1.finish(&reply, MASTER.public()), Err(Error::Unverified(_))));
}

#[test]
fn an_offer_in_an_unknown_version_is_no_offer() {
    let frame = pack(&unpack(&offered().0.to_frame()).unwrap());
    let at = frame.windows(4).position(|bytes| bytes == b"\xa1v\x91\x01").unwrap();
    let later = [&frame[..at + 3], &[2], &frame[at + 4..]].concat();
    assert!(matches!(Envelope::parse(&later), Ok(Envelope::SignIn(it)) if it.offer.is_none()));
}

#[test]
fn a_ticket_resumes_only_with_its_secret_and_id() {
    let (ticket, id) = (Ticket::generate(), MinionId::new("web1").unwrap());
    let (resuming, frame) = Ticket::from_map(&ticket.to_map()).unwrap().present(&id).unwrap();
    let Ok(Envelope::Resume(mut request)) = Envelope::parse(&frame) else { panic!() };
    assert!(request.accept(&Ticket::generate()).is_err());
    resuming.finish(&request.accept(&ticket).unwrap().1).unwrap();
    request.id = MinionId::new("db1").unwrap();
    assert!(request.accept(&ticket).is_err());
    // What Salt's master and ours say to a ticket that they do not know.
    for reply in [Value::from(Map::new()), "bad load".into()] {
        let refused = ticket.present(&id).unwrap().0.finish(&pack(&reply));
        assert!(matches!(refused, Err(Error::WrongKey)));
    }
}

#[test]
fn a_changed_dropped_or_repeated_record_is_refused() {
    type Spoiler = fn(Vec<u8>, Vec<u8>) -> Vec<u8>;
    let spoilers: [Spoiler; 3] = [
        |first, second| [&first[..9], &[!first[9]], &first[10..], &second].concat(),
        |_, second| second,
        |first, _| first.repeat(2),
    ];
    for spoil in spoilers {
        let (mut ours, mut theirs) = pair(99);
        let (first, second) = (sealed(&mut ours, b"secret one"), sealed(&mut ours, b"secret two"));
        assert!(!first.windows(6).any(|bytes| bytes == b"secret"));
        theirs.inlet().extend(spoil(first, second));
        assert!(matches!(theirs.next().and_then(|_| theirs.next()), Err(Error::Unverified(_))));
    }
}

#[test]
fn records_may_arrive_a_byte_at_a_time() {
    let (mut ours, mut theirs) = pair(99);
    for byte in sealed(&mut ours, b"slow") {
        assert!(theirs.next().unwrap().is_none());
        theirs.inlet().push(byte);
    }
    assert_eq!(**theirs.next().unwrap().unwrap().body, *b"slow");
    assert!(!theirs.is_in_mid_message());
}

#[test]
fn small_messages_keep_their_order_and_overtake_a_large_one() {
    let (mut ours, mut theirs) = pair(8 << 20);
    let sizes = [4 << 20, LARGEST_ORDERED, 0, 32 << 10, (32 << 10) + 1];
    for (id, size) in (0..).zip(sizes) {
        ours.send(Message::new(Kind::Job, id, vec![id as u8; size])).unwrap();
    }
    let arrived = carry(&mut ours, &mut theirs).unwrap();
    assert_eq!(arrived.iter().map(|it| it.id).collect::<Vec<_>>(), [1, 2, 3, 4, 0]);
    assert!(arrived.iter().all(|it| *it.body == vec![it.id as u8; sizes[it.id as usize]]));
    assert_eq!(ours.unsent().all, 0);
}

#[test]
fn neither_side_passes_a_message_over_the_limit() {
    let (mut ours, mut theirs) = pair(2 << 20);
    assert!(ours.send(Message::new(Kind::Job, 0, vec![0; (8 << 20) + 1])).is_err());
    ours.send(Message::new(Kind::Job, 0, vec![0; (2 << 20) + 1])).unwrap();
    assert!(matches!(carry(&mut ours, &mut theirs), Err(Error::Native(_))));
}

async fn connected(limits: &Limits) -> (Connection, Connection) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let ((ours, theirs), accepted) = (keys(), listener.accept().await.unwrap().0);
    (Connection::new(stream, ours, limits), Connection::new(accepted, theirs, limits))
}

#[tokio::test]
async fn heartbeats_are_answered_and_a_silent_peer_is_dropped() {
    let (mut ours, mut theirs) = connected(&Limits::default()).await;
    ours.set_heartbeat(Duration::from_millis(20));
    for _ in 0..3 {
        tokio::select! {
            answer = ours.next() => assert_eq!(answer.unwrap().kind, Kind::Pong),
            _ = theirs.next() => panic!("a ping is not passed on"),
        }
    }
    assert!(matches!(ours.next().await, Err(Error::TimedOut)));
}

#[tokio::test]
async fn a_peer_that_does_not_read_is_dropped() {
    let limits = Limits { stall: Duration::from_millis(50), ..Limits::default() };
    let (mut ours, _theirs) = connected(&limits).await;
    ours.send(Message::new(Kind::Job, 0, vec![0; 100 << 20])).unwrap();
    assert!(matches!(ours.next().await, Err(Error::TimedOut)));
}
