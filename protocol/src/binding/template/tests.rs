use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;

const ITEM: &[Hole] = &[Hole::text("name").required(), Hole::boolean("passed")];
const HOLES: &[Hole] = &[
    Hole::text("id"),
    Hole::number("size"),
    Hole::any("time"),
    Hole::number("count").echo(),
    Hole::list("checks", ITEM),
];

fn template(source: &str) -> Template {
    Template::parse(source, HOLES).unwrap()
}

fn read(source: &str, body: &str) -> Result<Value, String> {
    template(source).read(body.as_bytes()).map(Value::Object).map_err(|mismatch| mismatch.message)
}

fn render(source: &str, values: Value) -> String {
    String::from_utf8(template(source).render(values.as_object().unwrap())).unwrap()
}

#[test]
fn literals_echoes_copies_and_extra_fields_are_never_checked() {
    let source = r#"{"ok": true, "id": "$id", "again": {"id": "$id:copy"}, "n": "$count"}"#;
    assert_eq!(read(source, r#"{"ok": "no", "id": "a", "again": 7, "more": 1}"#), Ok(json!({"id": "a"})));
    assert_eq!(
        render(source, json!({"id": "a", "count": 2})),
        r#"{"again":{"id":"a"},"id":"a","n":2,"ok":true}"#
    );
    assert_eq!(read(r#"{"ok": true}"#, "not even JSON"), Ok(json!({})));
}

#[test]
fn a_mismatch_names_the_position_and_both_types() {
    let source = r#"{"data": ["$checks", {"name": "$name"}]}"#;
    for (body, message) in [
        (
            r#"{"data": [{"name": "a"}, {"name": 2}]}"#,
            "`/data/1/name` is a number, where the binding has text",
        ),
        (r#"{"data": [["a"]]}"#, "`/data/0` is an array, where the binding has an object"),
        ("{}", "`/data` is missing, where the binding has an array"),
        ("[]", "the body is an array, where the binding has an object"),
    ] {
        assert_eq!(read(source, body), Err(message.into()));
    }
    assert!(read(source, &"[".repeat(100_000)).unwrap_err().starts_with("the body is not JSON"));
}

#[test]
fn an_optional_part_is_absent_null_or_whole() {
    let source = r#"{"part?": {"id": "$id", "label": "x"}}"#;
    assert_eq!(read(source, "{}"), Ok(json!({})));
    assert_eq!(read(source, r#"{"part": null}"#), Ok(json!({})));
    assert!(read(source, r#"{"part": {}}"#).is_err());
    assert_eq!(render(source, json!({})), "{}");
}

#[test]
fn other_languages_spellings_of_numbers_and_empty_lists_are_read() {
    assert_eq!(read(r#"["$size"]"#, "[3.0]"), Ok(json!({"size": 3})));
    assert_eq!(read(r#"["$size"]"#, "[-1]"), Ok(json!({"size": -1})));
    assert!(read(r#"["$size"]"#, r#"["3"]"#).is_err());
    assert!(read(r#"["$size:text"]"#, r#"["three"]"#).is_err());
    assert_eq!(read(r#"["$checks", "$name"]"#, "null"), Ok(json!({"checks": []})));
}

#[test]
fn plain_text_has_one_hole() {
    assert_eq!(render("error: $id!", json!({"id": "gone"})), "error: gone!");
    assert_eq!(read("error: $id!", "error: gone!"), Ok(json!({"id": "gone"})));
    assert!(read("error: $id!", "gone").is_err());
    assert_eq!(render("", json!({})), "");
}

#[test]
fn a_doubled_dollar_is_a_literal_one() {
    assert_eq!(render(r#"{"$$schema": "$$id"}"#, json!({"id": "a"})), r#"{"$schema":"$id"}"#);
}

#[test]
fn a_bad_template_is_refused_at_its_line() {
    let deep = format!("{}1{}", "[".repeat(MAX_DEPTH + 1), "]".repeat(MAX_DEPTH + 1));
    for (source, line, message) in [
        ("{\"a\": 1,\n\"b\": \"$sise\"}", 2, "unknown hole `$sise`; the nearest is `$size`"),
        ("{\"a\": 1,\n\n\"b\"}", 3, "the template is not JSON"),
        (r#"["$id", "$id"]"#, 1, "`$id` is read in two places"),
        (r#"["$id:text"]"#, 1, "`$id`: a hole may end in"),
        (r#"{"a": "$checks"}"#, 1, "a list is written"),
        (r#"["$checks", "$passed"]"#, 1, "the template needs a place for `$name`"),
        (r#"{"$id": 1}"#, 1, "only `$json`"),
        ("$id $size", 1, "a plain-text template has at most one hole"),
        (&deep, 1, "a template nests at most"),
    ] {
        let error = Template::parse(source, HOLES).unwrap_err();
        assert!(error.message.starts_with(message) && error.line == line, "{source}: {error:?}");
    }
}

fn seeded() -> Config {
    Config { cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}

/// `part`, buried under any wrappers that a dialect might put around it.
fn buried(part: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    (part, prop::collection::vec((0..4, "[a-z]{1,4}"), 0..4)).prop_map(|(part, wrappers)| {
        wrappers.into_iter().fold(part, |inner, (wrapper, key)| match wrapper {
            0 => json!({key: inner, "_literal": [null, 1.5]}),
            1 => json!({format!("{key}?"): inner}),
            2 => json!([key, inner, true]),
            _ => json!({"$json": inner}),
        })
    })
}

fn dialects() -> impl Strategy<Value = Value> {
    let size = prop_oneof![Just(json!("$size")), Just(json!("$size:text"))];
    let checks = (buried(Just(json!("$passed"))), any::<bool>()).prop_map(|(passed, keyed)| match keyed {
        true => json!({"$checks.name": passed}),
        false => json!(["$checks", ["$name", passed]]),
    });
    (buried(Just(json!("$id"))), buried(size), buried(checks))
        .prop_map(|(id, size, checks)| json!({"a": id, "b": size, "c": checks}))
}

fn values() -> impl Strategy<Value = Value> {
    let checks = prop::collection::btree_map(any::<String>(), any::<bool>(), 0..4);
    (any::<String>(), any::<u64>(), checks).prop_map(|(id, size, checks)| {
        let checks: Value =
            checks.iter().map(|(name, passed)| json!({"name": name, "passed": passed})).collect();
        json!({"id": id, "size": size, "checks": checks})
    })
}

/// JSON made of the template language's own tokens, so that much of it is nearly a template.
fn near_templates() -> impl Strategy<Value = Value> {
    let token = || r"\$?\$?(id|size|time|checks|name|json|a|é)?(\.name|:text|:copy|\?)?";
    let leaf =
        prop_oneof![token().prop_map(Value::from), any::<f64>().prop_map(Value::from), Just(Value::Null)];
    leaf.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((token(), inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn reading_inverts_rendering(dialect in dialects(), values in values()) {
        let source = dialect.to_string();
        prop_assert_eq!(read(&source, &render(&source, values.clone())), Ok(values));
    }

    #[test]
    fn a_mistyped_value_is_rendered_and_then_does_not_match(dialect in dialects(), mut values in values()) {
        values["id"] = json!(7);
        let source = dialect.to_string();
        prop_assert!(read(&source, &render(&source, values)).unwrap_err().contains("is a number"));
    }

    #[test]
    fn only_declared_holes_come_out_of_any_template_and_body(source in near_templates(), body in near_templates()) {
        let sources = [source.to_string(), source.as_str().unwrap_or_default().into()];
        for template in sources.iter().filter_map(|source| Template::parse(source, HOLES).ok()) {
            let rendered = template.render(&body.as_object().cloned().unwrap_or_default());
            for values in [template.read(body.to_string().as_bytes()), template.read(&rendered)].into_iter().flatten() {
                prop_assert!(values.keys().all(|name| template.has(name)));
            }
        }
    }
}

#[test]
fn each_item_has_a_made_up_id_of_its_own_and_keeps_it() {
    const ROWS: &[Hole] = &[Hole::list("rows", &[Hole::number("n")])];
    let template = Template::parse(r#"["$rows", ["$fresh_uuid", "$now", "$now_seconds"]]"#, ROWS).unwrap();
    let render = |rows: Value| {
        let body = template.render(&Values::from_iter([("rows".into(), rows)]));
        serde_json::from_slice::<Vec<(String, String, i64)>>(&body).unwrap()
    };
    let (both, later) = (render(json!([{"n": 1}, {"n": 2}])), render(json!([{"n": 2}])));
    assert!(both[0].0 != both[1].0 && both[1] == later[0], "{both:?} {later:?}");
    let (uuid, time, seconds) = &both[0];
    assert!("{uuid}".parse::<crate::notebook::binding::IdForm>().unwrap().accepts(uuid), "{uuid}");
    assert_eq!(time.parse::<jiff::Timestamp>().unwrap().as_second(), *seconds);
    assert!(jiff::Timestamp::now().as_second() - seconds < 600);
}
