//! What a shared cache may keep.

use http::HeaderMap;
use http::header::{AUTHORIZATION, EXPIRES, VARY};

use super::{Request, Response};

/// The first is for every cache. The others overrule it in a content delivery network.
const CONTROLS: [&str; 3] = ["cache-control", "cdn-cache-control", "surrogate-control"];

/// The header that lets a shared cache give `response` to a caller with another credential, if one does.
pub fn fit_for_a_shared_cache(request: &Request, response: &Response) -> Option<String> {
    let headers = response.headers();
    let is_credential = |name: &String| {
        request.headers().contains_key(name) && !name.starts_with("accept") && name != "content-type"
    };
    if items(headers, VARY.as_str()).iter().any(|name| name == "*" || is_credential(name)) {
        return None;
    }
    CONTROLS.into_iter().find_map(|header| {
        let directives = items(headers, header);
        let has = |name: &str| directives.iter().any(|directive| directive == name);
        let seconds = |name: &str| {
            directives.iter().find_map(|it| it.strip_prefix(name)?.trim_matches('"').parse::<u64>().ok())
        };
        let is_for_all = has("public") || seconds("s-maxage=").is_some() || header != CONTROLS[0];
        // Only `Authorization` keeps a cache from storing a reply that does not invite it to.
        let may_store =
            is_for_all || has("must-revalidate") || !request.headers().contains_key(AUTHORIZATION);
        let stays_fresh = match seconds("s-maxage=").or(seconds("max-age=")) {
            Some(lifetime) => lifetime > 0,
            None => has("public") && headers.get(EXPIRES).is_none_or(|time| time.len() > 2),
        };
        let is_barred = ["private", "no-store", "no-cache"].into_iter().any(has);
        (may_store && stays_fresh && !is_barred).then(|| format!("{header}: {}", directives.join(", ")))
    })
}

fn items(headers: &HeaderMap, name: &str) -> Vec<String> {
    let lines = headers.get_all(name).iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(|item| item.trim().to_ascii_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_fit(credential: &str, headers: &[(&str, &str)]) -> bool {
        let request = http::Request::get("/").header(credential, "secret").body("".into()).unwrap();
        let response =
            headers.iter().fold(http::Response::builder(), |it, (name, value)| it.header(*name, *value));
        fit_for_a_shared_cache(&request, &response.body("".into()).unwrap()).is_some()
    }

    #[test]
    fn only_what_a_shared_cache_may_serve_unasked_is_fit() {
        for directives in ["public", "Public, max-age=60", "s-maxage=5", "max-age=9, must-revalidate"] {
            assert!(is_fit("authorization", &[("cache-control", directives)]), "{directives}");
        }
        for directives in ["", "max-age=60", "public, max-age=0", "public, no-cache", "private, s-maxage=5"] {
            assert!(!is_fit("authorization", &[("cache-control", directives)]), "{directives}");
        }
        assert!(is_fit("x-api-key", &[("cache-control", "max-age=60")]));
        assert!(is_fit(
            "authorization",
            &[("cache-control", "no-store"), ("cdn-cache-control", "max-age=60")]
        ));
        assert!(is_fit("authorization", &[("cache-control", "public"), ("vary", "Accept-Encoding")]));
        assert!(!is_fit("authorization", &[("cache-control", "public"), ("vary", "Origin, Authorization")]));
    }
}
