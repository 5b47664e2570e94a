//! Defects in how a server reads its connections. Each is a relay in front of the sound server.

use std::cell::Cell;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_local;

const SERVER_ERROR: &[u8] =
    b"HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    DiesAtAReset,
    FailsWhileOneWaits,
    FailsOnPieces,
}

/// Takes over `listener`, and gives the one on which the server is to listen in its place.
pub fn relay(listener: TcpListener, flaw: Flaw) -> TcpListener {
    let inner = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a port is free");
    let address = inner.local_addr().expect("a listener has an address");
    spawn_local(async move {
        // A connection holds a clone of this until its reply begins.
        let unanswered = Rc::new(());
        while let Ok((caller, _)) = listener.accept().await {
            spawn_local(pass_on(caller, address, flaw, Rc::clone(&unanswered)));
        }
    });
    inner.set_nonblocking(true).and_then(|()| TcpListener::from_std(inner)).expect("a runtime is running")
}

async fn pass_on(
    mut caller: TcpStream,
    server: SocketAddr,
    flaw: Flaw,
    unanswered: Rc<()>,
) -> io::Result<()> {
    let is_blocked = flaw == Flaw::FailsWhileOneWaits && Rc::strong_count(&unanswered) > 2;
    let mut server = TcpStream::connect(server).await?;
    caller.set_nodelay(true).and(server.set_nodelay(true))?;
    let ((mut from_caller, mut to_caller), (mut from_server, mut to_server)) =
        (caller.split(), server.split());
    let (pieces, is_answered) = (Cell::new(0), Cell::new(false));
    let requests = async {
        let mut piece = vec![0; 1 << 16];
        loop {
            match from_caller.read(&mut piece).await {
                Err(_) if flaw == Flaw::DiesAtAReset && !is_answered.get() => std::process::exit(1),
                Ok(0) | Err(_) => return to_server.shutdown().await,
                Ok(length) => to_server.write_all(&piece[..length]).await?,
            }
            pieces.update(|count| count + 1);
        }
    };
    let replies = async {
        from_server.peek(&mut [0]).await?;
        is_answered.set(true);
        drop(unanswered);
        if is_blocked || (flaw == Flaw::FailsOnPieces && pieces.get() > 2) {
            to_caller.write_all(SERVER_ERROR).await?;
        } else {
            copy(&mut from_server, &mut to_caller).await?;
        }
        to_caller.shutdown().await
    };
    let (sent, answered) = tokio::join!(requests, replies);
    sent.and(answered)
}
