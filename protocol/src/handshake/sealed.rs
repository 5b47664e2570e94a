//! Key pairs and sealed boxes, as libsodium makes them.
