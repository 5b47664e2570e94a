//! The suite as a `cargo test` target, as any Rust project can have it. The reference stands in for its server.

fn main() -> std::process::ExitCode {
    let server =
        format!("'{}' reference handshake-server --clock {{clock}}", env!("CARGO_BIN_EXE_sealcheck"));
    sealcheck::test(["--handshake-server", &server, "--quick", "--seed", "1"])
}
