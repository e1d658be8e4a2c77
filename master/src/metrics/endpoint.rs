//! Answers `GET /metrics`: one request on each connection, and a few connections at a time.

use std::sync::Arc;
use std::time::Duration;

use api::{Result, bail};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::page::Page;
use crate::master::Master;
use crate::pool::Pool;

const CONNECTIONS: usize = 16;
const LONGEST_REQUEST: usize = 16 << 10;
const PATIENCE: Duration = Duration::from_secs(10);
/// The pause after `accept` has failed, most likely for want of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub async fn serve(master: Arc<Master>, listener: std::net::TcpListener) -> Result<()> {
    let (listener, mut scrapes) = (TcpListener::from_std(listener)?, JoinSet::new());
    loop {
        tokio::select! {
            accepted = listener.accept(), if scrapes.len() < CONNECTIONS => match accepted {
                Ok((stream, _)) => drop(scrapes.spawn(timeout(PATIENCE, answer(master.clone(), stream)))),
                Err(_) => sleep(ACCEPT_PAUSE).await,
            },
            Some(ended) = scrapes.join_next() => {
                if let Ok(Ok(Err(error))) = ended {
                    tracing::info!("A request for metrics failed: {error}");
                }
            }
        }
    }
}

async fn answer(master: Arc<Master>, mut stream: TcpStream) -> Result<()> {
    let (status, body) = match read_request(&mut stream).await? {
        false => ("404 Not Found", "The metrics are at GET /metrics.\n".into()),
        true => ("200 OK", master.work(Pool::Control, |it| Ok(page(it))).await?),
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    );
    Ok(stream.write_all(response.as_bytes()).await?)
}

/// Reads a request's head, and tells whether it asks for the metrics.
async fn read_request(stream: &mut TcpStream) -> Result<bool> {
    let mut head = Vec::with_capacity(1024);
    loop {
        if stream.read_buf(&mut head).await? == 0 || head.len() > LONGEST_REQUEST {
            bail!("it is cut short, or over {LONGEST_REQUEST} bytes");
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&head)?.is_complete() {
            let path = request.path.and_then(|target| target.split('?').next());
            return Ok(request.method == Some("GET") && matches!(path, Some("/metrics" | "/")));
        }
    }
}

/// It blocks.
fn page(master: &Master) -> String {
    let mut page = Page::default();
    write_minions(&mut page, master);
    write_queues(&mut page, master);
    master.metrics.write(&mut page);
    if let Ok(descriptors) = std::fs::read_dir("/proc/self/fd") {
        page.begin("salt_process_open_fds", "gauge", "Open files and connections.");
        page.sample(&[], descriptors.count());
    }
    page.text
}

fn write_minions(page: &mut Page, master: &Master) {
    let members = master.roster.all();
    let native = members.iter().filter(|member| member.lines.daemon().is_some()).count();
    let on_salts_wire = master.broadcast.publisher.subscribers();
    page.begin("salt_master_connected_minions_count", "gauge", "Minions that are connected.");
    page.sample(&[], native + on_salts_wire);
    page.begin("sylvite_connected_minions", "gauge", "The same, by the protocol that they speak.");
    page.sample(&[("wire", "native")], native);
    page.sample(&[("wire", "salt")], on_salts_wire);
    page.begin("sylvite_keys", "gauge", "The keys of minions.");
    page.sample(&[("state", "accepted")], members.len());
    page.sample(&[("state", "unaccepted")], master.roster.unaccepted());
}

fn write_queues(page: &mut Page, master: &Master) {
    let others = [("store", master.writer.waiting()), ("reactor", master.reactor.waiting())];
    page.begin("salt_master_workers_queue_depth", "gauge", "Work that is waiting or under way.");
    page.sample(&[], master.pools.depths().map(|(_, depth)| depth).sum::<usize>());
    page.begin("sylvite_queue_depth", "gauge", "Work that is waiting or under way, by queue.");
    for (queue, depth) in master.pools.depths().chain(others) {
        page.sample(&[("queue", queue)], depth);
    }
}
