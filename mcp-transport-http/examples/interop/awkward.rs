//! Types whose schemas, as schemars derives them, some client refuses.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, NaiveDate, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use uuid::Uuid;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Awkward {
    pair: (String, u8),
    triple: [f32; 3],
    set: BTreeSet<char>,
    by_name: BTreeMap<String, u64>,
    by_number: BTreeMap<u16, bool>,
    open: serde_json::Map<String, Value>,
    anything: Value,
    holes: Vec<Option<i32>>,
    maybe: Option<Mode>,
    tree: Tree,
    #[serde(flatten)]
    window: Window,
    #[serde(alias = "colour")]
    color: String,
    mode: Mode,
    external: Vec<Step>,
    internal: Shape,
    adjacent: Vec<Signal>,
    untagged: Vec<Key>,
    id: Uuid,
    moment: DateTime<Utc>,
    day: NaiveDate,
    link: Url,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Tree {
    children: Vec<Tree>,
    next: Option<Box<Tree>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Window {
    offset: usize,
    limit: Option<u32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Mode {
    /// Quick.
    Fast,
    /// Careful.
    Slow,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Step {
    Stop,
    Wait(u32),
    Move(i8, i8),
    Say { text: String },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Shape {
    Point,
    Circle { radius: f64 },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "signal", content = "data")]
enum Signal {
    Ping,
    Text(String),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Key {
    Number(i64),
    Name(String),
}
