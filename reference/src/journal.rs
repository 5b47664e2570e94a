//! Durable state for the reference servers: an append-only list of events in SQLite.

use std::marker::PhantomData;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The version of the database's layout, kept in its `user_version`.
const FORMAT: u32 = 1;

/// The events of one server, oldest first. A server records an event before it acknowledges it, and rebuilds
/// its state at start from those that [`Journal::open`] returns.
pub struct Journal<E> {
    database: Connection,
    events: PhantomData<E>,
}

impl<E: Serialize + DeserializeOwned> Journal<E> {
    /// Opens or creates the database at `path`, and returns every event that it holds.
    pub fn open(path: &Path) -> Result<(Self, Vec<E>)> {
        Self::load(path).with_context(|| format!("cannot open the journal {}", path.display()))
    }

    /// Once this returns, the event survives a kill of the process. It may not survive a loss of power.
    pub fn record(&self, event: &E) -> Result<()> {
        let mut insert = self.database.prepare_cached("INSERT INTO events (json) VALUES (?1)")?;
        insert.execute([serde_json::to_string(event)?]).context("cannot write to the journal")?;
        Ok(())
    }

    fn load(path: &Path) -> Result<(Self, Vec<E>)> {
        let database = Connection::open(path)?;
        let format: u32 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
        ensure!(format <= FORMAT, "it has format {format}, and this version reads format {FORMAT}");
        database.execute_batch(&format!(
            "PRAGMA synchronous = OFF;
             PRAGMA journal_mode = WAL;
             PRAGMA user_version = {FORMAT};
             CREATE TABLE IF NOT EXISTS events (position INTEGER PRIMARY KEY, json TEXT NOT NULL);"
        ))?;
        let events = (database.prepare("SELECT json FROM events ORDER BY position")?)
            .query_and_then([], |row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?))?
            .collect::<Result<_>>()?;
        Ok((Self { database, events: PhantomData }, events))
    }
}

/// Listens for SIGXFSZ, which otherwise ends a process whose write goes past its limit.
pub fn outlive_a_full_disk() {
    /// On Linux and on the BSDs.
    const FILE_TOO_LARGE: i32 = 25;
    drop(tokio::signal::unix::signal(tokio::signal::unix::SignalKind::from_raw(FILE_TOO_LARGE)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_come_back_in_order_though_the_journal_was_never_closed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("events.sqlite");
        let (journal, events) = Journal::<u32>::open(&path).unwrap();
        assert!(events.is_empty());
        for event in [3, 1, 2] {
            journal.record(&event).unwrap();
        }
        assert_eq!(Journal::<u32>::open(&path).unwrap().1, [3, 1, 2]);
    }

    #[test]
    fn a_newer_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("events.sqlite");
        Connection::open(&path).unwrap().pragma_update(None, "user_version", 2).unwrap();
        let error = Journal::<u32>::open(&path).err().unwrap();
        assert!(format!("{error:#}").contains("it has format 2"), "{error:#}");
    }
}
