//! The commands that write files for a user to keep.

mod common;

use std::path::Path;

use common::Sandbox;

fn files_in(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    let files = entries.filter_entry(|entry| entry.file_name() != "__pycache__").map(Result::unwrap);
    let read = |path: &Path| {
        (path.strip_prefix(folder).unwrap().display().to_string(), std::fs::read(path).unwrap())
    };
    files.filter(|entry| entry.file_type().is_file()).map(|entry| read(entry.path())).collect()
}

#[test]
fn the_binary_holds_every_example() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.sealcheck(&["examples"]).status, Some(0));
    let written = files_in(&sandbox.path("examples"));
    let ours = files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples"));
    let missing: Vec<_> = ours.iter().filter(|file| !written.contains(file)).map(|(name, _)| name).collect();
    assert!(missing.is_empty(), "add these to src/commands/examples.rs: {missing:?}");
}

#[test]
fn an_edited_example_is_not_replaced() {
    let sandbox = Sandbox::new();
    sandbox.sealcheck(&["examples"]);
    assert_eq!(sandbox.sealcheck(&["examples"]).status, Some(0));
    sandbox.write("examples/python/adapter.py", "mine");

    let again = sandbox.sealcheck(&["examples"]);
    assert_eq!(again.status, Some(2));
    assert!(again.stderr.contains("examples/python/adapter.py is there already"), "{}", again.stderr);
    assert_eq!(std::fs::read(sandbox.path("examples/python/adapter.py")).unwrap(), b"mine");
}
