//! A TCP port that stays ours while its server is down.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use tokio::net::{TcpSocket, TcpStream};
use tokio::time::timeout;

use crate::process::SPAWNING;

/// It lies below the range that systems give to outgoing connections, and other runs of sealcheck keep off it
/// because we hold the UDP port of the same number.
pub(super) struct Port {
    pub address: SocketAddr,
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> io::Result<Self> {
        let attempt = || {
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, rand::random_range(10_100..30_000)));
            let claim = UdpSocket::bind(address)?;
            let _no_spawning = SPAWNING.write();
            TcpSocket::new_v4()?.bind(address)?;
            Ok(Self { address, _claim: claim })
        };
        (0..200).find_map(|_| attempt().ok()).map_or_else(attempt, Ok)
    }
}

pub(super) async fn accepts(address: SocketAddr) -> bool {
    matches!(timeout(Duration::from_secs(1), TcpStream::connect(address)).await, Ok(Ok(_)))
}
