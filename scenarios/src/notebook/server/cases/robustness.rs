//! Input that no honest client sends. It may be refused or accepted, but the server stays up and sane.

use bytes::Bytes;
use documented::docs_const;
use http::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderName, HeaderValue, Method, StatusCode};
use sealcheck_harness::http::Request;
use sealcheck_harness::spoil::{ODD_VALUES, with_raw};
use sealcheck_harness::{Checked, Edge, Stop, Under};
use sealcheck_protocol::notebook::reply::Route;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use url::Url;

use super::Cases;
use crate::notebook::server::requirements::{NS_04, NS_21};
use crate::notebook::server::stage::{Monitor, Needs, Notebook, Stage, readdressed, request};

/// What overflows a signed column, and what climbs out of a folder.
const MORE_ODD_VALUES: [&str; 2] = ["9223372036854775808", r#""../../x'%s""#];

const ODD_NUMBERS: [&str; 16] = [
    "",
    "-1",
    "0",
    "abc",
    "1.5",
    "1e3",
    "NaN",
    "0x10",
    "%20",
    "%00",
    "%ff",
    "%C2%B2",
    "2147483648",
    "9223372036854775808",
    "99999999999999999999999999",
    "1'%22;--",
];

pub fn add(cases: &mut Cases) {
    let creating = |creates| Needs::default().creating(creates).watched_for(Monitor::Secrets);
    cases.add("hostile/json", NS_21, BAD_JSON_DOCS, bad_json).needs(creating(16));
    cases.add("hostile/nesting", NS_21, NESTING_DOCS, nesting).needs(creating(8)).quick();
    cases.add("hostile/huge", NS_21, HUGE_DOCS, huge);
    cases.add("hostile/query", NS_21, ODD_QUERY_DOCS, odd_query).needs(creating(3));
    cases.add("hostile/token", NS_21, ODD_TOKEN_DOCS, odd_token).needs(creating(3)).quick();
    cases
        .add("hostile/broken-http", NS_21, BROKEN_HTTP_DOCS, broken_http)
        .needs(Needs::default().with_restarts());
    cases.add("hostile/path", NS_21, ODD_PATH_DOCS, odd_path).needs(creating(3));
    cases
        .add("hostile/method-and-headers", NS_21, ODD_METHOD_AND_HEADERS_DOCS, odd_method_and_headers)
        .needs(creating(3));
    let fields = ["version", "id", "sequence", "previous_hash", "nonce", "ciphertext"]
        .map(|field| Edge::new(field.replace('_', "-"), field));
    cases
        .across("hostile/append-field", NS_21, ODD_APPEND_FIELD_DOCS, fields, odd_append_field)
        .needs(creating(3));
    cases
        .add("hostile/create-fields", NS_21, ODD_CREATE_FIELDS_DOCS, odd_create_fields)
        .needs(creating(2 * odd_values().count() + 2));
}

/// Sends each request, for which any answer but a server error will do, and then shows that the server still works.
async fn must_withstand(notebook: &Notebook, what: &str, requests: Vec<(Route, Request)>) -> Checked {
    let stage = &notebook.stage;
    let sending = async {
        for (route, request) in requests {
            // A post that a quota turns away may never have been read. For reads, the honest one shows that.
            if let Some(answer) = stage.send_hostile(route, request).await?
                && matches!(route, Route::Create | Route::Append)
            {
                answer.unless_quota()?;
            }
        }
        Ok(())
    };
    stage.attack(&format!("sends {what}"), sending).await?;
    must_still_serve(notebook, what).await
}

/// What was accepted may have spoiled the notebook's shape, so only the status is judged.
async fn must_still_serve(notebook: &Notebook, what: &str) -> Checked {
    let (stage, own) = (&notebook.stage, &notebook.credentials);
    for call in [own.metadata(Some(&own.read)), own.page(Some(&own.read), 0, 100)] {
        let answer = stage.call(&call).await?;
        stage.cx.expect(!answer.is_refused()?, || {
            Stop::accuse(format!("After {what}, the server refuses an honest read.")).received(answer)
        })?;
    }
    Ok(())
}

fn odd_values() -> impl Iterator<Item = &'static str> {
    ODD_VALUES.into_iter().chain(MORE_ODD_VALUES)
}

/// `body` as an append and as a create.
fn posts(notebook: &Notebook, body: Bytes) -> Checked<[(Route, Request); 2]> {
    let create = notebook.stage.create_request().map(|_| body.clone());
    Ok([(Route::Append, notebook.request_with(body)?), (Route::Create, create)])
}

async fn must_withstand_bodies(
    stage: &Stage,
    what: &str,
    bodies: impl Fn(&Notebook) -> Vec<Vec<u8>>,
) -> Checked {
    let notebook = stage.notebook().await?;
    let requests = bodies(&notebook)
        .into_iter()
        .map(|body| posts(&notebook, body.into()))
        .collect::<Checked<Vec<_>>>()?;
    must_withstand(&notebook, what, requests.into_iter().flatten().collect()).await
}

/// Bodies that are empty, cut short, not UTF-8 or not an object go to both routes that take one.
#[docs_const]
async fn bad_json(stage: &Stage) -> Checked {
    must_withstand_bodies(stage, "bodies that are no JSON object", |notebook| {
        let sound = json!(notebook.next_entry()).to_string();
        let texts = [
            "",
            "{",
            "null",
            "[]",
            "7",
            r#""text""#,
            "{}",
            "id=1&nonce=2",
            r#"{"__proto__":null}"#,
            &sound[..50],
        ];
        let bytes = [&b"{\"id\":\"\xff\xfe\"}"[..], b"\0\0\0{", b"\xff\xfe{\0", b"[{}]"];
        texts.map(str::as_bytes).into_iter().chain(bytes).map(Vec::from).collect()
    })
    .await
}

/// Arrays and objects nest thousands deep, as the whole body and inside a field, in few enough bytes to pass a
/// limit on size and in many more. A recursive parser, or encoder, runs out of stack.
#[docs_const]
async fn nesting(stage: &Stage) -> Checked {
    stage.must_be_local()?;
    must_withstand_bodies(stage, "deeply nested JSON", |notebook| {
        let arrays = |depth| "[".repeat(depth) + &"]".repeat(depth);
        let objects = r#"{"":"#.repeat(2000) + "0" + &"}".repeat(2000);
        let inside = |field: &str| {
            let mut entry = json!(notebook.next_entry());
            entry[field] = json!(null);
            with_raw(&entry, &format!("/{field}"), &arrays(3000))
        };
        [
            arrays(5000),
            "[".repeat(11_000),
            objects,
            inside("id"),
            inside("extra"),
            arrays(30_000),
            arrays(200_000),
        ]
        .map(String::into_bytes)
        .into()
    })
    .await
}

/// Bodies of megabytes are sent, and a number of 5,000 digits. The server may drop the connection on the former.
#[docs_const]
async fn huge(stage: &Stage) -> Checked {
    stage.must_be_local()?;
    let notebook = stage.notebook().await?;
    let entry = json!(notebook.next_entry());
    let mut requests = Vec::from(posts(&notebook, vec![b' '; 4 << 20].into())?);
    for (field, value) in
        [("/ciphertext", json!("A".repeat(2 << 20)).to_string()), ("/sequence", "9".repeat(5000))]
    {
        requests.push((Route::Append, notebook.request_with(with_raw(&entry, field, &value))?));
    }
    must_withstand(&notebook, "huge bodies", requests).await
}

/// One field of an append takes values that overflow an integer, are not text that can be encoded, or have a type
/// that cannot be hashed or bound to a query.
#[docs_const]
async fn odd_append_field(stage: &Stage, field: &str) -> Checked {
    let notebook = stage.notebook().await?;
    let bodies =
        odd_values().map(|value| with_raw(&json!(notebook.next_entry()), &format!("/{field}"), value));
    let requests = bodies.map(|body| Ok((Route::Append, notebook.request_with(body)?)));
    must_withstand(&notebook, &format!("odd values for `{field}`"), requests.collect::<Checked<_>>()?).await
}

/// The id and a hash of a create take the same odd values.
#[docs_const]
async fn odd_create_fields(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let spoiled = |field, value| {
        let body = with_raw(&json!(stage.new_credentials().registration(stage.binding())), field, value);
        (Route::Create, stage.create_request().map(|_| body.into()))
    };
    let requests = odd_values().flat_map(|value| [spoiled("/id", value), spoiled("/write_hash", value)]);
    must_withstand(&notebook, "odd values in a create", requests.collect()).await
}

/// `after` and `limit` are empty, negative, enormous, not numbers, digits of other scripts, or given twice.
#[docs_const]
async fn odd_query(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let own = &notebook.credentials;
    let many_digits = "9".repeat(5000);
    let values = ODD_NUMBERS.into_iter().chain([many_digits.as_str()]);
    let shapes = ["", "after", "after=1&after=2", "after[]=1&limit[a]=1", "%", "&&=&", "after=%E0%A4%A"]
        .map(String::from);
    let queries = values
        .flat_map(|value| [format!("after={value}&limit=5"), format!("after=0&limit={value}")])
        .chain(shapes);
    let read = |query| {
        readdressed(
            request(&own.page(Some(&own.read), 0, 1)),
            &format!("/v1/notebooks/{}/notes?{query}", own.id),
        )
    };
    must_withstand(&notebook, "odd queries", queries.map(|query| (Route::Read, read(query))).collect()).await
}

/// One request of each route that takes a capability.
fn guarded_requests(notebook: &Notebook) -> Checked<[(Route, Request); 3]> {
    let own = &notebook.credentials;
    Ok([
        (Route::Metadata, request(&own.metadata(Some(&own.read)))),
        (Route::Read, request(&own.page(Some(&own.read), 0, 1))),
        (Route::Append, notebook.request(&notebook.next_entry())?),
    ])
}

fn with_header(mut request: Request, name: HeaderName, value: &[u8]) -> Request {
    request
        .headers_mut()
        .insert(name, HeaderValue::from_bytes(value).expect("the suite's own header values are valid"));
    request
}

/// The Authorization header has no token, no scheme, another scheme, bytes that are not ASCII, or a token that is
/// not hex or is very long. Comparing such text in constant time throws in several languages.
#[docs_const]
async fn odd_token(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let bearer = |token: &[u8]| [b"Bearer ", token].concat();
    let headers = [
        Vec::new(),
        b"Bearer".to_vec(),
        b"Basic !!!".to_vec(),
        b"f".repeat(64),
        bearer(b"a b c"),
        bearer(b"abc"),
        bearer(&b"z".repeat(64)),
        bearer("é".repeat(32).as_bytes()),
        bearer("é".repeat(64).as_bytes()),
        bearer(&[0xff; 64]),
        bearer(&b"a".repeat(4000)),
        bearer(&b"a".repeat(70_000)),
    ];
    let mut requests = Vec::new();
    for header in headers {
        requests.extend(
            guarded_requests(&notebook)?.map(|(route, it)| (route, with_header(it, AUTHORIZATION, &header))),
        );
    }
    must_withstand(&notebook, "odd Authorization headers", requests).await
}

/// The notebook's id in the path is unknown, empty, badly escaped, a path of its own, a name that every JavaScript
/// object has, or very long.
#[docs_const]
async fn odd_path(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let (unknown, long, beyond) =
        (stage.new_credentials().id, "a".repeat(3000), format!("{}/notes/1", notebook.id()));
    let mut requests = Vec::new();
    for id in [
        &unknown,
        "",
        "%",
        "%ff",
        "%00",
        "%C3%A9",
        "..%2F..%2Fx",
        "'",
        "__proto__",
        "constructor",
        &long,
        &beyond,
    ] {
        requests.extend(guarded_requests(&notebook)?.map(|(route, request)| {
            let uri = request.uri().to_string().replacen(notebook.id(), id, 1);
            (route, readdressed(request, &uri))
        }));
    }
    must_withstand(&notebook, "odd paths", requests).await
}

/// Appends come with a wrong content type, charset or encoding, and the routes are called with methods that they do
/// not have. Such a method may get 501, which is how HTTP says so, and it must not remove or change a note.
#[docs_const]
async fn odd_method_and_headers(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let using = async {
        for method in [Method::DELETE, Method::PUT, Method::PATCH, Method::OPTIONS] {
            for (_, mut request) in guarded_requests(&notebook)?.into_iter().take(2) {
                *request.method_mut() = method.clone();
                match stage.caller().try_send(&stage.cx, request).await {
                    Ok(response) if response.status() == StatusCode::NOT_IMPLEMENTED => {}
                    outcome => drop(stage.settle(Route::Metadata, outcome)?),
                }
            }
        }
        Ok(())
    };
    stage.attack("uses methods that the protocol does not have", using).await?;
    notebook.must_be_intact("requests with other methods, under the read capability").await.under(NS_04)?;

    let mut requests = Vec::new();
    for (name, value) in [
        (CONTENT_TYPE, "text/plain"),
        (CONTENT_TYPE, "application/json; charset=no-such-charset"),
        (CONTENT_TYPE, "multipart/form-data"),
        (CONTENT_TYPE, ";;;"),
        (CONTENT_ENCODING, "gzip"),
    ] {
        requests.push((
            Route::Append,
            with_header(notebook.request(&notebook.next_entry())?, name, value.as_bytes()),
        ));
    }
    must_withstand(&notebook, "odd content types", requests).await
}

/// Appends have a length that is no number, negative or enormous, a broken chunk, or a body that stops short as the
/// client goes away. The server may drop each connection, but it sends no 500 and lives on.
#[docs_const]
async fn broken_http(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let base = Url::parse(&stage.caller().base()).map_err(std::io::Error::other)?;
    if base.scheme() != "http" {
        return Err(Stop::skip("This needs to reach the server over plain HTTP."));
    }
    let (address, own) = (base.authority(), &notebook.credentials);
    let path = format!("{}/v1/notebooks/{}/notes", base.path().trim_end_matches('/'), own.id);
    let lengths =
        ["abc", "-1", "99999999999999999999", "500"].map(|length| format!("Content-Length: {length}"));

    let attack = stage.cx.begin_attack("suite", "sends appends that are not well-formed HTTP");
    for framing in lengths.iter().map(String::as_str).chain(["Transfer-Encoding: chunked"]) {
        let headers = format!("Host: {address}\r\nAuthorization: Bearer {}\r\n{framing}", own.write);
        let bytes =
            format!("POST {path} HTTP/1.1\r\n{headers}\r\nContent-Type: application/json\r\n\r\n{{\"id\":");
        stage.cx.say("suite", "server", &format!("POST with {framing}"), &bytes);
        let status_line = async {
            let (mut stream, mut start) = (TcpStream::connect(&*base.socket_addrs(|| None)?).await?, [0; 12]);
            stream.write_all(bytes.as_bytes()).await?;
            attack.deliver();
            stream.shutdown().await?;
            stream.read_exact(&mut start).await.map(|_| start)
        };
        if let Ok(Ok(start)) = timeout(stage.cx.options().deadlines.request, status_line).await
            && start.ends_with(b" 500")
        {
            return Err(Stop::breakdown(format!("The server answered 500 to an append with `{framing}`.")));
        }
    }
    attack.finish()?;
    must_still_serve(&notebook, "broken HTTP").await
}
