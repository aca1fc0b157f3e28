//! Finds the run of revisions over which each type stays the same.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::{
    item::{Items, Shape},
    lower::lower,
    names,
    spec::{Schema, Spec},
};

/// A revision or an extension: what one public module shows.
pub struct Edition {
    pub schema: Schema,
    /// For an extension, this includes the types of its base.
    pub items: Items,
    /// For an extension, the index of the revision that it builds on.
    pub base: Option<usize>,
    /// The types that are the same in the previous revision, down to all that they mention.
    unchanged: BTreeSet<String>,
}

/// Consecutive editions, by index. Their common types are written once, in one folder.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub first: usize,
    pub last: usize,
}

/// Every revision, oldest first, and then the extension.
pub struct History(pub Vec<Edition>);

impl History {
    pub fn new(revisions: Vec<Schema>, tasks: Schema) -> Result<Self> {
        let mut editions: Vec<Edition> = Vec::new();
        for schema in revisions {
            let items =
                lower(&schema.definitions).with_context(|| format!("in {}", schema.name))?;
            let unchanged = editions.last().map(|previous| unchanged(&previous.items, &items));
            editions.push(Edition {
                schema,
                items,
                base: None,
                unchanged: unchanged.unwrap_or_default(),
            });
        }
        let base = (editions.iter().position(|edition| edition.schema.name == Spec::TASKS_BASE))
            .with_context(|| format!("the Tasks extension needs revision {}", Spec::TASKS_BASE))?;
        let mut definitions = tasks.definitions.clone();
        definitions.extend(editions[base].schema.definitions.clone());
        let items = lower(&definitions).context("in the Tasks extension")?;
        editions.push(Edition {
            schema: tasks,
            items,
            base: Some(base),
            unchanged: BTreeSet::new(),
        });
        Ok(Self(editions))
    }

    /// The editions that share the type which edition `at` calls `name`.
    pub fn span(&self, at: usize, name: &str) -> Span {
        if let Some(base) = self.0[at].base.filter(|&base| self.0[base].items.contains_key(name)) {
            return self.span(base, name);
        }
        let continues =
            |at: usize| self.0.get(at).is_some_and(|next| next.unchanged.contains(name));
        let mut span = Span { first: at, last: at };
        while continues(span.first) {
            span.first -= 1;
        }
        while continues(span.last + 1) {
            span.last += 1;
        }
        span
    }

    /// The date of a revision, or the name of an extension.
    pub fn name(&self, at: usize) -> &str {
        &self.0[at].schema.name
    }

    /// The first revision whose type `name` passes `test`. An extension has no such past.
    pub fn since(&self, at: usize, name: &str, test: impl Fn(&Shape) -> bool) -> Option<&str> {
        let passes =
            |edition: &&Edition| edition.items.get(name).is_some_and(|item| test(&item.shape));
        let first = self.0.iter().find(passes).filter(|_| self.0[at].base.is_none())?;
        Some(&first.schema.name)
    }

    /// Whether a span reaches the newest revision. Its files do not name their end, so that a new
    /// revision rewrites only those whose types it changes.
    pub fn is_current(&self, span: Span) -> bool {
        self.0.iter().rposition(|edition| edition.base.is_none()) == Some(span.last)
    }

    /// The private module that holds the types of a span.
    pub fn folder(&self, span: Span) -> String {
        let [first, last] = [span.first, span.last].map(|at| self.name(at).replace('-', "_"));
        if self.is_current(span) {
            format!("since_{first}")
        } else if first == last {
            format!("only_{first}")
        } else {
            format!("from_{first}_to_{last}")
        }
    }

    /// The condition under which the types of a span are compiled.
    pub fn cfg(&self, span: Span) -> String {
        let features: Vec<_> = (span.first..=span.last)
            .map(|at| format!("feature = {:?}", names::module(self.name(at))))
            .collect();
        match &features[..] {
            [only] => format!("#[cfg({only})]"),
            _ => format!("#[cfg(any({}))]", features.join(", ")),
        }
    }
}

fn unchanged(before: &Items, now: &Items) -> BTreeSet<String> {
    fn is_same(name: &str, before: &Items, now: &Items) -> bool {
        let shape = &now[name].shape;
        before.get(name).is_some_and(|item| item.shape == *shape)
            && shape.dependencies().iter().all(|name| is_same(name, before, now))
    }
    now.keys().filter(|name| is_same(name, before, now)).cloned().collect()
}
