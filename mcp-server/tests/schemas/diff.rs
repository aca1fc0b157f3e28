//! Breaking changes and safe ones.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use mcp_server::{Arg, Argument, Json, Profile, Prompt, Resource, Server, Tool, catalog::Catalog};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{generate, probe::*, types::*};

fn changes(old: Server, new: Server) -> Vec<String> {
    Catalog::of(&old).diff(&Catalog::of(&new)).iter().map(ToString::to_string).collect()
}

fn breaks(old: Tool, new: Tool, profile: Profile) -> bool {
    let [old, new] = [old, new].map(|tool| Catalog::of(&serving(tool).profile(profile)));
    old.diff(&new).iter().any(|change| change.breaking)
}

fn taking<T: Argument + Serialize + Send>() -> Tool {
    echo(Arg::<T>::new("v"))
}

fn giving<T: Argument + Serialize>() -> Tool {
    echo(()).returns::<Json<T>>()
}

/// Going from the narrow type to the wide one is safe for input and breaks output, and the way back
/// is the reverse.
#[track_caller]
fn assert_wider<Narrow: Argument + Serialize + Send, Wide: Argument + Serialize + Send>() {
    for profile in PROFILES {
        let verdicts = [
            breaks(taking::<Narrow>(), taking::<Wide>(), profile),
            breaks(taking::<Wide>(), taking::<Narrow>(), profile),
            breaks(giving::<Narrow>(), giving::<Wide>(), profile),
            breaks(giving::<Wide>(), giving::<Narrow>(), profile),
        ];
        assert_eq!(verdicts, [false, true, true, false], "{profile:?}");
    }
}

wire! {
    struct Chain<T> { value: T, next: Option<Box<Chain<T>>> }
    enum Outer<T> { None, One(T), Many { all: Vec<T> } }
    enum Modes { Fast, Slow, Auto }
    #[serde(tag = "op")] enum Few { A { n: u8 } }
    #[serde(tag = "op")] enum More { B { n: bool }, A { n: u16 } }
}

#[test]
fn inputs_may_widen_and_outputs_may_narrow_at_any_depth() {
    assert_wider::<u8, u16>();
    assert_wider::<u32, f64>();
    assert_wider::<Mode, Modes>();
    assert_wider::<Mode, String>();
    assert_wider::<char, String>();
    assert_wider::<Few, More>();
    assert_wider::<Outer<u8>, Outer<u16>>();
    assert_wider::<Vec<u8>, Vec<Option<u8>>>();
    assert_wider::<[u8; 2], Vec<u8>>();
    assert_wider::<(bool, u8), (bool, i16)>();
    assert_wider::<BTreeMap<String, Page<u8>>, BTreeMap<String, Page<u16>>>();
    assert_wider::<Chain<u8>, Chain<u16>>();
    assert_wider::<Item, Untagged>();
    assert_wider::<Page<Filter>, Page<Value>>();
}

#[test]
fn constraints_that_portable_states_only_in_words_count() {
    for profile in PROFILES {
        assert!(breaks(taking::<String>(), taking::<uuid::Uuid>(), profile));
        assert!(breaks(taking::<Vec<u8>>(), taking::<BTreeSet<u8>>(), profile));
        assert!(breaks(taking::<(u8, bool)>(), taking::<(bool, u8)>(), profile));
        assert!(!breaks(taking::<uuid::Uuid>(), taking::<String>(), profile));
    }
    let choice = |branches| echo_written(json!({"type": "object", "oneOf": branches}));
    let [a, b] = ["a", "b"].map(|key| json!({ "required": [key] }));
    assert!(breaks(choice(json!([a])), choice(json!([a, b])), Profile::Exact));
    assert!(breaks(taking::<u64>(), taking::<u32>(), Profile::Exact));
}

#[test]
fn arguments_may_be_added_if_they_are_optional() {
    let v = || Arg::<u8>::new("v");
    for profile in PROFILES {
        assert!(!breaks(echo(v()), echo((v(), Arg::<Option<u8>>::new("w"))), profile));
        assert!(!breaks(echo(v()), echo(v().default(1).description("New.")), profile));
        assert!(breaks(echo(v()), echo((v(), Arg::<u8>::new("w"))), profile));
        assert!(breaks(echo((v(), Arg::<Option<u8>>::new("w"))), echo(v()), profile));
        assert!(breaks(echo(v().default(1)), echo(v().default(2)), profile));
        assert!(breaks(echo(v()), echo(v().header("V")), profile));
    }
}

#[test]
fn changes_are_named_by_entry_and_path() {
    wire! {
        struct Before { sku: String, qty: u16, note: Option<String> }
        struct After { sku: String, qty: u8, unit: String }
    }
    let old = serving(taking::<Vec<Before>>().returns::<Json<Before>>().read_only(true))
        .mount(Prompt::with_args("ask", (), |(), _| async { "" }))
        .mount(Resource::with_args("a", "doc://a", (), |(), _| async { "" }));
    let new = serving(taking::<Vec<After>>().returns::<Json<After>>().description("New."))
        .mount(Prompt::with_args("ask", Arg::<u8>::new("n"), |_, _| async { "" }))
        .mount(Resource::with_args("a", "doc://b", (), |(), _| async { "" }));
    assert_eq!(
        changes(old, new),
        [
            "breaking: tool `echo`, at `annotations.readOnlyHint`: no longer true",
            "breaking: tool `echo`, at `input.v[].unit`: is now required",
            "breaking: tool `echo`, at `input.v[].note`: removed",
            "breaking: tool `echo`, at `input.v[].qty`: `maximum` was 65535, is now 255",
            "breaking: tool `echo`, at `output.note`: removed",
            "breaking: prompt `ask`, at `input.n`: is now required",
            "breaking: resource `doc://a`: removed",
            "safe: tool `echo`, at `annotations`: changed",
            "safe: tool `echo`, at `description`: changed",
            "safe: tool `echo`, at `output.unit`: added",
            "safe: resource `doc://b`: added",
        ]
    );
}

#[test]
fn a_new_description_changes_nothing_in_any_type() {
    let tool = |text: &str| {
        let args = (
            Arg::<Folder>::new("a"),
            Arg::<Expr>::new("b"),
            Arg::<Collections>::new("f"),
            Arg::<Foreign>::new("d"),
        );
        echo((args, Arg::<Twice>::flattened(), Arg::<Nested>::new("e").description(text)))
    };
    for profile in PROFILES {
        let [old, new] = ["Old.", "New."].map(|text| serving(tool(text)).profile(profile));
        assert_eq!(
            changes(old, new),
            ["safe: tool `echo`, at `input`: changed in a way that every client survives"]
        );
    }
}

#[test]
fn what_is_called_safe_refuses_no_value_that_was_valid() {
    let mut rng = Rng::with_seed(13);
    let mut safe = 0;
    for _ in 0..1500 {
        let [first, mut second] = [(); 2].map(|()| generate::schema(&mut rng, 1));
        // Half the pairs differ by only a few keywords.
        if let (Some(first), Some(second), true) =
            (first.as_object(), second.as_object_mut(), rng.bool())
        {
            first.iter().for_each(|(key, value)| _ = second.entry(key).or_insert(value.clone()));
        }
        let mut schemas =
            [first, second].map(|v| json!({"type": "object", "properties": {"v": v}}));
        rng.shuffle(&mut schemas);
        let [old, new] = schemas.clone().map(|schema| serving(echo_written(schema)));
        // A new optional property is called safe, since no client has a reason to send it yet.
        if changes(old, new)
            .iter()
            .any(|line| line.starts_with("breaking") || line.ends_with("added"))
        {
            continue;
        }
        safe += 1;
        let [old, new] = schemas.each_ref().map(referee);
        for _ in 0..100 {
            let value = json!({"v": generate::any(&mut rng, 2)});
            assert!(
                !old.is_valid(&value) || new.is_valid(&value),
                "{value}\n{}\n{}",
                schemas[0],
                schemas[1]
            );
        }
    }
    assert!(safe > 100, "{safe}");
}
