//! Several tools, prompts, resources and methods as one value.

use std::{fmt, sync::Arc};

use mcp_types::model::ListKind;
use serde_json::Value;

use super::{
    guards::Guards, live_group::LiveItem, method::Method, outcome::Outcome, prompt::Prompt,
    resource::Resource, source::Source, tool::Tool,
};
use crate::{base::caller::Caller, call::Ctx, server::hooks::Next};

/// One thing in a group.
#[expect(clippy::large_enum_variant, reason = "most items are tools, the largest")]
pub(crate) enum Item {
    Tool(Tool),
    Prompt(Prompt),
    Resource(Resource),
    Method(Method),
    SharedMethod(Method),
    Source(Source),
    Live(LiveItem),
    Extension {
        id: String,
        settings: Value,
    },
    /// The id of an extension. See [`Group::backport_for`].
    Backport(String),
    /// What is wrong with the group.
    Invalid(String),
}

impl Item {
    fn guards(&mut self) -> Option<&mut Guards> {
        match self {
            Self::Tool(tool) => Some(&mut tool.definition.guards),
            Self::Prompt(prompt) => Some(&mut prompt.definition.guards),
            Self::Resource(resource) => Some(&mut resource.definition.guards),
            // It belongs to the server, since other groups may have brought it too.
            Self::SharedMethod(_) => None,
            Self::Method(method) => Some(&mut method.definition.guards),
            Self::Source(source) => Some(&mut source.guards),
            Self::Live(live) => Some(&mut live.placement.guards),
            Self::Extension { .. } | Self::Backport(_) | Self::Invalid(_) => None,
        }
    }

    fn add_prefix(&mut self, prefix: &str) {
        if let Some(guards) = self.guards() {
            guards.note_prefix(prefix);
        }
        match self {
            Self::Tool(tool) => tool.definition.labels.name.insert_str(0, prefix),
            Self::Prompt(prompt) => prompt.definition.labels.name.insert_str(0, prefix),
            Self::Resource(resource) => resource.definition.labels.name.insert_str(0, prefix),
            Self::Source(source) => source.prefix.insert_str(0, prefix),
            Self::Live(live) => live.placement.prefix.insert_str(0, prefix),
            // A specification fixes these names.
            Self::Method(_) | Self::SharedMethod(_) | Self::Extension { .. } => {}
            Self::Backport(_) | Self::Invalid(_) => {}
        }
    }

    fn with_tool_meta(self, key: &str, value: &Value) -> Self {
        match self {
            Self::Tool(tool) => Self::Tool(tool.meta(key, value.clone())),
            Self::Source(source) => Self::Source(source.tool_meta(key.to_owned(), value.clone())),
            Self::Live(mut live) => {
                live.placement.tool_meta.push((key.to_owned(), value.clone()));
                Self::Live(live)
            }
            other => other,
        }
    }
}

/// Any number of things to mount, with the scopes, filters and hooks that they share.
/// `tools![..]` makes one.
///
/// Its guards apply to all that it holds, whether that was added before or after them. They see
/// names without any prefix that is added later.
#[derive(Default)]
#[must_use]
pub struct Group {
    items: Vec<Item>,
    guards: Guards,
}

impl Group {
    /// An empty group.
    pub fn new() -> Self {
        Self::default()
    }

    /// A group that cannot be mounted, for a [`Mount`] whose settings are wrong. `problem` becomes
    /// the [`DefinitionError`](crate::DefinitionError).
    pub fn invalid(problem: impl fmt::Display) -> Self {
        Self::of(Item::Invalid(problem.to_string()))
    }

    pub(super) fn of(item: Item) -> Self {
        Self { items: vec![item], guards: Guards::default() }
    }

    /// Adds anything that can be mounted.
    pub fn with(mut self, items: impl Mount) -> Self {
        self.items.extend(items.into_group().into_items());
        self
    }

    /// Has the server that mounts it declare an extension.
    /// See [`Server::extension`](crate::Server::extension).
    pub fn extension(mut self, id: impl Into<String>, settings: Value) -> Self {
        self.items.push(Item::Extension { id: id.into(), settings });
        self
    }

    /// Adds a method that several values may bring to one server, as each brings its extension's
    /// id. The first stays, so all must bring the same.
    ///
    /// It belongs to the server: the scopes, filters and hooks of groups do not apply to it. So it
    /// should hold no data of its own, and tell only what [`Ctx::resources`] shows it.
    pub fn shared_method(mut self, method: Method) -> Self {
        self.items.push(Item::SharedMethod(method));
        self
    }

    /// For an extension that builds on what came with 2025-06-18: the `_meta` of tools and of a
    /// resource's contents, and `structuredContent`. A client of an earlier revision gets these
    /// members too if it declares the extension. Other clients of such a revision never do.
    pub fn backport_for(mut self, extension_id: impl Into<String>) -> Self {
        self.items.push(Item::Backport(extension_id.into()));
        self
    }

    /// Sets a member of the `_meta` of every tool that has been added so far, and of those that its
    /// sources and live groups will give.
    pub fn tool_meta(mut self, key: &str, value: Value) -> Self {
        self.items = self.items.into_iter().map(|item| item.with_tool_meta(key, &value)).collect();
        self
    }

    /// Lets only principals with all of these scopes use what it holds.
    pub fn scopes<S: Into<String>>(mut self, scopes: impl IntoIterator<Item = S>) -> Self {
        self.guards.add_scopes(scopes);
        self
    }

    /// Adds a filter, like [`Server::filter`](crate::Server::filter), for what it holds.
    pub fn filter(
        mut self,
        allows: impl Fn(&Caller, ListKind, &str) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.guards.add_filter(allows);
        self
    }

    /// Adds a hook, like [`Server::around`](crate::Server::around), for what it holds. It runs
    /// inside the hooks of the server and of any outer group.
    pub fn around<F, Fut>(mut self, hook: F) -> Self
    where
        F: Fn(Ctx, Next) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Outcome> + Send + 'static,
    {
        self.guards.add_hook(hook);
        self
    }

    /// Puts everything in it under these guards too.
    pub(crate) fn nested_in(mut self, outer: &Guards) -> Self {
        self.guards.nest_in(outer);
        self
    }

    /// What it holds, each with the group's guards.
    pub(crate) fn into_items(self) -> Vec<Item> {
        let Self { mut items, guards } = self;
        for own in items.iter_mut().filter_map(Item::guards) {
            own.nest_in(&guards);
        }
        items
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Group").field("items", &self.items.len()).finish_non_exhaustive()
    }
}

/// A value whose methods are tools, prompts and resources. `#[service]` implements it.
pub trait Service: Send + Sync + 'static {
    /// Its handlers, which all share this one value.
    fn handlers(this: Arc<Self>) -> Group
    where
        // The body can then assume it, so a type that is not `Sync` is one error, not one a method.
        for<'any> Self: Send + Sync;
}

/// Something that a server can serve.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be mounted",
    label = "not a tool, prompt, resource or service",
    note = "mount functions with `tools![a, b]`, or put `#[service]` on an `impl` block of this type"
)]
pub trait Mount: Sized {
    /// Everything in it.
    fn into_group(self) -> Group;

    /// Puts text in front of the name of every tool, prompt and resource, so that two services can
    /// have the same ones.
    fn prefixed(self, prefix: &str) -> Group {
        let mut group = self.into_group();
        group.guards.note_prefix(prefix);
        for item in &mut group.items {
            item.add_prefix(prefix);
        }
        group
    }
}

#[diagnostic::do_not_recommend]
impl Mount for Group {
    fn into_group(self) -> Group {
        self
    }
}

macro_rules! single {
    ($($ty:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Mount for $ty {
            fn into_group(self) -> Group {
                Group::of(Item::$ty(self))
            }
        }
    )*};
}

single!(Tool, Prompt, Resource, Method, Source);

#[diagnostic::do_not_recommend]
impl<S: Service> Mount for S {
    fn into_group(self) -> Group {
        S::handlers(Arc::new(self))
    }
}

#[diagnostic::do_not_recommend]
impl<S: Service> Mount for Arc<S> {
    fn into_group(self) -> Group {
        S::handlers(self)
    }
}

impl<M: Mount> FromIterator<M> for Group {
    fn from_iter<I: IntoIterator<Item = M>>(items: I) -> Self {
        items.into_iter().fold(Self::new(), Self::with)
    }
}
