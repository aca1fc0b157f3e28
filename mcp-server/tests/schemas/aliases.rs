//! serde's aliases, which no schema lists.

use std::collections::BTreeMap;

use mcp_server::Arg;
use serde_json::Value;

use crate::{probe::*, types::*};

wire! {
    struct Query {
        #[serde(alias = "q", alias = "search")] text: String,
        #[serde(alias = "max")] #[schemars(range(max = 10))] limit: Option<u8>,
    }

    struct Outer { #[serde(alias = "inner")] query: Query }
}

const READ: &str = r#"{"text":"a","limit":5}"#;

#[test]
fn an_alias_is_read_repaired_and_checked_as_its_field() {
    for probe in [value::<Query>(), flat::<Query>(), value::<Option<Query>>()] {
        probe.reads(r#"{"q":"a","max":5}"#, READ).reads(r#"{"max":"5","search":"a"}"#, READ);
        assert!(
            probe
                .faults(r#"{"q":"a","max":11}"#)
                .contains("limit`: expected an integer from 0 to 10")
        );
        assert!(probe.faults(r#"{"q":"a","text":"b"}"#).contains("text`: given twice"));
        assert!(
            probe
                .faults(r#"{"q":"a","junk":1}"#)
                .ends_with("junk`: unknown key; expected one of `limit`, `text`")
        );
    }
}

#[test]
fn aliases_work_inside_every_form_of_enum() {
    wire! {
        enum External { A(Outer) }
        #[serde(tag = "t")] enum Internal { B { x: u8 }, A(Outer) }
        #[serde(tag = "t", content = "c")] enum Adjacent { B(u8), A(Outer) }
        #[serde(untagged)] enum Untagged { B { x: u8 }, C { y: u8 }, A(Outer) }
    }
    let (sent, read) = (r#""inner":{"q":"a","max":5}"#, format!(r#""query":{READ}"#));
    for (probe, form) in [
        (value::<External>(), r#"{"A":{_}}"#),
        (value::<Internal>(), r#"{"t":"A",_}"#),
        (flat::<Internal>(), r#"{"t":"A",_}"#),
        (value::<Adjacent>(), r#"{"t":"A","c":{_}}"#),
        (value::<Untagged>(), "{_}"),
    ] {
        probe.reads(&form.replace('_', sent), &form.replace('_', &read));
        probe.faults(&form.replace('_', &sent.replace('5', "11")));
        probe.faults(&form.replace('_', &sent.replace("max", "junk")));
    }
}

#[test]
fn aliases_work_inside_flatten() {
    wire! { struct Flat { id: u8, #[serde(flatten)] query: Query } }
    value::<Flat>().reads(r#"{"q":"a","id":1,"max":"5"}"#, r#"{"id":1,"text":"a","limit":5}"#);
    all((Arg::<Paging>::flattened(), Arg::<Query>::flattened()))
        .reads(r#"{"q":"a","page":1,"max":5}"#, &format!(r#"[{{"page":1,"per_page":10}},{READ}]"#));
    all((Arg::<Query>::flattened(), Arg::<BTreeMap<String, u8>>::flattened()))
        .reads(r#"{"text":"a","x":1,"max":5}"#, &format!(r#"[{READ},{{"x":1}}]"#));
}

#[test]
fn a_flattened_map_is_no_way_around_a_bound() {
    wire! { struct Open { #[serde(flatten)] query: Query, #[serde(flatten)] rest: BTreeMap<String, Value> } }
    let open = value::<Open>();
    open.reads(r#"{"q":"a","max":5,"x":1}"#, r#"{"text":"a","limit":5,"x":1}"#);
    open.refuses(
        r#"{"text":"a","max":11}"#,
        "`v.limit`: expected an integer from 0 to 10 or null, got 11",
    );
    let crowd: String = (0..500).map(|n| format!(r#""k{n}":1,"#)).collect();
    open.refuses(
        &format!(r#"{{"text":"a",{crowd}"max":11}}"#),
        "`limit` came under another name; send it once, as `limit`",
    );
}

#[test]
fn an_alias_is_found_far_into_a_long_list() {
    let list = |last: &str| format!("[{}{last}]", format!("{READ},").repeat(20_000));
    value::<Vec<Query>>().reads(&list(r#"{"search":"a","max":5}"#), &list(READ));
    value::<(u8, Query)>().reads(r#"[1,{"q":"a","max":5}]"#, &format!("[1,{READ}]"));
}

#[test]
fn only_the_listed_names_of_variants_are_taken() {
    wire! { enum Level { #[serde(alias = "lo")] Low, #[schemars(skip)] Secret } }
    for name in [r#""lo""#, r#""Secret""#] {
        value::<Level>().refuses(name, &format!(r#"`v`: expected "Low", got {name}"#));
    }
}
