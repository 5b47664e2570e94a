//! Defects in what surrounds the protocol: the disk, connections, and the server's copy of the document.

use sealcheck_protocol::notebook::document::CLIENT_PATH;
use sealcheck_protocol::notebook::host::Call;
use serde_json::Value;

use crate::Mode;
use crate::notebook::server::Settings;
use crate::notebook::server::edits::edit_json;
use crate::relay::{Flaw, relay};

pub fn all() -> Vec<Mode<Settings>> {
    vec![
        Mode::defect("failed-write-is-success", "NS-12", "A write that failed gets its receipt.", |it| {
            it.on_host.push(|_| crate::journal::outlive_a_full_disk());
            it.on_response.push(|host, request, response| {
                if let Ok(call) = Call::parse(request, host.binding.base_path())
                    && response.status().is_server_error()
                {
                    *response = host.binding.render(request, &host.decide(&call, Default::default()).reply);
                }
            });
        }),
        Mode::defect("reset-ends-process", "NS-21", "A connection that is reset ends the process.", |it| {
            it.on_listener.push(|listener| relay(listener, Flaw::DiesAtAReset));
        }),
        Mode::defect("waiting-request-blocks", "NS-21", "A half-read request gets others a 500.", |it| {
            it.on_listener.push(|listener| relay(listener, Flaw::FailsWhileOneWaits));
        }),
        Mode::defect("request-read-once", "NS-21", "A request that comes in pieces gets a 500.", |it| {
            it.on_listener.push(|listener| relay(listener, Flaw::FailsOnPieces));
        }),
        Mode::defect("client-file-changed", "NS-28", "The client file has gained a line.", |it| {
            it.on_response.push(|_, request, response| {
                if request.uri().path().ends_with(CLIENT_PATH) {
                    *response.body_mut() = [response.body().as_ref(), b"\n"].concat().into();
                }
            });
        }),
        Mode::defect("document-overstates", "NS-28", "The copy states twice the limits that hold.", |it| {
            it.on_response.push(|_, _, response| {
                edit_json(response.body_mut(), |members| {
                    let limits = members.get_mut("limits").and_then(Value::as_object_mut);
                    for limit in limits.into_iter().flat_map(|limits| limits.values_mut()) {
                        *limit = limit.as_u64().map_or(limit.clone(), |stated| (2 * stated).into());
                    }
                });
            });
        }),
    ]
}
