//! `Node` as a `Deserializer`, against `serde_json`'s.

use std::{collections::BTreeMap, fmt::Debug};

use fastrand::Rng;
use mcp_types::json::Node;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use crate::random::pick;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
enum Name {
    A,
    B,
}

#[derive(Debug, PartialEq, Deserialize)]
enum Shape {
    A,
    B(i8),
    C(u8, bool),
    D { a: Option<String> },
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Strict {
    a: Option<u8>,
    #[serde(default)]
    b: Vec<i64>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Loose {
    a: Option<Wrapper>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Wrapper(u64);

/// JSON from a small vocabulary, so that it often fits the types above.
fn text(random: &mut Rng, depth: usize) -> String {
    let scalars = r#"null true false 0 1 -1 127 128 255 256 -129 1.0 0.5 -250.5 18446744073709551615
        -9223372036854775808 "" "a" "A" "B" "\u0041" "1" "ab""#;
    let keys = ["a", "a", "b", "A", "B", "C", "D", "1", "-1", "300", "true"];
    let length = [0, 1, 1, 1, 2, 2, 3][random.usize(..7)];
    match random.u8(..if depth == 0 { 1 } else { 4 }) {
        0 => pick(random, &Vec::from_iter(scalars.split_whitespace())).into(),
        1 => {
            format!("[{}]", Vec::from_iter((0..length).map(|_| text(random, depth - 1))).join(","))
        }
        _ => {
            let member = |_| format!("\"{}\":{}", pick(random, &keys), text(random, depth - 1));
            format!("{{{}}}", Vec::from_iter((0..length).map(member)).join(","))
        }
    }
}

fn decode<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, mcp_types::json::DecodeError> {
    T::deserialize(Node::parse(text.as_bytes(), 8).unwrap())
}

fn assert_agrees<T: DeserializeOwned + PartialEq + Debug>(texts: &[String]) {
    let mut fitting = 0;
    for text in texts {
        let (ours, theirs) = (decode::<T>(text).ok(), serde_json::from_str::<T>(text).ok());
        assert_eq!(ours, theirs, "{text} as {}", std::any::type_name::<T>());
        fitting += usize::from(ours.is_some());
    }
    assert!(fitting > 0, "nothing fits {}", std::any::type_name::<T>());
}

#[test]
fn types_take_what_they_take_from_serde_json() {
    let mut random = Rng::with_seed(1);
    let texts: Vec<String> = (0..3000).map(|_| text(&mut random, 2)).collect();
    macro_rules! check {
        ($($ty:ty),*) => { $(assert_agrees::<$ty>(&texts);)* };
    }
    check!((), bool, u8, i8, u64, i64, u128, i128, f32, f64, char, String, Option<u8>, Vec<u8>);
    check!((u8, Value), [Value; 2], Name, Shape, Strict, Loose, Wrapper);
    check!(BTreeMap<String, bool>, BTreeMap<i8, bool>, BTreeMap<bool, u8>, BTreeMap<Name, u8>);
}

#[test]
fn a_value_is_the_one_that_serde_json_builds() {
    let mut random = Rng::with_seed(2);
    let texts = (0..1000).map(|_| text(&mut random, 3));
    assert_agrees::<Value>(&Vec::from_iter(texts));
}

#[test]
fn numbers_lose_nothing() {
    let mut random = Rng::with_seed(3);
    for _ in 0..1000 {
        let (wide, float) = (random.i128(..), f64::from_bits(random.u64(..)));
        assert_eq!(decode(&wide.to_string()), Ok(wide));
        assert!(!float.is_finite() || decode(&format!("{float:e}")) == Ok(float));
    }
    assert!(decode::<f64>("1e400").is_err() && decode::<u64>("18446744073709551616").is_err());
    assert_eq!(decode::<Box<RawValue>>("[ 1.10, 1e400 ]").unwrap().get(), "[1.10,1e400]");
}

#[test]
fn text_is_borrowed_and_an_error_has_its_path() {
    assert_eq!(decode(r#""plain""#), Ok("plain"));
    let error = decode::<Vec<Strict>>(r#"[{}, {"b": [1, "x"]}]"#).unwrap_err();
    assert_eq!(error.path(), "[1].b[1]");
}
