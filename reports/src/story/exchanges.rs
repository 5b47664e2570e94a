//! What kind of message each step is, and which reply belongs to which request.

use std::collections::HashMap;

use crate::Step;

/// A step that is an HTTP request, as the harness records one.
pub(crate) struct HttpRequest<'a> {
    pub method: &'a str,
    /// The path and the query, past the base URL.
    pub path: &'a str,
    /// Each a line of the form `name: value`.
    pub headers: Vec<&'a str>,
    pub body: &'a str,
}

impl<'a> HttpRequest<'a> {
    pub fn of(step: &'a Step) -> Option<Self> {
        let (method, path) = step.summary.split_once(' ')?;
        if method.is_empty()
            || !method.bytes().all(|byte| byte.is_ascii_uppercase())
            || !path.starts_with('/')
        {
            return None;
        }
        let is_name = |name: &str| {
            name.starts_with(char::is_alphabetic)
                && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
        };
        let (mut headers, mut body) = (Vec::new(), step.detail.as_deref().unwrap_or_default());
        while body.split_once(':').is_some_and(|(name, _)| is_name(name)) {
            let (header, rest) = body.split_once('\n').unwrap_or((body, ""));
            headers.push(header);
            body = rest;
        }
        Some(Self { method, path, headers, body })
    }

    pub fn is_read(&self) -> bool {
        matches!(self.method, "GET" | "HEAD")
    }
}

/// The steps of a transcript, with each reply matched to the latest open request between the same two actors.
pub(crate) struct Exchanges<'a> {
    pub steps: &'a [Step],
    partners: Vec<Option<usize>>,
}

impl<'a> Exchanges<'a> {
    pub fn of(steps: &'a [Step]) -> Self {
        let mut partners = vec![None; steps.len()];
        let mut open: HashMap<(&str, &str), Vec<usize>> = HashMap::new();
        for (index, step) in steps.iter().enumerate().filter(|(_, step)| step.from != step.to) {
            match open.get_mut(&(&step.to, &step.from)).and_then(Vec::pop) {
                Some(request) => (partners[index], partners[request]) = (Some(request), Some(index)),
                None => open.entry((&step.from, &step.to)).or_default().push(index),
            }
        }
        Self { steps, partners }
    }

    /// The request that this step answers, or else the step itself.
    pub fn request(&self, index: usize) -> usize {
        self.partners[index].map_or(index, |partner| partner.min(index))
    }

    pub fn reply(&self, index: usize) -> Option<usize> {
        self.partners[index].map(|partner| partner.max(index))
    }

    /// The step, with its request or its reply.
    pub fn whole(&self, index: usize) -> Vec<usize> {
        [index].into_iter().chain(self.partners[index]).collect()
    }

    /// Whether the step is an order to a client's adapter, or the answer to one, and so never on the wire.
    pub fn is_op(&self, index: usize) -> bool {
        let request = &self.steps[self.request(index)];
        request.from == "suite" && request.to != "suite" && HttpRequest::of(request).is_none()
    }

    pub fn is_read(&self, index: usize) -> bool {
        HttpRequest::of(&self.steps[self.request(index)]).is_some_and(|request| request.is_read())
    }

    /// Whether the step is part of an HTTP request that was answered with anything but success.
    pub fn is_refused(&self, index: usize) -> bool {
        !self.is_op(index)
            && self.reply(index).is_some_and(|reply| !self.steps[reply].summary.starts_with('2'))
    }
}
