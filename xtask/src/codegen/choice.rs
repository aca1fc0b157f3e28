//! Works out how a decoder tells the variants of a union apart without trying each.

use std::cmp::Reverse;

use super::{
    amendments::{self, RESULT_TYPE},
    item::{Field, Items, Shape, Type, Variant},
};

/// The key whose fixed value names the variant, with that value for each variant.
pub fn tag<'a>(variants: &[Variant], items: &'a Items) -> Option<(&'a str, Vec<&'a str>)> {
    fields(&variants.first()?.ty, items).iter().find_map(|Field { key, .. }| {
        let value = |variant: &Variant| {
            let mut fields = fields(&variant.ty, items).iter();
            fields.find(|field| field.key == *key && field.required)?.ty.literal()
        };
        let values: Vec<_> = variants.iter().map(value).collect::<Option<_>>()?;
        let distinct = (0..values.len()).all(|at| !values[..at].contains(&values[at]));
        (distinct && key != "jsonrpc").then_some((key.as_str(), values))
    })
}

/// For a union without a tag: the `Sign`s of each variant as Rust code, most specific first.
pub fn signs<'a>(
    union: &str,
    variants: &'a [Variant],
    items: &Items,
) -> Vec<(&'a Variant, Vec<String>)> {
    if amendments::is_outcome(union) {
        return variants.iter().map(|variant| (variant, outcome_signs(variant, items))).collect();
    }
    let outlines: Vec<_> = variants.iter().map(|variant| Outline::of(&variant.ty, items)).collect();
    let mut rules: Vec<(&Variant, Vec<String>)> = Vec::new();
    for (at, (variant, outline)) in variants.iter().zip(&outlines).enumerate() {
        let rivals: Vec<_> = (outlines.iter().enumerate())
            .filter(|(other, rival)| *other != at && rival.kind == outline.kind)
            .map(|(_, rival)| rival)
            .collect();
        let mut signs = outline.signs(&rivals);
        if rules.iter().any(|(_, earlier)| *earlier == signs) {
            signs.extend(first_unique(&outline.declared, &rivals).map(has));
        }
        rules.push((variant, signs));
    }
    rules.sort_by_key(|(_, signs)| {
        let count = |sign| signs.iter().filter(|text| text.starts_with(sign)).count();
        Reverse((count("Is("), count("Has(")))
    });
    rules
}

fn outcome_signs(variant: &Variant, items: &Items) -> Vec<String> {
    if variant.name == "Other" {
        return vec!["Object".to_owned()];
    }
    let value = variant.ty.name().and_then(amendments::result_type).unwrap_or("complete");
    // An official example leaves out the cache hints that its result requires, so it is `Other`.
    let hint = fields(&variant.ty, items).iter().find(|field| field.key == "ttlMs");
    let hint = hint.map(|field| has(&vec![field.key.clone()]));
    [is(RESULT_TYPE, &[value.to_owned()])].into_iter().chain(hint).collect()
}

type Path = Vec<String>;

/// What can be seen of a variant without decoding it.
#[derive(Default)]
struct Outline {
    kind: &'static str,
    /// A required key, and the values that it can have.
    tag: Option<(String, Vec<String>)>,
    required: Vec<Path>,
    declared: Vec<Path>,
}

impl Outline {
    fn of(ty: &Type, items: &Items) -> Self {
        let mut outline = Self::default();
        outline.kind = match ty {
            Type::Boolean => "Boolean",
            Type::Integer | Type::Number => "Number",
            Type::String => "Text",
            Type::List(element) => {
                // Only a batch of requests has a method in its first element.
                let has_method = |one: &Variant| {
                    fields(&one.ty, items).iter().any(|field| field.key == "method")
                };
                if let Some(Shape::Union(variants)) = shape(element, items)
                    && variants.iter().all(has_method)
                {
                    outline.required.push(vec!["0".to_owned(), "method".to_owned()]);
                }
                "Array"
            }
            _ => match shape(ty, items) {
                Some(Shape::Alias(target)) => return Self::of(target, items),
                _ => "Object",
            },
        };
        for field in fields(ty, items) {
            outline.add(field, &[], true);
            let values = match (&field.ty, shape(&field.ty, items)) {
                (Type::Literal(value), _) => vec![value.clone()],
                (_, Some(Shape::Enum { values, .. })) if field.key == "type" => values.clone(),
                _ => continue,
            };
            if field.required && field.key != "jsonrpc" {
                outline.tag = Some((field.key.clone(), values));
            }
        }
        for field in fields(ty, items) {
            for inner in fields(&field.ty, items) {
                outline.add(inner, std::slice::from_ref(&field.key), field.required);
            }
        }
        if let Some(value) = ty.name().and_then(amendments::result_type) {
            outline.tag = Some((RESULT_TYPE.to_owned(), vec![value.to_owned()]));
        }
        outline
    }

    fn add(&mut self, field: &Field, parent: &[String], parent_is_required: bool) {
        let path = [parent, std::slice::from_ref(&field.key)].concat();
        if field.required && parent_is_required {
            self.required.push(path.clone());
        }
        self.declared.push(path);
    }

    /// As few signs as will do, so that a faulty value still reaches the variant that names its fault.
    fn signs(&self, rivals: &[&Self]) -> Vec<String> {
        let mut signs = Vec::new();
        let mut rivals = rivals.to_vec();
        if let Some((key, values)) = &self.tag {
            signs.push(is(key, values));
            rivals.retain(|rival| rival.tag == self.tag);
        }
        if !rivals.is_empty() {
            let is_telling =
                |path: &&Path| !rivals.iter().all(|rival| rival.required.contains(path));
            match first_unique(&self.required, &rivals) {
                Some(path) => signs.push(has(path)),
                None => signs.extend(self.required.iter().filter(is_telling).map(has)),
            }
        }
        if signs.is_empty() {
            signs.push(self.kind.to_owned());
        }
        signs
    }
}

fn first_unique<'a>(paths: &'a [Path], rivals: &[&Outline]) -> Option<&'a Path> {
    paths.iter().find(|path| !rivals.iter().any(|rival| rival.declared.contains(path)))
}

fn is(key: &str, values: &[String]) -> String {
    format!("Is({key:?}, &{values:?})")
}

fn has(path: &Path) -> String {
    format!("Has(&{path:?})")
}

fn shape<'a>(ty: &Type, items: &'a Items) -> Option<&'a Shape> {
    match ty {
        Type::Named(name) => Some(&items[name].shape),
        _ => None,
    }
}

fn fields<'a>(ty: &Type, items: &'a Items) -> &'a [Field] {
    shape(ty, items).and_then(Shape::as_struct).map_or(&[], |definition| &definition.fields)
}
