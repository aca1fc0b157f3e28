//! Large and tangled arguments. A check that took more than linear time would not end here.

use std::collections::{BTreeMap, BTreeSet};

use mcp_server::Arg;
use serde_json::{Value, json};

use crate::{probe::*, types::*};

const MANY: usize = 20_000;

fn joined(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

fn nest(levels: usize, before: &str, core: &str, after: &str) -> String {
    format!("{}{core}{}", before.repeat(levels), after.repeat(levels))
}

#[test]
fn the_message_stays_short() {
    let keys = format!("{{{}}}", joined(MANY, |n| format!(r#""key{n}":1"#)));
    let long = "x".repeat(1 << 20);
    for (probe, sent) in [
        (value::<Vec<Mode>>(), format!("[{}]", joined(MANY, |_| r#""no""#.into()))),
        (value::<Vec<Untagged>>(), format!("[{}]", joined(MANY, |n| format!(r#"{{"k{n}":1}}"#)))),
        (value::<Foreign>(), keys.clone()),
        (value::<Untagged>(), keys.clone()),
        (value::<Twice>(), keys),
        (value::<u8>(), format!(r#""{long}""#)),
        (value::<u8>(), "9".repeat(4000)),
        (value::<Filter>(), format!(r#"{{"{long}":1}}"#)),
        (value::<BTreeMap<Mode, u8>>(), format!(r#"{{"{long}":1}}"#)),
        (one(Arg::<String>::new("v").pattern("^(x+)+y$")), format!(r#""{}""#, &long[..MANY])),
        (value::<Nested>(), nest(100, r#"{"some_key":"#, "true", "}")),
    ] {
        let faults = probe.faults(&sent);
        assert!(faults.len() < 2000 && faults.starts_with(['`']), "{faults:.3000}");
    }
}

#[test]
fn faults_beyond_the_first_are_counted() {
    let faults =
        |count| value::<Vec<u8>>().faults(&format!("[{}]", joined(count, |_| "-1".into())));
    assert!(faults(50).ends_with("\nand 30 more"));
    assert!(faults(MANY).ends_with("\nand at least 980 more"));
}

#[test]
fn large_valid_arguments_are_never_too_complex() {
    let list = |item: &str| format!("[{}]", joined(MANY, |_| item.into()));
    value::<Vec<Option<Untagged>>>().keeps(&list("1"));
    value::<Vec<Internal>>().keeps(&list(r#"{"op":"flush"}"#));
    value::<Vec<Mode>>().reads(&list(r#""slow""#), &list(r#""Slow""#));
    value::<Nested>().keeps(&nest(120, "[", &list("1"), "]"));
    value::<Nested>().reads(&nest(120, "[", &list("1.0"), "]"), &nest(120, "[", &list("1"), "]"));
    value::<Value>().keeps(&nest(120, "[", &list("[]"), "]"));
    value::<Expr>().keeps(&nest(120, r#"{"op":"Not","of":"#, r#"{"op":"Number","n":1}"#, "}"));
    value::<BTreeSet<u32>>().keeps(&format!("[{}]", joined(MANY, |n| n.to_string())));
    value::<Open>()
        .keeps(&format!(r#"{{"id":1,{}}}"#, joined(MANY, |n| format!(r#""k{n:05}":true"#))));
}

#[test]
fn many_rules_on_one_value_do_not_make_it_too_complex() {
    let digits = format!(r#"{{"list":[{}]}}"#, joined(MANY / 5, |_| "9".into()));
    let conditions =
        (0..200).map(|n| json!({"if": {"required": [format!("k{n}")]}, "then": false}));
    let ranges = (0..100).rev().map(|n| json!({"minimum": n}));
    written(json!({
        "type": "object",
        "properties": {"list": {"items": {"anyOf": Vec::from_iter(ranges)}}},
        "allOf": Vec::from_iter(conditions),
    }))
    .keeps(&digits);
}

#[test]
fn a_hand_written_union_may_backtrack_at_every_level() {
    let link = |kind| json!({"properties": {"next": {"$ref": "#"}, "value": {"type": kind}}, "required": ["value"]});
    let schema = json!({"type": "object", "oneOf": [link("integer"), link("string")], "unevaluatedProperties": false});
    let chain = |last| nest(100, r#"{"next":"#, last, r#","value":"a"}"#);
    assert!(written(schema).keeps(&chain(r#"{"value":1}"#)).faults(&chain("{}")).len() < 2000);
}

#[test]
fn what_serde_would_read_in_exponential_time_is_refused() {
    wire! {
        #[serde(untagged)]
        enum Chain { A { next: Box<Chain>, a: u8 }, B { next: Box<Chain>, b: u8 }, End(u8) }
    }
    let chain = |levels| nest(levels, r#"{"next":"#, "0", r#","b":1}"#);
    assert!(value::<Chain>().keeps(&chain(10)).faults(&chain(100)).contains("too complex"));
}

#[test]
fn a_string_cannot_smuggle_in_more_nesting() {
    value::<Vec<Value>>().faults(&json!(nest(10_000, "[", "", "]")).to_string());
}
