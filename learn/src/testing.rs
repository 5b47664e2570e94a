//! What the tests of both protocols need: a server to study, and ways to spoil its replies.

use std::sync::Arc;

use sealcheck_harness::http::{self, Action};
use sealcheck_harness::{Checked, Options, block_on};
use sealcheck_protocol::encoding::sha256_hex;
use sealcheck_protocol::{Request, Response};
use serde_json::{Value, json};

use crate::json::leaves;
use crate::{Draft, Setup};

/// The file that `draft` writes for a disposable server which answers with `serve`.
pub fn studied(
    base_path: &str,
    serve: impl Fn(&Request) -> Response + 'static,
    draft: impl AsyncFnOnce(&Setup) -> Checked<Draft>,
) -> Checked<String> {
    block_on(async {
        let server = http::Listener::start(async move |request, _| Action::Reply(serve(&request))).await?;
        let target = format!("{}{base_path}", server.origin()).parse().unwrap();
        let options = Arc::new(Options { disposable: true, ..Options::default() });
        let mut draft =
            draft(&Setup { target, binding: Arc::default(), options: Arc::clone(&options) }).await?;
        let mask = |text: &str| {
            options.secrets.all().iter().fold(text.to_owned(), |text, it| text.replace(it, "[masked]"))
        };
        Ok(draft.write_into("", &mask).unwrap())
    })
}

/// Tries `draft` six times on a running server that answers with `serve`, with one folder of state.
pub fn study_again_and_again(
    base_path: &str,
    serve: impl Fn(&Request) -> Action + 'static,
    draft: impl AsyncFn(&Setup) -> Checked<Draft>,
) {
    block_on(async {
        let server = http::Listener::start(async move |request, _| serve(&request)).await.unwrap();
        let folder = tempfile::tempdir().unwrap();
        let options = Arc::new(Options { state_dir: Some(folder.path().into()), ..Options::default() });
        let target = format!("{}{base_path}", server.origin()).parse().unwrap();
        let setup = Setup { target, binding: Arc::default(), options };
        for _ in 0..6 {
            drop(draft(&setup).await);
        }
    });
}

/// Makes a wrong value of a right one and the value that stands next to it.
pub type Mistake = fn(&Value, &Value) -> Value;

pub const MISTAKES: [(&str, Mistake); 7] = [
    ("null", |_, _| Value::Null),
    ("undefined", |_, _| json!("undefined")),
    ("empty text", |_, _| json!("")),
    ("an empty object", |_, _| json!({})),
    ("another type", |right, _| if right.is_boolean() { json!(7) } else { json!(true) }),
    ("its neighbour", |_, neighbour| neighbour.clone()),
    ("a look-alike", |right, _| match right {
        Value::String(text) => json!(sha256_hex(text)[..text.len().min(64)]),
        Value::Bool(truth) => json!(!truth),
        _ => json!(right.as_u64().map(|number| number + 1)),
    }),
];

/// `pointer`, with a star for each index.
fn starred(pointer: &str) -> String {
    let steps = pointer.split('/').map(|step| if step.parse::<usize>().is_ok() { "*" } else { step });
    Vec::from_iter(steps).join("/")
}

/// The fields of a JSON `response`. One field stands for the same in every item of a list.
pub fn fields_of(response: &Response) -> Vec<String> {
    let body = serde_json::from_slice(response.body()).unwrap_or_default();
    leaves(&body).iter().map(|(pointer, _)| starred(pointer)).collect()
}

pub fn spoiled(response: &Response, field: &str, mistake: Mistake) -> Response {
    let Ok(honest) = serde_json::from_slice::<Value>(response.body()) else { return response.clone() };
    let (mut body, all) = (honest.clone(), leaves(&honest));
    for (index, (pointer, right)) in all.iter().enumerate().filter(|(_, (at, _))| starred(at) == field) {
        *body.pointer_mut(pointer).unwrap() = mistake(right, all[(index + 1) % all.len()].1);
    }
    if body == honest { response.clone() } else { response.clone().map(|_| body.to_string().into()) }
}
