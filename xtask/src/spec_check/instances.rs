//! Makes random values that are valid under a schema.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::alternatives::{Definitions, alternatives, properties};

/// Below this depth, whatever is optional is left out.
const MAX_DEPTH: usize = 7;

pub struct Instance {
    pub json: Value,
    /// Each required field in it: the JSON pointer of its object, and its key.
    pub required: Vec<(String, String)>,
}

impl Instance {
    pub fn random(schema: &Value, definitions: &Definitions, seed: u64) -> Self {
        let mut maker = Maker { definitions, rng: Rng::with_seed(seed), required: Vec::new() };
        let json = maker.value(schema, "");
        Self { json, required: maker.required }
    }
}

struct Maker<'a> {
    definitions: &'a Definitions,
    rng: Rng,
    required: Vec<(String, String)>,
}

impl Maker<'_> {
    fn value(&mut self, schema: &Value, pointer: &str) -> Value {
        let mut forms = alternatives(schema, self.definitions);
        let form = forms.swap_remove(self.rng.usize(..forms.len()));
        if let Some(value) = form.get("const") {
            return value.clone();
        }
        let kinds = ["null", "boolean", "integer", "number", "string", "array", "object"];
        let minimum = form["minimum"].as_i64();
        match form["type"].as_str().unwrap_or(kinds[self.rng.usize(..kinds.len())]) {
            "boolean" => json!(self.rng.bool()),
            "integer" => {
                json!(self.rng.i64(
                    minimum.unwrap_or(i64::MIN)..=form["maximum"].as_i64().unwrap_or(i64::MAX)
                ))
            }
            "number" if self.rng.bool() => json!(self.rng.u8(0..=1)),
            "number" => json!(f64::from(self.rng.u8(..)) / 256.0),
            "string" if form.get("format").is_some() => {
                json!(format!("file:///{}", self.rng.u32(..)))
            }
            "string" => json!(self.text()),
            "array" => (0..self.count(pointer))
                .map(|index| self.value(&form["items"], &format!("{pointer}/{index}")))
                .collect(),
            "object" => self.object(&form, pointer),
            _ => Value::Null,
        }
    }

    fn object(&mut self, form: &Value, pointer: &str) -> Value {
        let mut members = Vec::new();
        for (key, schema, required) in properties(form) {
            if required {
                self.required.push((pointer.to_owned(), key.to_owned()));
            }
            if required || self.count(pointer) > 0 {
                members.push((key.to_owned(), schema));
            }
        }
        let others = &form["additionalProperties"];
        let is_open =
            !others.is_null() || form.get("properties").is_none() || pointer.ends_with("/_meta");
        if is_open && others.get("not").is_none() {
            members.extend(
                (0..self.count(pointer)).map(|index| (format!("com.example/{index}"), others)),
            );
        }
        let member = |(key, schema): (String, &Value)| {
            let value = self.value(schema, &format!("{pointer}/{}", key.replace('/', "~1")));
            (key, value)
        };
        Value::Object(members.into_iter().map(member).collect::<Map<_, _>>())
    }

    fn count(&mut self, pointer: &str) -> usize {
        if pointer.matches('/').count() < MAX_DEPTH { self.rng.usize(0..3) } else { 0 }
    }

    fn text(&mut self) -> String {
        let letters = ['a', 'Z', '7', ' ', '"', '\\', '\n', 'é', '🦀'];
        (0..self.rng.usize(0..6)).map(|_| letters[self.rng.usize(..letters.len())]).collect()
    }
}
