//! Writes one type as Rust code, and leaves the layout to rustfmt.

use std::collections::BTreeSet;

use anyhow::Result;
use heck::{ToLowerCamelCase, ToUpperCamelCase};

use super::{
    amendments::{self, RESULT_TYPE},
    choice,
    glossary::Glossary,
    history::{History, Span},
    item::{Field, Items, Shape, Struct, Type, Variant},
    names,
};

const SCHEMARS: &str = r#"#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]"#;

/// Renders the types of one file, and collects what that file must import.
pub struct Renderer<'a> {
    history: &'a History,
    glossary: &'a Glossary,
    span: Span,
    items: &'a Items,
    /// Modules and names, apart from other generated types.
    pub imports: BTreeSet<(&'static str, &'static str)>,
}

impl<'a> Renderer<'a> {
    pub fn new(history: &'a History, glossary: &'a Glossary, span: Span) -> Self {
        let items = &history.0[span.last].items;
        Self { history, glossary, span, items, imports: BTreeSet::new() }
    }

    pub fn item(&mut self, name: &str) -> Result<String> {
        let code = match &self.items[name].shape {
            Shape::Alias(ty) => format!("pub type {name} = {};\n", self.ty(ty)),
            Shape::Struct(definition) => self.structure(name, definition)?,
            Shape::Enum { values, open } => self.enumeration(name, values, *open)?,
            Shape::Union(variants) => self.union(name, variants)?,
        };
        Ok(self.item_doc(name)? + &code)
    }

    fn item_doc(&self, name: &str) -> Result<String> {
        let (subject, text) = self.glossary.item(name, self.items)?;
        let first = self.history.name(self.span.first);
        let origin = match self.history.since(self.span.last, name, |_| true) {
            Some(since) if since == first => format!("Since {since}."),
            Some(since) => format!("Since {since}, and in this form since {first}."),
            None => "Part of the Tasks extension.".to_owned(),
        };
        let link = subject.link(first);
        Ok(format!("{}///\n/// {origin}\n/// [Specification]({link})\n", doc(&text)))
    }

    fn import(&mut self, module: &'static str, name: &'static str) -> &'static str {
        self.imports.insert((module, name));
        name
    }

    fn derive(&mut self, standard: &str, deserialize: bool) -> String {
        let mut traits = vec![standard, self.import("serde", "Serialize")];
        traits.extend(deserialize.then(|| self.import("serde", "Deserialize")));
        format!("#[derive({})]\n{SCHEMARS}\n", traits.join(", "))
    }

    fn ty(&mut self, ty: &Type) -> String {
        match ty {
            Type::Any => self.import("serde_json", "Value").to_owned(),
            Type::Boolean => "bool".to_owned(),
            Type::Integer => "i64".to_owned(),
            Type::NullableInteger => "Option<i64>".to_owned(),
            Type::Unsigned => "u64".to_owned(),
            Type::Number => self.import("serde_json", "Number").to_owned(),
            Type::String => "String".to_owned(),
            Type::Version => self.import("crate", "ProtocolVersion").to_owned(),
            Type::Literal(text) => {
                format!("{}::{}", self.import("crate", "literal"), names::literal(text))
            }
            Type::Code(code) => format!("{}<{code}>", self.import("crate::exact", "Code")),
            Type::List(element) => format!("Vec<{}>", self.ty(element)),
            Type::Map(value) => {
                let map = match **value {
                    Type::Any => self.import("serde_json", "Map"),
                    _ => self.import("std::collections", "BTreeMap"),
                };
                format!("{map}<String, {}>", self.ty(value))
            }
            Type::Named(name) => name.clone(),
        }
    }

    fn structure(&mut self, name: &str, definition: &Struct) -> Result<String> {
        let constructor = self.constructor(name, definition);
        let default = if constructor.is_none() { "Default, " } else { "" };
        let mut code = self.derive(&format!("Clone, Debug, {default}PartialEq, Eq"), true);
        if definition
            .fields
            .iter()
            .any(|field| is_camel_case(&field.key) && field.key != names::field(&field.key))
        {
            code += "#[serde(rename_all = \"camelCase\")]\n";
        }
        code += &format!("pub struct {name} {{\n");
        for field in &definition.fields {
            code += &self.field(name, field)?;
        }
        if let Some(union) = &definition.flattened {
            code += &doc(&self.glossary.item(union, self.items)?.1);
            code += &format!("#[serde(flatten)]\npub details: {union},\n");
        }
        if definition.open {
            code += "/// Every other key, kept as it came.\n";
            code += &format!("#[serde(flatten)]\npub extra: {},\n", self.ty(&Type::object()));
        }
        Ok(code + "}\n" + &constructor.unwrap_or_default() + &self.method_impls(name, definition))
    }

    fn field(&mut self, holder: &str, Field { key, ty, required }: &Field) -> Result<String> {
        let mut text = self.glossary.member(holder, key)?.to_owned();
        let has_key = |shape: &Shape| shape.as_struct().is_some_and(|old| old.field(key).is_some());
        // These two were always on the wire, though the older types leave them to `Framed`.
        if !matches!(key.as_str(), "jsonrpc" | "id")
            && let Some(since) = self.history.since(self.span.last, holder, has_key)
            && Some(since) != self.history.since(self.span.last, holder, |_| true)
        {
            text += &format!(" Since {since}.");
        }
        let mut code = doc(&text);
        let mut options = Vec::new();
        if !is_camel_case(key) {
            options.push(format!("rename = {key:?}"));
        }
        let mut rust_type = self.ty(ty);
        if !required {
            if *ty == Type::Any {
                let present = self.import("crate::exact", "present");
                options.push(format!("default, deserialize_with = {present:?}"));
            }
            options.push(r#"skip_serializing_if = "Option::is_none""#.to_owned());
            rust_type = format!("Option<{rust_type}>");
        } else if *ty == Type::NullableInteger {
            // Naming the function stops serde from reading a missing key as `None`.
            options.push(r#"deserialize_with = "Option::deserialize""#.to_owned());
            code += r#"#[cfg_attr(feature = "schemars", schemars(required, extend("type" = ["integer", "null"])))]"#;
            code += "\n";
        }
        if !options.is_empty() {
            code += &format!("#[serde({})]\n", options.join(", "));
        }
        Ok(code + &format!("pub {}: {rust_type},\n", names::field(key)))
    }

    /// `new`, which takes the required fields, unless `Default` will do.
    fn constructor(&mut self, name: &str, definition: &Struct) -> Option<String> {
        let mut parameters = Vec::new();
        let mut values = Vec::new();
        let details = definition.flattened.clone().map(|union| Field {
            key: "details".to_owned(),
            ty: Type::Named(union),
            required: true,
        });
        let result_type = amendments::result_type(name);
        for Field { key, ty, required } in definition.fields.iter().chain(&details) {
            let field = names::field(key);
            let rust_type = self.ty(ty);
            let converts = match ty {
                Type::Named(name) => matches!(self.items[name].shape, Shape::Union(_)),
                _ => matches!(ty, Type::String | Type::Version),
            };
            values.push(match ty {
                _ if !required => format!("{field}: None"),
                Type::Literal(_) => format!("{field}: {rust_type}"),
                Type::Code(_) => format!("{field}: Code"),
                _ if key == RESULT_TYPE => {
                    let variant = result_type.unwrap_or("complete").to_upper_camel_case();
                    format!("{field}: {rust_type}::{variant}")
                }
                _ if converts => {
                    parameters.push(format!("{field}: impl Into<{rust_type}>"));
                    format!("{field}: {field}.into()")
                }
                _ => {
                    parameters.push(format!("{field}: {rust_type}"));
                    field
                }
            });
        }
        values.extend(definition.open.then(|| "extra: Map::new()".to_owned()));
        let body = format!("{{ Self {{ {} }} }}", values.join(", "));
        if parameters.is_empty() {
            return result_type
                .map(|_| format!("\nimpl Default for {name} {{ fn default() -> Self {body} }}\n"));
        }
        Some(format!(
            "\nimpl {name} {{\n/// Takes what is required, and leaves the rest out.\npub fn new({}) -> Self {body} }}\n",
            parameters.join(", "),
        ))
    }

    fn method_impls(&mut self, name: &str, definition: &Struct) -> String {
        let (Some(method), Some(params)) = (definition.method(), definition.field("params")) else {
            return String::new();
        };
        let mut code = format!(
            "\nimpl {} for {name} {{ const METHOD: &str = {method:?}; type Params = {}; }}\n",
            self.import("crate::exact", "Method"),
            self.ty(&params.ty),
        );
        if let Some(result) = &definition.result {
            let request = self.import("crate::exact", "RequestMethod");
            code += &format!("\nimpl {request} for {name} {{ type Result = {result}; }}\n");
        }
        code
    }

    fn enumeration(&mut self, name: &str, values: &[String], open: bool) -> Result<String> {
        let traits = match name {
            _ if open => "Clone, Debug, Default, PartialEq, Eq, Hash",
            "LoggingLevel" => "Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash",
            _ => "Clone, Copy, Debug, PartialEq, Eq, Hash",
        };
        let mut code = self.derive(traits, true);
        code += &format!("#[serde(rename_all = \"camelCase\")]\npub enum {name} {{\n");
        for value in values {
            code += &doc(self.glossary.member(name, value)?);
            if open && *value == values[0] {
                code += "#[default]\n";
            }
            if *value != value.to_lower_camel_case() {
                code += &format!("#[serde(rename = {value:?})]\n");
            }
            code += &format!("{},\n", value.to_upper_camel_case());
        }
        if open {
            code += "/// A value that an extension defines.\n#[serde(untagged)]\nOther(String),\n";
        }
        Ok(code + "}\n")
    }

    fn union(&mut self, name: &str, variants: &[Variant]) -> Result<String> {
        let is_key = variants.iter().all(|one| matches!(one.ty, Type::String | Type::Integer));
        let hash = if is_key { ", Hash" } else { "" };
        let mut code = self.derive(&format!("Clone, Debug, PartialEq, Eq{hash}"), false);
        code += &format!("#[serde(untagged)]\npub enum {name} {{\n");
        for variant in variants {
            code += &doc(&match &variant.ty {
                _ if variant.name == "Other" => {
                    "Any other result, such as an extension's.".to_owned()
                }
                Type::Named(name) => self.glossary.item(name, self.items)?.1,
                Type::List(_) => "Any number of values.".to_owned(),
                _ => format!("A JSON {}.", variant.name.to_lowercase()),
            });
            code += &format!("{},\n", self.variant(variant));
        }
        code += "}\n\n";
        // rustfmt leaves the inside of these macros alone.
        if let Some((key, values)) = choice::tag(variants, self.items) {
            let choose = self.import("crate::exact", "choose_by_tag");
            code += &format!("{choose}! {{\n    {name}::{}, {key:?}:\n", names::field(key));
            for (variant, value) in variants.iter().zip(values) {
                code += &format!("    {value:?} => {},\n", self.variant(variant));
            }
        } else {
            let choose = self.import("crate::exact", "choose_by_signs");
            code += &format!("{choose}! {{\n    {name}:\n");
            for (variant, signs) in choice::signs(name, variants, self.items) {
                code += &format!("    [{}] => {},\n", signs.join(", "), self.variant(variant));
            }
        }
        code += "}\n";
        if variants.iter().any(|variant| variant.ty == Type::String) {
            code += &format!(
                "\nimpl From<&str> for {name} {{ fn from(text: &str) -> Self {{ Self::String(text.to_owned()) }} }}\n"
            );
        }
        Ok(code)
    }

    fn variant(&mut self, variant: &Variant) -> String {
        format!("{}({})", variant.name, self.ty(&variant.ty))
    }
}

/// Whether serde's `camelCase` gives this key from its field's name.
fn is_camel_case(key: &str) -> bool {
    names::field(key).to_lower_camel_case() == key
}

/// A doc comment, wrapped to fit the line when it is indented once.
fn doc(text: &str) -> String {
    textwrap::wrap(text, 92).iter().map(|line| format!("/// {line}\n")).collect()
}
