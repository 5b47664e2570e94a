//! One call to the host.

use anyhow::{anyhow, bail};
use http::header::LOCATION;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::Reply;
use sealcheck_protocol::{Request, Response};
use url::{Position, Url};

use super::session::Session;
use super::settings::{Purpose, Rule};

const REDIRECTS: usize = 3;

impl Session<'_> {
    /// After an error it is not known whether the call took effect.
    pub async fn ask(&self, call: &Call) -> anyhow::Result<Reply> {
        let settings = self.settings();
        let mut request = call.to_request("")?;
        (settings.on_request)(&mut request, &self.state.invitation);
        let (mut outcome, (retries, pause)) = (self.exchange(request.clone()).await, settings.habits.retries);
        for _ in 0..retries {
            if outcome.as_ref().is_ok_and(|response| response.status().is_server_error()) {
                if !pause.is_zero() {
                    tokio::time::sleep(pause).await;
                }
                outcome = self.exchange(request.clone()).await;
            }
        }
        let mut response = outcome?;
        (settings.on_response)(&mut response);
        let reply = self.client.binding.read(call.route(), &response);
        let mut reply = reply.map_err(|mismatch| anyhow!("{}", mismatch.message))?;
        (settings.on_host_reply)(&mut reply);
        Ok(reply)
    }

    /// Sends the request, and sends it again wherever the host's own origin redirects it.
    async fn exchange(&self, mut request: Request) -> anyhow::Result<Response> {
        let mut url = Url::parse(&format!("{}{}", self.state.url, request.uri()))?;
        for _ in 0..=REDIRECTS {
            let origin = &url[..Position::BeforePath];
            *request.uri_mut() = url[Position::BeforePath..Position::AfterQuery].parse()?;
            let response = (self.settings().fetch)(&self.transport, origin, request.clone()).await?;
            let Some(location) =
                response.headers().get(LOCATION).filter(|_| response.status().is_redirection())
            else {
                return Ok(response);
            };
            let next = url.join(location.to_str()?)?;
            let stays = next.origin() == url.origin();
            self.settings().check(
                Rule::SameOrigin,
                Purpose::Read,
                stays,
                "the host redirects to another origin",
            )?;
            url = next;
        }
        bail!("the host redirects without end")
    }
}
