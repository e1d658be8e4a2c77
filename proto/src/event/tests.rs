//! The framing against Salt's bytes, and the bus through real sockets.

use std::time::{Duration, Instant};

use value::map;

use super::*;
use crate::Error;

fn event(tag: &str) -> Event {
    Event { tag: tag.into(), data: map! { "a" => 1 } }
}

#[test]
fn both_of_salts_framings_are_read_a_byte_at_a_time() {
    let bare = b"\x82\xa4head\x80\xa4body\xc4\x07t\n\n\x81\xa1a\x01";
    let stream = [bare, &b"\0\0\0\x15"[..], bare, &event("t").encode(Framing::Prefixed)].concat();
    let (mut decoder, mut events) = (Decoder::default(), Vec::new());
    for byte in stream {
        decoder.inlet().push(byte);
        events.extend(decoder.next_event().unwrap());
    }
    assert!(events == [event("t"), event("t"), event("t")]);
}

#[test]
fn junk_and_oversized_events_end_the_stream() {
    for input in [&b"GET / HTTP/1.1\r\nHost: x\r\n"[..], b"\x82\xa4head\x80\xa4body\xc6\xff\0\0\0"]
    {
        let mut decoder = Decoder::default();
        decoder.inlet().extend(input);
        assert!(decoder.next_event().is_err());
    }
}

#[test]
fn the_minions_sockets_are_named_for_its_id() {
    let sockets = Sockets::of_minion(Path::new("/run"), "abc");
    assert_eq!(sockets.pull, Path::new("/run/minion_event_ba7816bf8f_pull.ipc"));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn readers_get_every_event_from_the_moment_they_connect() {
    let dir = tempfile::tempdir().unwrap();
    let sockets = Sockets::of_master(dir.path());
    let (bus, mut inbox) = Bus::bind(&sockets, &BusOptions::default()).unwrap();
    assert!(Bus::bind(&sockets, &BusOptions::default()).is_err());
    let mut reader = Reader::connect(&sockets).unwrap();
    bus.fire(&event("own"));
    Writer::connect(&sockets).unwrap().fire(&event("written")).unwrap();
    assert_eq!(inbox.recv().await.unwrap().tag, "written");
    let deadline = Some(Instant::now() + Duration::from_secs(30));
    assert_eq!(reader.next(deadline).unwrap().unwrap().tag, "own");
    assert_eq!(reader.next(deadline).unwrap().unwrap().tag, "written");
    assert!(reader.next(Some(Instant::now())).unwrap().is_none());
    drop(bus);
    assert!(matches!(reader.next(deadline), Err(Error::Closed)));
    assert!(!sockets.pull.exists());
}
