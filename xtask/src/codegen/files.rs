//! Lays the generated code out in files.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{
    glossary::Glossary,
    history::{History, Span},
    names,
    render::Renderer,
};

/// The folder that holds nothing but generated files.
pub const GENERATED: &str = "mcp-types/src/generated";
const REGISTRY: &str = "xtask/src/spec_check/registry.rs";

/// Names to import, by module.
type Uses<'a> = BTreeMap<String, BTreeSet<&'a str>>;

/// The unformatted code of each file, by its path in the workspace.
pub fn files(history: &History) -> Result<BTreeMap<String, String>> {
    let layout = Layout { history, glossary: Glossary::load()? };
    let mut folders: BTreeMap<Span, BTreeMap<&str, BTreeSet<&str>>> = BTreeMap::new();
    let mut files = BTreeMap::new();
    let mut add = |path: &str, code| files.insert(format!("{GENERATED}/{path}.rs"), code);

    for (at, edition) in history.0.iter().enumerate() {
        let mut exports = Uses::new();
        for name in edition.items.keys() {
            let span = history.span(at, name);
            if span.last >= at {
                let subject = layout.subject(span, name)?;
                folders.entry(span).or_default().entry(subject).or_default().insert(name);
                exports.entry(layout.path(at, name)?).or_default().insert(name);
            }
        }
        add(&names::module(history.name(at)), layout.public_module(at, &exports));
    }
    for (&span, subjects) in &folders {
        let folder = history.folder(span);
        let mut index =
            format!("//! The types that are particular to {}.\n\n", layout.describe(span));
        for (subject, names) in subjects {
            index += &format!("pub mod {subject};\n");
            add(&format!("{folder}/{subject}"), layout.subject_file(span, subject, names)?);
        }
        add(&format!("{folder}/mod"), index);
    }
    add("mod", layout.root(folders.keys())?);
    add("literal", literals(history));
    files.insert(REGISTRY.to_owned(), registry(history));
    Ok(files)
}

struct Layout<'a> {
    history: &'a History,
    glossary: Glossary,
}

impl Layout<'_> {
    fn subject(&self, span: Span, name: &str) -> Result<&'static str> {
        Ok(self.glossary.item(name, &self.history.0[span.last].items)?.0.name)
    }

    /// The module that defines what edition `at` calls `name`.
    fn path(&self, at: usize, name: &str) -> Result<String> {
        let span = self.history.span(at, name);
        Ok(format!(
            "crate::generated::{}::{}",
            self.history.folder(span),
            self.subject(span, name)?
        ))
    }

    fn describe(&self, span: Span) -> String {
        let [first, last] = [span.first, span.last].map(|at| self.history.name(at));
        match self.history.0[span.first].base {
            Some(base) => format!("the Tasks extension of {}", self.history.name(base)),
            None if self.history.is_current(span) => format!("the revisions since {first}"),
            None if first == last => format!("revision {first}"),
            None => format!("revisions {first} to {last}"),
        }
    }

    fn root<'a>(&self, spans: impl Iterator<Item = &'a Span>) -> Result<String> {
        let mut code = "//! The exact types. Each is defined once, in the folder of the revisions that share it.\n\n\
            #![allow(clippy::large_enum_variant, reason = \"a box would get in the way of patterns\")]\n\n\
            pub mod literal;\n"
            .to_owned();
        for at in 0..self.history.0.len() {
            let cfg = self.history.cfg(Span { first: at, last: at });
            code += &format!("{cfg}\npub mod {};\n", names::module(self.history.name(at)));
        }
        code += "\n";
        for &span in spans {
            code += &format!(
                "{}\npub(crate) mod {};\n",
                self.history.cfg(span),
                self.history.folder(span)
            );
        }
        // `Framed` needs this one type whichever revisions are compiled.
        Ok(code + &format!("\npub(crate) use {}::RequestId;\n", self.path(0, "RequestId")?))
    }

    fn public_module(&self, at: usize, exports: &Uses) -> String {
        let title = match self.history.0[at].base {
            Some(_) => self.describe(Span { first: at, last: at }),
            None => format!("revision {}", self.history.name(at)),
        };
        format!("//! The exact messages of {title}.\n\n{}", uses("pub use", exports))
    }

    fn subject_file(&self, span: Span, subject: &str, names: &BTreeSet<&str>) -> Result<String> {
        let mut renderer = Renderer::new(self.history, &self.glossary, span);
        let mut body = String::new();
        let [mut standard, mut foreign, mut own] = [const { Uses::new() }; 3];
        for &name in names {
            body += &format!("\n{}", renderer.item(name)?);
            for other in self.history.0[span.last].items[name].shape.dependencies() {
                if !names.contains(other) {
                    own.entry(self.path(span.last, other)?).or_default().insert(other);
                }
            }
        }
        for (module, name) in renderer.imports {
            let group = match module.split("::").next() {
                Some("std") => &mut standard,
                Some("crate") => &mut own,
                _ => &mut foreign,
            };
            group.entry(module.to_owned()).or_default().insert(name);
        }
        let imports = [standard, foreign, own].map(|group| uses("use", &group)).join("\n");
        let subject = subject.replace('_', " ");
        Ok(format!("//! Types of {}: {subject}.\n\n{imports}{body}", self.describe(span)))
    }
}

fn uses(keyword: &str, uses: &Uses) -> String {
    let line = |(module, names): (&String, &BTreeSet<&str>)| {
        format!("{keyword} {module}::{{{}}};\n", Vec::from_iter(names.iter().copied()).join(", "))
    };
    uses.iter().map(line).collect()
}

fn literals(history: &History) -> String {
    let texts: BTreeSet<_> = (history.0.iter())
        .flat_map(|edition| edition.items.values())
        .filter_map(|item| item.shape.as_struct())
        .flat_map(|definition| &definition.fields)
        .filter_map(|field| field.ty.literal())
        .collect();
    let lines: String =
        texts.iter().map(|text| format!("    {} = {text:?},\n", names::literal(text))).collect();
    format!(
        "//! Types for fields that have one possible value, such as `method` and `type`.\n//!\n\
         //! They take no space, constructors fill them in, and decoding refuses any other value.\n\n\
         crate::exact::literals! {{\n{lines}}}\n"
    )
}

/// The table through which `spec-check` reaches the type of each definition.
fn registry(history: &History) -> String {
    let mut code = "//! The Rust type of each definition.\n\nuse crate::exact_type::registry;\n\nregistry! {\n".to_owned();
    for edition in &history.0 {
        let base = edition.base.map(|base| &history.0[base].schema.definitions);
        let entries: Vec<_> = (edition.schema.definitions.keys())
            .filter(|name| !base.is_some_and(|base| base.contains_key(*name)))
            .map(|name| match names::definition(name) {
                rust if rust == *name => format!("{name},"),
                rust => format!("{rust}({name}),"),
            })
            .collect();
        let name = &edition.schema.name;
        let list = textwrap::indent(&textwrap::fill(&entries.join(" "), 92), "        ");
        code += &format!("    {name:?} => {} {{\n{list}\n    }}\n", names::module(name));
    }
    code + "}\n"
}
