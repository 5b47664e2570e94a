//! What a transport does with its connections.

use std::cell::RefCell;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::time::Duration;

use sealcheck_harness::block_on;
use sealcheck_harness::http::{Fault, Transport};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::time::sleep;

use crate::post;

/// The head of each request, with the number of its connection.
type Heard = Rc<RefCell<Vec<(usize, String)>>>;

/// Takes one connection at a time, and closes it without warning: after its reply to `/last`, and before any to `/lost`.
async fn server() -> (String, Heard) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let (origin, heard) = (format!("http://{}", listener.local_addr().unwrap()), Heard::default());
    let log = Rc::clone(&heard);
    tokio::task::spawn_local(async move {
        for connection in 0.. {
            let (mut stream, mut head) = (BufReader::new(listener.accept().await.unwrap().0), String::new());
            while stream.read_line(&mut head).await.unwrap() > 0 {
                let Some(whole) = head.ends_with("\r\n\r\n").then(|| std::mem::take(&mut head)) else {
                    continue;
                };
                log.borrow_mut().push((connection, whole.clone()));
                if !whole.contains("/lost") {
                    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok").await.unwrap();
                }
                if whole.contains("/lost") || whole.contains("/last") {
                    break;
                }
            }
        }
    });
    (origin, heard)
}

#[test]
fn a_kept_connection_is_replaced_once_closed_and_no_request_is_sent_twice() {
    block_on(async {
        let (origin, heard) = server().await;
        let transport = Transport::new(&origin, Duration::from_secs(10)).unwrap();
        for path in ["/first", "/last", "/next"] {
            assert_eq!(transport.fetch(&origin, post(path, "")).await.unwrap().body(), "ok");
            sleep(Duration::from_millis(20)).await;
        }
        assert!(matches!(transport.fetch(&origin, post("/lost", "")).await, Err(Fault::Closed(_))));
        assert_eq!(Vec::from_iter(heard.borrow().iter().map(|(connection, _)| *connection)), [0, 0, 1, 1]);
    });
}

#[test]
fn a_request_gets_the_usual_headers_unless_it_has_its_own() {
    block_on(async {
        let (origin, heard) = server().await;
        let request = http::Request::get("/path?a=1").header("accept", "text/html").body("dropped".into());
        let transport = Transport::new(&origin, Duration::from_secs(10)).unwrap();
        transport.fetch(&format!("{origin}/base"), request.unwrap()).await.unwrap();
        let (version, host) = (env!("CARGO_PKG_VERSION"), origin.trim_start_matches("http://"));
        let expected = format!(
            "GET /base/path?a=1 HTTP/1.1\r\nAccept: text/html\r\nUser-Agent: sealcheck/{version}\r\n\
             Accept-Encoding: gzip\r\nHost: {host}\r\n\r\n"
        );
        assert_eq!(heard.take(), [(0, expected)]);
    });
}

#[test]
fn a_transport_without_tls_sends_nothing_to_an_https_origin() {
    block_on(async {
        let (origin, heard) = server().await;
        let transport = Transport::new(&origin, Duration::from_secs(10)).unwrap();
        let outcome = transport.fetch(&origin.replace("http", "https"), post("/", "")).await;
        assert!(matches!(outcome, Err(Fault::Unreachable(_))) && heard.take().is_empty());
    });
}
