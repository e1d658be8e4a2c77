//! The Prometheus endpoint.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use super::{KEYS, Master};

fn exchange(port: u16, request: &str) -> String {
    let (mut stream, mut response) =
        (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn sign_ins_jobs_and_returns_are_counted() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let metrics = format!("{{enabled: True, exporter: prometheus, prometheus: {{port: {port}}}}}");
    let master = Master::start(&format!("auto_accept: True\nmetrics: {metrics}"));
    let mut minion = master.minion("web1", &KEYS[0]);
    let jid = master.publish(&["web1", "test.false"]);
    minion
        .ask(&format!("{{cmd: _return, jid: '{jid}', fun: test.false, return: no, success: no}}"));

    assert_eq!(exchange(port, "\0 not HTTP\r\n\r\n"), "");
    assert!(exchange(port, "GET /other HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 404"));
    assert!(TcpStream::connect(("127.0.0.2", port)).is_err(), "it listens on every address");
    let page = exchange(port, "GET /metrics HTTP/1.1\r\nHost: master\r\n\r\n");
    assert!(page.starts_with("HTTP/1.1 200"));
    for sample in [
        r#"salt_auth_attempts_total{result="accept"} 1"#,
        r#"salt_jobs_published_total{fun="test.false"} 1"#,
        r#"salt_jobs_completed_total{fun="test.false",success="false"} 1"#,
        r#"salt_job_duration_milliseconds_count{fun="test.false"} 1"#,
        r#"salt_master_requests_handled_total{cmd="_return"} 1"#,
        r#"salt_master_connected_minions_count 0"#,
        r#"sylvite_keys{state="accepted"} 1"#,
        r#"sylvite_queue_depth{queue="pillar"} 0"#,
        r#"sylvite_queue_depth{queue="control"} 1"#,
    ] {
        assert!(page.lines().any(|line| line == sample), "{sample} is not in\n{page}");
    }
}
