//! One of the reviewer's files: a recording, or saved pages of a notebook.

use std::path::Path;

use sealcheck_harness::http::{Request, Response};
use sealcheck_harness::recording::{self, Exchange, Recording};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::reply::{Reply, Route};
use serde_json::Value;

/// No message quotes the file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unreadable(#[from] recording::Error),
    #[error(
        "it is neither a HAR file nor pages of notes as the binding has them. For pages of another shape, give \
         `--binding`"
    )]
    Unknown,
}

pub struct File {
    /// What reports call it.
    pub name: String,
    pub(crate) exchanges: Vec<Exchange>,
    /// Saved pages are replies whose requests and times are unknown.
    pub(crate) is_export: bool,
}

impl File {
    pub fn read(path: &Path, name: String, binding: &NotebookBinding) -> Result<Self, Error> {
        Self::parse(&recording::load(path)?, name, binding)
    }

    pub(crate) fn parse(json: &[u8], name: String, binding: &NotebookBinding) -> Result<Self, Error> {
        match Recording::parse(json) {
            Ok(recording) => Ok(Self { name, exchanges: recording.exchanges, is_export: false }),
            Err(recording::Error::NotHar) => {
                Ok(Self { name, exchanges: pages(json, binding)?, is_export: true })
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// One page, pages one after the other, or a list of pages.
fn pages(json: &[u8], binding: &NotebookBinding) -> Result<Vec<Exchange>, Error> {
    let page = |value: &Value| {
        let response = Response::new(value.to_string().into());
        matches!(binding.read(Route::Read, &response), Ok(Reply::Page(_))).then_some(response)
    };
    let mut pages = Vec::new();
    for value in serde_json::Deserializer::from_slice(json).into_iter::<Value>() {
        let value = value.map_err(recording::Error::from)?;
        let listed = || value.as_array()?.iter().map(page).collect();
        pages.extend(page(&value).map(|page| vec![page]).or_else(listed).ok_or(Error::Unknown)?);
    }
    let exchange = |(index, page)| Exchange {
        number: index + 1,
        origin: String::new(),
        request: Request::default(),
        request_kept: false,
        response: Some(page),
        response_kept: true,
        cached: true,
        started: 0,
        ended: i64::MAX,
    };
    Ok(pages.into_iter().enumerate().map(exchange).collect())
}
