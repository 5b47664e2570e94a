//! What every vector file shares. The doc comments here and on each kind are the descriptions in the schema.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};

use crate::{handshake, notebook};

const FORMAT: u32 = 1;

/// A file of sealcheck's test vectors.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "sealcheck vectors")]
pub struct File {
    /// The version of this format. New fields, kinds and vectors do not change it.
    #[schemars(extend("const" = FORMAT))]
    format: u32,
    about: &'static str,
    #[serde(flatten)]
    vectors: Vectors,
}

impl File {
    pub fn new(about: &'static str, vectors: Vectors) -> Self {
        Self { format: FORMAT, about, vectors }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", content = "vectors", rename_all = "kebab-case")]
pub enum Vectors {
    CanonicalJson(Vec<Vector<notebook::CanonicalJson>>),
    Base64(Vec<Vector<notebook::Base64>>),
    Entry(Vec<Vector<notebook::WorkedEntry>>),
    Chain(Vec<Vector<notebook::Chain>>),
    Append(Vec<Vector<notebook::Append>>),
    KeyPair(Vec<Vector<handshake::Pair>>),
    PublishedKey(Vec<Vector<handshake::PublishedKey>>),
    RecipientKey(Vec<Vector<handshake::RecipientKey>>),
    SealedBox(Vec<Vector<handshake::SealedBox>>),
    Transcript(Vec<Vector<handshake::Transcript>>),
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{Data}Vector")]
pub struct Vector<Data> {
    #[serde(flatten)]
    pub label: Label,
    #[serde(flatten)]
    pub data: Data,
}

/// What a vector says about itself.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Label {
    /// Stable, and unique in its file.
    #[schemars(pattern("^[a-z0-9]+(-[a-z0-9]+)*$"))]
    pub id: String,
    /// What is special about the input, or the one thing that is spoiled.
    pub about: String,
    /// The requirement at stake. `sealcheck explain` says whether it is a rule or a hardening.
    #[schemars(pattern("^[NH][SCW]-[0-9]{2}$"))]
    pub requirement: &'static str,
    pub outcome: Outcome,
}

/// What an implementation does with the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It takes the input, and gets the results that the vector states.
    Accept,
    /// It refuses the input.
    Refuse,
    /// It may refuse the input. If it does not, it gets the results that the vector states.
    Either,
}

/// Bytes, which a file holds in lowercase hex.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hex<Bytes = Vec<u8>>(pub Bytes);

impl<Bytes: AsRef<[u8]>> Serialize for Hex<Bytes> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&hex::encode(&self.0))
    }
}

impl<Bytes> JsonSchema for Hex<Bytes> {
    fn schema_name() -> Cow<'static, str> {
        "Hex".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"description": "Bytes, in lowercase hex.", "type": "string", "pattern": "^([0-9a-f]{2})*$"})
    }
}
