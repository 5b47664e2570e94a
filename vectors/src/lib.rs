//! Test vectors and their generator.
//!
//! Each vector comes from a [`Recipe`]. The files under `data/` hold what the recipes make with the default binding,
//! and the suite makes the same vectors again, in the binding of its target, to replay them.

mod format;
pub mod handshake;
mod misspelling;
pub mod notebook;
mod recipe;

use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use schemars::transform::RestrictFormats;
use serde::Serialize;

use crate::format::File;
pub use crate::format::{Hex, Label, Outcome};
pub use crate::misspelling::{Misspelling, lenient_base64};
pub use crate::recipe::Recipe;

/// The name and the content of every vector file, and of their schema.
pub fn files() -> &'static [(&'static str, String)] {
    static FILES: LazyLock<Vec<(&str, String)>> = LazyLock::new(|| {
        // A strict validator refuses a format that the standard lacks, such as `uint64`.
        let settings =
            SchemaSettings::draft2020_12().for_serialize().with_transform(RestrictFormats::default());
        let schema = settings.into_generator().into_root_schema_for::<File>();
        let vectors = notebook::files().into_iter().chain(handshake::files());
        vectors.map(|(name, file)| (name, pretty(&file))).chain([("schema.json", pretty(&schema))]).collect()
    });
    &FILES
}

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("every key is text") + "\n"
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;
    use std::{env, fs};

    use super::*;

    #[test]
    fn the_committed_vectors_are_current() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("data");
        for (name, content) in files() {
            if env::var_os("UPDATE_VECTORS").is_some() {
                fs::write(folder.join(name), content).unwrap();
            }
            assert!(
                fs::read_to_string(folder.join(name)).is_ok_and(|saved| saved.lines().eq(content.lines())),
                "vectors/data/{name} is stale: run `UPDATE_VECTORS=1 cargo test --lib committed_vectors`"
            );
        }
        assert_eq!(fs::read_dir(folder).unwrap().count(), files().len(), "vectors/data has a stray file");
    }

    #[test]
    fn ids_are_unique_in_each_file() {
        for (name, content) in files().iter().filter(|(name, _)| *name != "schema.json") {
            let file: serde_json::Value = serde_json::from_str(content).unwrap();
            let vectors = file["vectors"].as_array().unwrap();
            let ids: BTreeSet<_> = vectors.iter().map(|vector| vector["id"].as_str()).collect();
            assert_eq!(ids.len(), vectors.len(), "{name}");
        }
    }
}
