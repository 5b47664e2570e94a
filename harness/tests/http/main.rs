//! The HTTP driver against canned servers, and against our own host.

mod connections;
mod mock_host;
mod throttling;

use std::cell::Cell;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use sealcheck_harness::http::{Action, Caller, Cut, Fault, Listener, Request, Response};
use sealcheck_harness::{Context, Kind, Options, block_on};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

fn context() -> Context {
    Context::new(&Arc::default(), "test", false)
}

fn caller(base: &str, options: &Options) -> Caller {
    Caller::for_url(options, &base.parse().unwrap()).unwrap()
}

fn post(path: &str, body: impl Into<Bytes>) -> Request {
    http::Request::post(path).body(body.into()).unwrap()
}

#[test]
fn a_redirect_is_not_followed_and_only_a_server_error_is_a_breakdown() {
    block_on(async {
        let server = MockServer::start().await;
        for status in [302, 404, 500, 507] {
            let reply = ResponseTemplate::new(status).insert_header("Location", "/base/404");
            Mock::given(path(format!("/base/{status}"))).respond_with(reply).expect(1).mount(&server).await;
        }
        let caller = caller(&format!("{}/base/", server.uri()), &Options::default());
        for status in [302, 404, 507] {
            assert_eq!(
                caller.send(&context(), post(&format!("/{status}"), "")).await.unwrap().status(),
                status
            );
        }
        assert_eq!(caller.send(&context(), post("/500", "")).await.unwrap_err().kind, Kind::Breakdown);
    });
}

#[test]
fn a_slow_reply_is_a_hang() {
    block_on(async {
        let server = MockServer::start().await;
        let slow = ResponseTemplate::new(200).set_delay(Duration::from_secs(60));
        Mock::given(path("/")).respond_with(slow).mount(&server).await;
        let mut options = Options::default();
        options.deadlines.request = Duration::from_millis(50);
        assert_eq!(
            caller(&server.uri(), &options).send(&context(), post("/", "")).await.unwrap_err().kind,
            Kind::Hang
        );
    });
}

#[test]
fn each_action_of_a_host_shows_on_the_wire() {
    block_on(async {
        let host = Listener::start(async |request: Request, _| {
            let whole = Response::new("whole".into());
            match request.uri().path() {
                "/hang-up" => Action::HangUp,
                "/cut" => Action::cut(&whole, 2),
                "/raw" => Action::Raw(b"HTTP/1.1 418 Tea\r\n\r\nraw".to_vec()),
                "/endless" => Action::Endless(whole, b' '),
                _ => Action::Reply(whole),
            }
        });
        let host = host.await.unwrap();
        let (caller, cx) = (caller(&host.origin(), &Options::default()), context());
        let get = async |path| caller.try_send(&cx, post(path, "")).await.map(Response::into_body);

        assert_eq!(get("/").await, Ok("whole".into()));
        assert_eq!(get("/raw").await, Ok("raw".into()));
        assert!(matches!(get("/hang-up").await, Err(Fault::Closed(_))));
        assert!(matches!(get("/cut").await, Err(Fault::Closed(_))));
        assert_eq!(get("/endless").await, Err(Fault::TooLarge));
        assert_eq!(caller.send(&cx, post("/", vec![b' '; 2 << 20])).await.unwrap().status(), 413);
    });
}

#[test]
fn a_compressed_body_is_read_in_both_directions_and_held_to_the_same_limit() {
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut encoder, bytes).unwrap();
        Bytes::from(encoder.finish().unwrap())
    };
    block_on(async {
        let host = Listener::start(async move |request: Request, _| {
            let body = request.body().repeat(if request.uri() == "/many" { 9 << 10 } else { 2 });
            Action::Reply(
                http::Response::builder().header("Content-Encoding", "gzip").body(gzip(&body)).unwrap(),
            )
        });
        let host = host.await.unwrap();
        let (caller, cx) = (caller(&host.origin(), &Options::default()), context());
        let send = async |path, body: &[u8]| {
            let request = http::Request::post(path).header("Content-Encoding", "gzip").body(gzip(body));
            caller.try_send(&cx, request.unwrap()).await
        };
        assert_eq!(send("/", b"ab").await.unwrap().body(), "abab");
        assert_eq!(send("/many", &[0; 1 << 10]).await.unwrap_err(), Fault::TooLarge);
        assert_eq!(send("/", &vec![0; 2 << 20]).await.unwrap().status(), 413);
    });
}

#[test]
fn a_request_that_is_cut_arrives_only_if_its_rest_follows() {
    block_on(async {
        let arrived = Rc::new(Cell::new(0));
        let count = Rc::clone(&arrived);
        let host = Listener::start(async move |request: Request, _| {
            count.update(|count| count + usize::from(request.body().trim_ascii() == b"whole"));
            Action::Reply(Response::default())
        });
        let host = host.await.unwrap();
        let (caller, cx) = (caller(&host.origin(), &Options::default()), context());
        for cut in Cut::ALL {
            let part = async || caller.send_part(&cx, &post("/", "whole"), cut).await.unwrap();
            assert_ne!(part().await.break_off().await, Some(200), "{cut:?}");
            part().await.reset().await;
            assert_eq!(part().await.trickle().await, Some(200), "{cut:?}");
        }
        assert_eq!(arrived.get(), Cut::ALL.len());
    });
}

#[test]
fn racers_arrive_whole_and_at_once() {
    block_on(async {
        let all_here = tokio::sync::Barrier::new(8);
        let host = Listener::start(async move |request: Request, _| {
            all_here.wait().await;
            Action::Reply(Response::new(request.into_body()))
        });
        let host = host.await.unwrap();
        let bodies: Vec<_> = (0..8).map(|length| "x".repeat(length)).collect();
        let racers = bodies.iter().map(|body| post("/", body.clone())).collect();
        let replies = caller(&host.origin(), &Options::default()).race(&context(), racers).await;
        assert_eq!(
            replies.unwrap().into_iter().map(|reply| reply.unwrap().into_body()).collect::<Vec<_>>(),
            bodies
        );
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_caller_can_come_from_another_loopback_address() {
    block_on(async {
        let seen = Rc::new(Cell::new(None));
        let slot = Rc::clone(&seen);
        let host = Listener::start(async move |_, peer| {
            slot.set(Some(peer));
            Action::Reply(Response::default())
        });
        let (host, address) = (host.await.unwrap(), Ipv4Addr::new(127, 0, 0, 9).into());
        let caller = caller(&host.origin(), &Options::default()).at_address(address).unwrap();
        caller.send(&context(), post("/", "")).await.unwrap();
        assert_eq!(seen.get(), Some(address));
    });
}

/// Serves HTTPS for `localhost`, and gives its URL and its certificate.
async fn https_server() -> (String, Vec<u8>) {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    #[allow(deprecated, reason = "the provider is ring, as in the code under test")]
    let config = rustls::ServerConfig::builder().with_no_client_auth();
    let config = config.with_single_cert(vec![identity.cert.der().clone()], key.into()).unwrap();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let url = format!("https://localhost:{}", listener.local_addr().unwrap().port());
    tokio::task::spawn_local(async move {
        while let Ok((stream, _)) = listener.accept().await {
            if let Ok(mut stream) = acceptor.accept(stream).await {
                assert!(stream.read(&mut [0; 1024]).await.unwrap() > 0);
                stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
                stream.shutdown().await.unwrap();
            }
        }
    });
    (url, identity.cert.pem().into())
}

#[test]
fn https_needs_the_right_authority_and_the_right_name() {
    block_on(async {
        let ((url, certificate), (_, another)) = (https_server().await, https_server().await);
        let send = async |url: &str, ca_cert| {
            caller(url, &Options { ca_cert, ..Options::default() }).send(&context(), post("/", "")).await
        };
        assert_eq!(send(&url, Some(certificate.clone())).await.unwrap().status(), 204);
        let by_address = url.replace("localhost", "127.0.0.1");
        for (url, ca_cert) in [(&url, None), (&url, Some(another)), (&by_address, Some(certificate))] {
            let refusal = send(url, ca_cert).await.unwrap_err();
            assert!(refusal.kind == Kind::Wiring && refusal.message.contains("certificate"), "{refusal}");
        }
    });
}
