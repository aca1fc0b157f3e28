//! Every structured result is held to its output schema.

use mcp_server::{Arg, Json, Tool, ToolResult};
use serde::Serializer;
use serde_json::{Value, json};

use crate::{probe::*, types::*};

const BROKEN: &str = "The tool has run, but its result does not fit its output schema";

fn as_text<S: Serializer>(number: &u8, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(number)
}

wire! {
    struct Rating { #[schemars(range(max = 10))] stars: u8 }
    struct Disguised { #[serde(serialize_with = "as_text")] n: u8 }
}

fn giving(result: ToolResult) -> Tool {
    Tool::with_args("echo", (), move |(), _| std::future::ready(result.clone()))
}

fn structured(value: Value) -> ToolResult {
    ToolResult::default().structured(&value).unwrap()
}

fn call(tool: Tool) -> Result<String, String> {
    Probe::new(serving(tool)).send("{}")
}

#[test]
fn a_result_that_breaks_its_schema_is_an_error() {
    let rate = |stars, _| async move { Json(vec![Rating { stars: 1 }, Rating { stars }]) };
    let rating = Probe::new(serving(Tool::with_args("echo", Arg::<u8>::new("stars"), rate)));
    rating.reads(r#"{"stars":10}"#, r#"[{"stars":1},{"stars":10}]"#);

    let written = json!({"type": "object", "properties": {"id": {"type": "integer"}}});
    for outcome in [
        rating.send(r#"{"stars":99}"#),
        call(Tool::with_args("echo", (), |(), _| async { Json(Disguised { n: 1 }) })),
        call(giving(structured(json!({"id": "7"}))).output_schema(written.clone())),
        call(giving(ToolResult::text("No structure.")).output_schema(written)),
        call(giving(structured(json!({}))).returns::<Json<Rating>>()),
    ] {
        assert!(outcome.as_ref().is_err_and(|text| text.starts_with(BROKEN)), "{outcome:?}");
    }
}

/// Long enough for the steps that look at many bytes at once, with a fault in each place in turn.
#[test]
fn a_fault_is_found_wherever_it_is_in_a_long_result() {
    let schema = json!({"type": "array", "items": {
        "type": "object",
        "properties": {
            "id": {"type": "integer", "minimum": -5, "maximum": 10},
            "a_name_of_more_than_sixteen_bytes": {"type": "string"},
            "score": {"type": ["number", "null"]},
        },
        "required": ["id", "a_name_of_more_than_sixteen_bytes", "score"],
        "additionalProperties": false,
    }});
    let row = |id: &str, name: &str, score: &str| {
        format!(r#"{{"id":{id},"a_name_of_more_than_sixteen_bytes":{name},"score":{score}}}"#)
    };
    let text = r#""quotes \" and \\\" and }], in a text that is long\\""#;
    let good = [
        row("10", text, "-1.2345678901234567e-100"),
        row("-5", r#""""#, "null"),
        row("1.0", text, "0"),
    ];
    let validator = mcp_schema::Validator::new(&schema).unwrap();
    let fits = |rows: &[String]| {
        validator.validate(&serde_json::from_str(&format!("[{}]", rows.join(","))).unwrap()).is_ok()
    };
    assert!(fits(&good));
    for bad in [
        row("11", text, "0"),
        row("-6", text, "0"),
        row("18446744073709551617", text, "0"),
        row("1.5", text, "0"),
        row("1", "1", "0"),
        row("1", text, "false"),
        row("1", text, r#"0,"more":1"#),
        row("1", text, "0").replace("score", "scorn"),
        row("1", text, "0").replace("bytes", "bites"),
        row("1", text, "0").replace(r#""score":0"#, r#""id":1"#),
    ] {
        for place in 0..=good.len() {
            let mut rows = good.to_vec();
            rows.insert(place, bad.clone());
            assert!(!fits(&rows), "{bad} at {place}");
        }
    }
}

#[test]
fn an_error_is_not_held_to_the_schema() {
    let refusal = ToolResult::error("Sold out.").structured(&json!({"waitlist": 3})).unwrap();
    assert_eq!(call(giving(refusal).returns::<Json<Rating>>()), Err("Sold out.".into()));
}

#[test]
fn the_log_names_the_path_and_the_model_reads_no_value() {
    let log = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let writer = {
        let log = log.clone();
        move || Appender(log.clone())
    };
    let subscriber = tracing_subscriber::fmt().with_writer(writer).finish();
    // With a single subscriber, a test on another thread could switch the log line off for all.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let tool = giving(structured(json!([{"stars": "secret"}]))).returns::<Json<Vec<Rating>>>();
    let text = tracing::subscriber::with_default(subscriber, || call(tool)).unwrap_err();
    assert!(!text.contains("secret"), "{text}");
    let log = String::from_utf8(log.lock().unwrap().clone()).unwrap();
    assert!(log.contains("`[0].stars`: expected an integer from 0 to 10"), "{log}");
}

struct Appender(std::sync::Arc<std::sync::Mutex<Vec<u8>>>);

impl std::io::Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
