//! Hand-written schemas, with the `jsonschema` crate as the referee.

use fastrand::Rng;
use mcp_schema::Validator;
use mcp_server::{Profile, types::json::JsonText};
use serde_json::{Value, json};

use crate::{generate, probe::*, profiles::assert_dialects};

fn holding(schema: Value) -> Value {
    json!({"type": "object", "properties": {"v": schema}, "required": ["v"]})
}

#[test]
fn the_referee_agrees_on_the_whole_vocabulary() {
    let mut rng = Rng::with_seed(11);
    let (mut valid, mut repaired, mut refused) = (0, 0, 0);
    for _ in 0..1000 {
        let schema = holding(generate::schema(&mut rng, 3));
        let (probe, referee) = (written(schema.clone()), referee(&schema));
        for _ in 0..15 {
            let sent = json!({"v": generate::any(&mut rng, 2)});
            match probe
                .send(&sent.to_string())
                .map(|got| serde_json::from_str::<Value>(&got).unwrap())
            {
                got if referee.is_valid(&sent) => {
                    assert_eq!(got.as_ref(), Ok(&sent), "{schema}");
                    valid += 1;
                }
                Ok(got) => {
                    assert!(referee.is_valid(&got), "{sent} became {got}: {schema}");
                    repaired += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(valid > 3000 && repaired > 50 && refused > 3000, "{valid} {repaired} {refused}");
}

#[test]
fn the_referee_agrees_on_results_however_they_are_written() {
    let mut rng = Rng::with_seed(13);
    let (mut valid, mut invalid) = (0, 0);
    for _ in 0..1000 {
        let schema = generate::schema(&mut rng, 3);
        let (validator, referee) = (Validator::new(&schema).unwrap(), referee(&schema));
        for _ in 0..15 {
            let value = generate::any(&mut rng, 2);
            let is_valid = referee.is_valid(&value);
            let spaced = format!("{value:#}").replace(",", " ,");
            let escaped = value.to_string().replace("\"a\"", r#""\u0061""#);
            for text in [value.to_string(), spaced, escaped] {
                let json: JsonText = serde_json::from_str(&text).unwrap();
                assert_eq!(validator.validate(&json).is_ok(), is_valid, "{text} under {schema}");
            }
            *if is_valid { &mut valid } else { &mut invalid } += 1;
        }
    }
    assert!(valid > 3000 && invalid > 3000, "{valid} {invalid}");
}

#[test]
fn any_schema_can_be_made_portable() {
    let mut rng = Rng::with_seed(12);
    for _ in 0..300 {
        let schema = holding(generate::schema(&mut rng, 3));
        assert_dialects(|profile| echo_written(schema.clone()).profile(profile));
    }
}

#[test]
fn it_is_served_as_given_and_decides_about_unknown_keys() {
    let schema = holding(json!({"type": ["integer", "null"], "format": "int32"}));
    assert_eq!(
        echo_written(schema.clone()).into_info(Profile::Portable).unwrap().input_schema,
        schema
    );
    written(schema)
        .reads(r#"{"other":1,"v":"5"}"#, r#"{"other":1,"v":5}"#)
        .faults(r#"{"v":2147483648}"#);
}

#[test]
fn every_kind_of_local_reference_is_followed() {
    for reference in [
        json!({"$ref": "#/$defs/a~1b%20c"}),
        json!({"$ref": "#plain"}),
        json!({"$dynamicRef": "#dynamic"}),
        json!({"$ref": "urn:tool#plain"}),
    ] {
        let mut schema = holding(reference);
        schema["$id"] = json!("urn:tool");
        schema["$defs"] =
            json!({"a/b c": {"$anchor": "plain", "$dynamicAnchor": "dynamic", "type": "boolean"}});
        written(schema.clone()).refuses(r#"{"v":1}"#, "`v`: expected true or false, got 1");
        let info =
            echo_written(schema).profile(Profile::Portable).into_info(Profile::Exact).unwrap();
        assert_eq!(info.input_schema["properties"]["v"], json!({"type": "boolean"}));
    }
}

#[test]
fn draft_07_tuples_and_dependencies_are_enforced() {
    let mut schema = holding(json!({"items": [{"type": "string"}], "additionalItems": false}));
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["dependencies"] = json!({"a": ["b"]});
    let probe = written(schema);
    probe.keeps(r#"{"v":["a"]}"#).faults(r#"{"v":["a","b"]}"#);
    probe.refuses(r#"{"a":1,"v":[]}"#, "`b`: missing; expected any value");
}

#[test]
fn what_cannot_be_enforced_fails_at_mount() {
    for (schema, reason) in [
        (holding(json!({"$ref": "https://example.com/other"})), "points at nothing"),
        (holding(json!({"$id": "urn:inner"})), "only at the root"),
        (holding(json!({"pattern": r"(a)\1"})), "cannot be used"),
        (holding(json!({"type": "text"})), "not a JSON type"),
        (holding(json!({"exclusiveMinimum": true})), "must be a number"),
        (holding(json!({"required": "a"})), "must be an array"),
        (json!({"type": "array"}), "at the root"),
    ] {
        let error = echo_written(schema).into_info(Profile::Portable).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn each_keyword_is_explained() {
    for (schema, sent, fault) in [
        (json!({"contains": {"const": 1}}), "[2]", "`v`: expected at least 1 item to be 1, got 0"),
        (
            json!({"exclusiveMinimum": 0, "multipleOf": 0.1}),
            "0.25",
            "`v`: expected a number greater than 0 that is a multiple of 0.1, got 0.25",
        ),
        (
            json!({"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}),
            "{}",
            "`v`: expected an object with `a` or an object with `b`, got an empty object",
        ),
        (
            json!({"propertyNames": {"maxLength": 1}}),
            r#"{"ab":1}"#,
            "`v.ab`: expected a string of at most 1 character, got this key",
        ),
        (
            json!({"oneOf": [{"minimum": 1}, {"maximum": 3}]}),
            "2",
            "`v`: fits several of the allowed forms, but must fit exactly one",
        ),
    ] {
        written(holding(schema)).refuses(&format!(r#"{{"v":{sent}}}"#), fault);
    }
}

#[test]
fn a_key_of_serde_json_cannot_stand_for_other_arguments() {
    let probe = written(json!({"type": "object", "properties": {"n": {"type": "string"}}}));
    for sent in [
        r#"{"$serde_json::private::RawValue":"{\"n\":5}","n":"x"}"#,
        r#"{"other":{"$serde_json::private::Number":"5"}}"#,
    ] {
        assert!(probe.faults(sent).contains("is reserved"), "{sent}");
    }
}

#[test]
fn a_pattern_beside_a_time_decides_about_its_seconds_and_offset() {
    let time =
        written(holding(json!({"type": "string", "format": "time", "pattern": "^[0-9:]+$"})));
    time.keeps(r#"{"v":"10:00:00"}"#).keeps(r#"{"v":"10:00"}"#);
    assert!(time.send(r#"{"v":"10:00:00Z"}"#).is_err() && time.send(r#"{"v":"25:00"}"#).is_err());

    let local = written(holding(json!({"type": "string", "format": "date-time", "pattern": "^2"})));
    local.keeps(r#"{"v":"2024-01-01T10:00:00"}"#).keeps(r#"{"v":"2024-01-01T10:00Z"}"#);
    assert!(local.send(r#"{"v":"2024-02-30T10:00"}"#).is_err());
}

#[test]
fn a_profile_reads_the_exclusive_flag_of_draft_04() {
    let rewritten =
        |schema| Profile::Portable.rewrite(&holding(schema), mcp_schema::Direction::Input);
    let flagged = json!({
        "type": "number",
        "minimum": 0,
        "exclusiveMinimum": true,
        "maximum": 9,
        "exclusiveMaximum": false,
    });
    let plain = json!({"type": "number", "exclusiveMinimum": 0, "maximum": 9});
    assert_eq!(rewritten(flagged), rewritten(plain));
}
