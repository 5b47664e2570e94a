//! Finding what comes before the published routes.

/// What comes before `route` in the first address on `page` that has it, as in a served copy of a protocol.
pub fn mentioned_base_path(page: &[u8], route: &str) -> Option<String> {
    let text = String::from_utf8_lossy(page).replace("\\/", "/");
    let (before, _) = text.split_once(route)?;
    let address = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"/-._~:".contains(c)).next()?;
    let path = address.rsplit("://").next()?;
    Some(path.find('/').and_then(|start| path.get(start..)).unwrap_or_default().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_path_is_found_in_a_url_or_a_bare_path() {
        let found = |page: &str| mentioned_base_path(page.as_bytes(), "/api/v1");
        assert_eq!(found(r#"{"url": "http:\/\/localhost:8\/a\/b\/api\/v1"}"#).as_deref(), Some("/a/b"));
        assert_eq!(found("POST /api/v1/agents/key").as_deref(), Some(""));
        assert_eq!(found("Welcome"), None);
    }
}
