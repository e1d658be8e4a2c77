//! All four roles against the `zeromq` crate as an independent peer, and every limit.

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use zeromq::{Socket, SocketRecv, SocketSend};

use super::machine::{Incoming, Machine, Role};
use super::*;
use crate::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(30);

fn loopback() -> (TcpListener, Endpoint) {
    let listener = listen(([127, 0, 0, 1], 0).into()).unwrap();
    let endpoint = listener.local_addr().unwrap().into();
    (listener, endpoint)
}

async fn bind_theirs(socket: &mut impl Socket) -> Endpoint {
    let zeromq::Endpoint::Tcp(_, port) = socket.bind("tcp://127.0.0.1:0").await.unwrap() else {
        panic!("not TCP")
    };
    Endpoint::new("127.0.0.1", port)
}

/// Echoes, and hangs up on each peer after this many requests.
async fn echo(listener: TcpListener, requests: usize) -> Result<()> {
    loop {
        let mut peer = Responder::accept(listener.accept().await?.0, &Limits::default()).await?;
        for _ in 0..requests {
            let request = peer.next_request().await?;
            peer.reply(&request).await?;
        }
    }
}

fn serve(listener: TcpListener, queue_bytes: usize) -> Arc<Publisher> {
    let publisher = Arc::new(Publisher::new(queue_bytes, &Limits::default()));
    let shared = publisher.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let publisher = shared.clone();
            tokio::spawn(async move { publisher.serve(stream).await });
        }
    });
    publisher
}

#[tokio::test]
async fn our_router_serves_their_requester() {
    let (listener, endpoint) = loopback();
    tokio::spawn(echo(listener, 9));
    let mut theirs = zeromq::ReqSocket::new();
    theirs.connect(&format!("tcp://{endpoint}")).await.unwrap();
    for length in [0, 255, 256, 300_000] {
        theirs.send(vec![7; length].into()).await.unwrap();
        assert_eq!(theirs.recv().await.unwrap().get(0).unwrap()[..], vec![7; length]);
    }
}

#[tokio::test]
async fn our_requesters_are_served_by_their_router() {
    let mut theirs = zeromq::RouterSocket::new();
    let endpoint = bind_theirs(&mut theirs).await;
    tokio::spawn(async move {
        while let Ok(message) = theirs.recv().await {
            theirs.send(message).await.unwrap();
        }
    });
    let body = vec![7; 300_000];
    let mut ours = Requester::connect(&endpoint, &Limits::default()).await.unwrap();
    assert_eq!(ours.request(&body, PATIENCE).await.unwrap(), body);
    let blocking = move || Client::new(endpoint, Limits::default()).request(b"hello", PATIENCE);
    assert_eq!(tokio::task::spawn_blocking(blocking).await.unwrap().unwrap(), b"hello");
}

#[tokio::test]
async fn our_publisher_filters_for_their_subscriber() {
    let (listener, endpoint) = loopback();
    let publisher = serve(listener, 1 << 20);
    let mut theirs = zeromq::SubSocket::new();
    theirs.connect(&format!("tcp://{endpoint}")).await.unwrap();
    theirs.subscribe("mine").await.unwrap();
    while publisher.subscribers() == 0 {
        tokio::task::yield_now().await;
    }
    assert_eq!((publisher.send(&[b"other", b"1"]), publisher.send(&[b"mine", b"2"])), (0, 1));
    assert_eq!(theirs.recv().await.unwrap().get(1).unwrap()[..], *b"2");
}

#[tokio::test]
async fn our_subscriber_hears_their_publisher() {
    let mut theirs = zeromq::PubSocket::new();
    let endpoint = bind_theirs(&mut theirs).await;
    let mut ours = Subscriber::connect(&endpoint, &[b""], &Limits::default()).await.unwrap();
    // A peer of ZMTP 3.0 cannot confirm a subscription, so it repeats itself.
    tokio::spawn(async move {
        while theirs.send("job".into()).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    });
    assert_eq!(ours.receive().await.unwrap(), b"job");
}

#[tokio::test]
async fn a_stalled_subscriber_is_dropped_and_the_others_lose_nothing() {
    let (listener, endpoint) = loopback();
    let publisher = serve(listener, 1 << 20);
    let _stalled = Subscriber::connect(&endpoint, &[b""], &Limits::default()).await.unwrap();
    let mut healthy = Subscriber::connect(&endpoint, &[b""], &Limits::default()).await.unwrap();
    assert_eq!(publisher.subscribers(), 2);
    for round in 0..100 {
        let message = vec![round; 256 << 10];
        publisher.send(&[&message]);
        assert!(healthy.receive().await.unwrap() == message);
    }
    assert_eq!(publisher.subscribers(), 1);
}

#[tokio::test]
async fn a_silent_peer_times_out() {
    let (_listener, endpoint) = loopback();
    let limits = Limits { handshake: Duration::from_millis(20), ..Limits::default() };
    assert!(matches!(Requester::connect(&endpoint, &limits).await, Err(Error::TimedOut)));
    assert!(matches!(Client::new(endpoint, limits).connect(), Err(Error::TimedOut)));
}

#[tokio::test]
async fn the_client_replaces_a_connection_that_closed_while_idle() {
    let (listener, endpoint) = loopback();
    tokio::spawn(echo(listener, 1));
    let mut client = Client::new(endpoint, Limits::default());
    for _ in 0..3 {
        let ask = move || (client.request(b"x", PATIENCE), client);
        let reply;
        (reply, client) = tokio::task::spawn_blocking(ask).await.unwrap();
        assert_eq!(reply.unwrap(), b"x");
    }
}

/// A router that has shaken hands with a requester.
fn router(limits: &Limits) -> Machine {
    let (mut router, mut peer) =
        (Machine::new(Role::Router, limits), Machine::new(Role::Req, limits));
    peer.inlet().extend(&router.output);
    peer.next().unwrap();
    router.inlet().extend(&peer.output);
    assert_eq!(router.next().unwrap(), Some(Incoming::Ready));
    router.output.clear();
    router
}

fn feed(machine: &mut Machine, bytes: &[u8]) -> Result<Option<Incoming>> {
    machine.inlet().extend(bytes);
    machine.next()
}

#[test]
fn a_ping_is_answered_with_its_context() {
    let mut router = router(&Limits::default());
    assert_eq!(feed(&mut router, b"\x04\x09\x04PING\x01\x2cab").unwrap(), None);
    assert_eq!(router.output, b"\x04\x07\x04PONGab");
}

#[test]
fn bad_traffic_is_refused_from_its_header() {
    let cases: [(&[u8], &str); 5] = [
        (b"\x02\0\0\x40\0\0\0\0\0", "a frame of 70368744177664 bytes is over the limit"),
        (b"\x06\0\0\0\0\0\x01\0\0", "a frame of 65536 bytes is over the limit of 4096"),
        (&[1, 0].repeat(9), "a message has over 8 frames"),
        (b"\x80\0", "a frame has the flags 0x80"),
        (b"\x04\x02\x09P", "a command is cut short"),
    ];
    for (bytes, expected) in cases {
        let error = feed(&mut router(&Limits::default()), bytes).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert!(feed(&mut Machine::new(Role::Router, &Limits::default()), b"G").is_err());
}

#[test]
fn strangers_share_one_budget_until_they_are_trusted() {
    let limits = Limits { strangers: Some(Budget::new(100_000)), ..Limits::default() };
    let unfinished = [&b"\x02\0\0\0\0\0\x10\0\0"[..], &[0; 150_000]].concat();
    let mut first = router(&limits);
    assert!(feed(&mut first, &unfinished).is_ok());
    assert!(feed(&mut router(&limits), &unfinished).is_err());
    assert!(feed(&mut router(&limits), b"\0\x01x").is_ok());
    first.trust();
    assert!(feed(&mut first, &[0; 500_000]).is_ok());
    assert!(feed(&mut router(&limits), &unfinished).is_ok());
}

#[test]
fn a_whole_message_counts_against_a_part_and_its_whole_until_the_next_is_asked_for() {
    let whole = Budget::new(250_000);
    let part = || Limits { strangers: Some(whole.part(150_000)), ..Limits::default() };
    let message = [&b"\x02\0\0\0\0\0\x02\x80\0"[..], &[0; 0x28000]].concat();
    let take = |limits: &Limits| {
        let mut machine = router(limits);
        machine.inlet().extend(&message);
        machine.next().is_ok().then_some(machine)
    };
    let (one, two, three) = (part(), part(), part());
    let (mut first, _second) = (take(&one).unwrap(), take(&two).unwrap());
    assert!(take(&one).is_none() && take(&three).is_none());
    assert_eq!(first.next().unwrap(), None);
    assert!(take(&one).is_some() && take(&three).is_some());
}

#[test]
fn random_bytes_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let bytes: Vec<u8> = (0..random.usize(..40)).map(|_| random.u8(..8)).collect();
        let mut router = router(&Limits::default());
        router.inlet().extend(&bytes);
        while let Ok(Some(_)) = router.next() {}
        assert!(router.buffered() <= bytes.len());
    }
}
