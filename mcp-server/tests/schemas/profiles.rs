//! The schemas that each profile advertises.

use mcp_server::{Arg, ArgList, Profile, Tool};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{probe::*, types::*};

fn portable(args: impl ArgList<Values: Serialize + Send>) -> Value {
    echo(args).into_info(Profile::Portable).unwrap().input_schema
}

fn each(schema: &Value, visit: &impl Fn(&Value)) {
    visit(schema);
    let named = ["properties", "$defs"].into_iter().filter_map(|key| schema[key].as_object());
    let listed = schema["anyOf"].as_array().into_iter().flatten();
    let single = [&schema["items"], &schema["additionalProperties"]];
    let single = single.into_iter().filter(|one| !one.is_null() && **one != false);
    named.flat_map(|all| all.values()).chain(listed).chain(single).for_each(|one| each(one, visit));
}

/// Holds a tool's input to what each known client demands.
pub fn assert_dialects(tool: impl Fn(Profile) -> Tool) {
    const KEYWORDS: &str = "type description default enum anyOf $ref $defs format minimum maximum \
        minLength maxLength pattern items minItems maxItems properties required additionalProperties";
    for profile in [Profile::Portable, Profile::OpenAiStrict] {
        let root = tool(profile).into_info(profile).unwrap().input_schema;
        referee(&root);
        assert!(
            root["type"] == "object" && root["properties"].is_object() && root["anyOf"].is_null(),
            "{root}"
        );
        each(&root, &|schema| {
            let mut keywords = schema.as_object().expect("no schema is a boolean").keys();
            assert!(keywords.all(|key| KEYWORDS.split(' ').any(|known| known == key)), "{schema}");
            assert!(
                schema["type"].is_string()
                    || schema["anyOf"].is_array()
                    || schema["$ref"].is_string(),
                "{root}"
            );
            assert!(schema["type"] != "array" || schema["items"].is_object(), "{schema}");
            assert!(schema.get("format").is_none_or(|format| format == "date-time"), "{schema}");
            assert_ne!(schema.get("default"), Some(&Value::Null));
            if profile == Profile::Portable {
                assert_ne!(schema["additionalProperties"], false);
            } else if let Some(properties) = schema["properties"].as_object() {
                assert_eq!(schema["required"].as_array().unwrap().len(), properties.len());
                assert!(schema.get("additionalProperties").is_some(), "{schema}");
            }
        });
    }
}

#[test]
fn no_parameters() {
    assert_eq!(portable(()), json!({"type": "object", "properties": {}}));
}

#[test]
fn an_option_is_merely_not_required() {
    let tags = json!({"type": "array", "items": {"type": "string"}});
    let schema = portable(Arg::<Option<Vec<String>>>::new("tags"));
    assert_eq!(schema, json!({"type": "object", "properties": {"tags": tags}}));
}

#[test]
fn bounds_and_defaults_are_stated_in_words_too() {
    let schema = portable((
        Arg::<u8>::new("n"),
        Arg::<u32>::new("limit").description("How many").default(10).max(100),
    ));
    assert_eq!(schema["properties"]["n"], json!({"type": "integer", "minimum": 0, "maximum": 255}));
    let description = "How many. At most 100. Default: 10.";
    let limit = json!({"type": "integer", "minimum": 0, "maximum": 100, "default": 10, "description": description});
    assert_eq!((&schema["properties"]["limit"], &schema["required"]), (&limit, &json!(["n"])));
}

#[test]
fn an_f32_default_keeps_its_digits() {
    fn tenth() -> f32 {
        0.1
    }
    wire! { struct Tuning { #[serde(default = "tenth")] rate: f32 } }
    let rate = json!({"type": "number", "default": 0.1, "description": "Default: 0.1."});
    assert_eq!(portable(Arg::<Tuning>::flattened())["properties"]["rate"], rate);
}

#[test]
fn structs_are_inlined_and_only_cycles_are_defined() {
    let filter = json!({
        "type": "object",
        "properties": {"tag": {"type": "string"}, "limit": {"type": "integer", "minimum": 0}},
        "required": ["tag"],
    });
    let schema = portable(Arg::<Filter>::new("filter"));
    assert_eq!(
        schema,
        json!({"type": "object", "properties": {"filter": filter}, "required": ["filter"]})
    );
    let schema = portable((Arg::<Filter>::new("filter"), Arg::<Tree>::new("tree")));
    assert_eq!(Vec::from_iter(schema["$defs"].as_object().unwrap().keys()), ["Tree"]);
}

#[test]
fn variants_with_docs_make_one_enum() {
    let schema =
        portable(Arg::<Option<Mode>>::new("mode").description("Speed.").default(Some(Mode::Fast)));
    let description = "Speed.\n- Fast: quick\n- Slow: careful\nDefault: \"Fast\".";
    let mode = json!({"type": "string", "enum": ["Fast", "Slow"], "default": "Fast", "description": description});
    assert_eq!(schema["properties"]["mode"], mode);
}

#[test]
fn a_tagged_enum_is_a_union_or_at_the_root_one_object() {
    let delete = &portable(Arg::<Internal>::new("v"))["properties"]["v"]["anyOf"][1];
    assert_eq!(delete["properties"]["op"], json!({"type": "string", "enum": ["delete"]}));
    let root = portable(Arg::<Internal>::flattened());
    let description =
        "- create: Make one. Needs `name`.\n- delete: Needs `id`.\n- find: Needs `tag`.";
    let op = json!({"type": "string", "enum": ["create", "delete", "find", "flush"], "description": description});
    assert_eq!((&root["properties"]["op"], &root["required"]), (&op, &json!(["op"])));
}

#[test]
fn any_value_is_spelt_out() {
    assert_dialects(|_| echo(Arg::<Value>::new("data")));
    let schema = referee(&portable(Arg::<Value>::new("data")));
    assert!(schema.is_valid(&json!({"data": [[1, null, {"a": [[[]]]}], "b", true]})));
    assert!(referee(&Profile::Portable.output_schema::<Value>()).is_valid(&json!([[[[[1]]]]])));
}

#[test]
fn a_tuple_states_its_order() {
    let pair = Profile::Portable.input_schema::<(bool, String)>();
    assert_eq!(pair["description"], "In order: boolean, string. Items: exactly 2.");
    assert_eq!(pair["items"], json!({"anyOf": [{"type": "boolean"}, {"type": "string"}]}));
}

#[test]
fn bad_and_repeated_names_fail_at_mount() {
    let named = |name: &str| Tool::with_args(name, (), |(), _| async {});
    let registry = serving(named("read")).registry();
    assert!(registry.add(named("fs.read")).unwrap_err().to_string().contains("1 to 64 letters"));
    assert!(registry.add(named("read")).unwrap_err().to_string().contains("two tools are named"));
}

#[test]
fn output_says_where_null_may_come() {
    let limit = json!({"anyOf": [{"type": "integer", "minimum": 0}, {"type": "null"}]});
    assert_eq!(Profile::Portable.output_schema::<Filter>()["properties"]["limit"], limit);
    assert_eq!(Profile::Portable.output_schema::<Skipping>()["required"], json!(["limit"]));
}

#[test]
fn exact_is_what_schemars_derives() {
    let mut derived = schemars::schema_for!(Collections).to_value();
    derived.as_object_mut().unwrap().retain(|key, _| key != "$schema" && key != "title");
    assert_eq!(Profile::Exact.input_schema::<Collections>(), derived);
}

#[test]
fn exact_lets_a_flattened_enum_have_neighbours() {
    let tool = echo((Arg::<u8>::new("n"), Arg::<Entry>::flattened()));
    let schema = tool.into_info(Profile::Exact).unwrap().input_schema;
    assert!(referee(&schema).is_valid(&json!({"n": 1, "File": "a"})));
}

#[test]
fn strict_requires_everything_and_closes_every_object() {
    let limit = json!({"anyOf": [{"type": "integer", "minimum": 0}, {"type": "null"}]});
    let filter = json!({
        "type": "object",
        "properties": {"tag": {"type": "string"}, "limit": limit},
        "required": ["limit", "tag"],
        "additionalProperties": false,
    });
    assert_eq!(Profile::OpenAiStrict.input_schema::<Filter>(), filter);
    let tree =
        echo(Arg::<Tree>::new("v").description("Root.")).into_info(Profile::OpenAiStrict).unwrap();
    let reference = json!({"description": "Root.", "anyOf": [{"$ref": "#/$defs/Tree"}]});
    assert_eq!(tree.input_schema["properties"]["v"], reference);
}
