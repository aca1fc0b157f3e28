//! Everything that is served at one moment. A request sees one of these throughout.

use std::sync::Arc;

use mcp_types::model::{Extension, ListKind, ServerCapabilities, TASKS_EXTENSION};
use serde_json::Value;

use crate::{
    base::{error::DefinitionError, uri},
    define::{
        group::Item, handler::Handler, live_group::MountedLiveGroup, method::MountedMethod,
        prompt::MountedPrompt, resource::MountedResource, source::MountedSource, tool::MountedTool,
    },
};

/// Entries by name, in the order in which they were mounted.
pub(crate) type Shelf<T> = indexmap::IndexMap<Arc<str>, Arc<T>, foldhash::fast::RandomState>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ShelfKind {
    Tools,
    Prompts,
    Resources,
    Templates,
    Methods,
    Sources,
    LiveGroups,
    Extensions,
    Backports,
}

impl ShelfKind {
    /// The lists that change with this shelf.
    pub fn lists(self) -> &'static [ListKind] {
        match self {
            Self::Tools => &[ListKind::Tools],
            Self::Prompts => &[ListKind::Prompts],
            Self::Resources | Self::Templates => &[ListKind::Resources],
            Self::Sources => &super::live::LISTS,
            Self::Methods | Self::LiveGroups | Self::Extensions | Self::Backports => &[],
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Tools => "tool",
            Self::Prompts => "prompt",
            Self::Resources | Self::Templates => "resource",
            Self::Methods => "method",
            Self::Sources => "source",
            Self::LiveGroups => "live group",
            Self::Extensions | Self::Backports => "extension",
        }
    }
}

/// Where an entry stands. A fixed resource stands under the normal form of its URI.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct EntryKey {
    pub shelf: ShelfKind,
    pub name: Arc<str>,
}

impl EntryKey {
    /// The key of what an author calls by this name.
    pub fn named(kind: ListKind, name: &str) -> Self {
        let (shelf, name) = match kind {
            ListKind::Tools => (ShelfKind::Tools, name.into()),
            ListKind::Prompts => (ShelfKind::Prompts, name.into()),
            ListKind::Methods => (ShelfKind::Methods, name.into()),
            _ if name.contains('{') => (ShelfKind::Templates, name.into()),
            _ => (ShelfKind::Resources, uri::key(name).into()),
        };
        Self { shelf, name }
    }
}

/// One thing that is ready to be served.
#[derive(Clone)]
pub(super) enum Entry {
    Tool(Arc<MountedTool>),
    Prompt(Arc<MountedPrompt>),
    Resource(Arc<MountedResource>),
    Method(Arc<MountedMethod>),
    Source(Arc<MountedSource>),
    LiveGroup(Arc<MountedLiveGroup>),
    Extension(Arc<Extension>),
    /// The id of an extension.
    Backport(Arc<String>),
}

impl Entry {
    pub fn compile(item: Item) -> Result<Self, DefinitionError> {
        Ok(match item {
            Item::Tool(tool) => Self::Tool(tool.compile()?.into()),
            Item::Prompt(prompt) => Self::Prompt(prompt.compile()?.into()),
            Item::Resource(resource) => Self::Resource(resource.compile()?.into()),
            Item::Method(method) => Self::Method(method.compile()?.into()),
            Item::SharedMethod(method) => {
                Self::Method(MountedMethod { is_shared: true, ..method.compile()? }.into())
            }
            Item::Source(source) => Self::Source(source.compile()?.into()),
            Item::Extension { id, settings } => Self::Extension(extension(id, settings)?.into()),
            Item::Backport(id) => Self::Backport(id.into()),
            Item::Live(_) => return Err(DefinitionError("a live group must be mounted".into())),
            Item::Invalid(problem) => return Err(DefinitionError(problem)),
        })
    }

    pub fn key(&self) -> EntryKey {
        match self {
            Self::Tool(tool) => EntryKey::named(ListKind::Tools, &tool.labels.name),
            Self::Prompt(prompt) => EntryKey::named(ListKind::Prompts, &prompt.name),
            Self::Resource(resource) => EntryKey::named(ListKind::Resources, &resource.info.uri),
            Self::Method(method) => EntryKey::named(ListKind::Methods, &method.name),
            Self::Source(source) => {
                EntryKey { shelf: ShelfKind::Sources, name: source.name[..].into() }
            }
            Self::Extension(one) => {
                EntryKey { shelf: ShelfKind::Extensions, name: one.id[..].into() }
            }
            Self::LiveGroup(group) => {
                EntryKey { shelf: ShelfKind::LiveGroups, name: group.name[..].into() }
            }
            Self::Backport(id) => EntryKey { shelf: ShelfKind::Backports, name: id[..].into() },
        }
    }

    /// Whether the two are one thing that several values may bring with them.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Extension(own), Self::Extension(other)) => own == other,
            (Self::Method(own), Self::Method(other)) => own.is_shared && other.is_shared,
            (Self::Backport(_), Self::Backport(_)) => true,
            _ => false,
        }
    }

    /// What it adds to the counts from which capabilities follow.
    fn counts(&self) -> Counts {
        let of_handler = |handler: &Handler| Counts {
            use_ctx: usize::from(
                handler.uses_ctx
                    || !handler.completers.is_empty()
                    || !handler.policy.guards.hooks.is_empty(),
            ),
            are_filtered: usize::from(handler.policy.guards.has_filters()),
            ..Counts::default()
        };
        let completable = |handler: &Handler| Counts {
            complete: usize::from(handler.completes()),
            ..of_handler(handler)
        };
        match self {
            Self::Tool(tool) => Counts {
                run_as_tasks: usize::from(tool.task.is_some()),
                ..of_handler(&tool.handler)
            },
            Self::Prompt(prompt) => completable(&prompt.handler),
            Self::Resource(resource) => {
                let mut counts = completable(&resource.handler);
                counts.use_ctx += usize::from(resource.lister.is_some());
                counts
            }
            Self::Method(method) => Counts { are_filtered: 0, ..of_handler(&method.handler) },
            Self::Source(_) | Self::LiveGroup(_) | Self::Extension(_) | Self::Backport(_) => {
                Counts::default()
            }
        }
    }
}

fn extension(id: String, settings: Value) -> Result<Extension, DefinitionError> {
    let is_named =
        id.split_once('/').is_some_and(|(prefix, name)| !prefix.is_empty() && !name.is_empty());
    let problem = if !is_named || !id.bytes().all(|byte| byte.is_ascii_graphic()) {
        "an id is a prefix and a name, such as `com.example/audit`"
    } else if id == TASKS_EXTENSION {
        "the server declares this one itself, once a tool runs as a task"
    } else if !settings.is_object() {
        "its settings must be an object, if only `{}`"
    } else {
        return Ok(Extension::new(id, settings));
    };
    Err(DefinitionError(format!("extension `{id}`: {problem}")))
}

/// How many entries do each of these. With counts, a change need not look at all that is mounted.
#[derive(Clone, Copy, Default)]
struct Counts {
    complete: usize,
    use_ctx: usize,
    run_as_tasks: usize,
    are_filtered: usize,
}

impl Counts {
    fn combine(self, other: Self, operation: fn(usize, usize) -> usize) -> Self {
        Self {
            complete: operation(self.complete, other.complete),
            use_ctx: operation(self.use_ctx, other.use_ctx),
            run_as_tasks: operation(self.run_as_tasks, other.run_as_tasks),
            are_filtered: operation(self.are_filtered, other.are_filtered),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub tools: Shelf<MountedTool>,
    pub prompts: Shelf<MountedPrompt>,
    pub resources: Shelf<MountedResource>,
    pub templates: Shelf<MountedResource>,
    pub methods: Shelf<MountedMethod>,
    pub sources: Shelf<MountedSource>,
    pub live_groups: Shelf<MountedLiveGroup>,
    pub extensions: Shelf<Extension>,
    pub backports: Shelf<String>,
    counts: Counts,
}

impl Contents {
    pub(super) fn get(&self, EntryKey { shelf, name }: &EntryKey) -> Option<Entry> {
        match shelf {
            ShelfKind::Tools => self.tools.get(name).cloned().map(Entry::Tool),
            ShelfKind::Prompts => self.prompts.get(name).cloned().map(Entry::Prompt),
            ShelfKind::Resources => self.resources.get(name).cloned().map(Entry::Resource),
            ShelfKind::Templates => self.templates.get(name).cloned().map(Entry::Resource),
            ShelfKind::Methods => self.methods.get(name).cloned().map(Entry::Method),
            ShelfKind::Sources => self.sources.get(name).cloned().map(Entry::Source),
            ShelfKind::Extensions => self.extensions.get(name).cloned().map(Entry::Extension),
            ShelfKind::LiveGroups => self.live_groups.get(name).cloned().map(Entry::LiveGroup),
            ShelfKind::Backports => self.backports.get(name).cloned().map(Entry::Backport),
        }
    }

    /// Adds an entry at the end, or in the place of the one with its key.
    pub(super) fn insert(&mut self, key: &EntryKey, entry: Entry) {
        self.uncount(key);
        self.counts = self.counts.combine(entry.counts(), usize::saturating_add);
        let name = Arc::clone(&key.name);
        match entry {
            Entry::Tool(tool) => drop(self.tools.insert(name, tool)),
            Entry::Prompt(prompt) => drop(self.prompts.insert(name, prompt)),
            Entry::Resource(template) if key.shelf == ShelfKind::Templates => {
                self.templates.insert(name, template);
            }
            Entry::Resource(resource) => drop(self.resources.insert(name, resource)),
            Entry::Method(method) => drop(self.methods.insert(name, method)),
            Entry::Source(source) => drop(self.sources.insert(name, source)),
            Entry::Extension(extension) => drop(self.extensions.insert(name, extension)),
            Entry::LiveGroup(group) => drop(self.live_groups.insert(name, group)),
            Entry::Backport(id) => drop(self.backports.insert(name, id)),
        }
    }

    /// Removes an entry, and says whether it was there.
    pub(super) fn remove(&mut self, key: &EntryKey) -> bool {
        self.uncount(key);
        let name = &key.name;
        match key.shelf {
            ShelfKind::Tools => self.tools.shift_remove(name).is_some(),
            ShelfKind::Prompts => self.prompts.shift_remove(name).is_some(),
            ShelfKind::Resources => self.resources.shift_remove(name).is_some(),
            ShelfKind::Templates => self.templates.shift_remove(name).is_some(),
            ShelfKind::Methods => self.methods.shift_remove(name).is_some(),
            ShelfKind::Sources => self.sources.shift_remove(name).is_some(),
            ShelfKind::Extensions => self.extensions.shift_remove(name).is_some(),
            ShelfKind::LiveGroups => self.live_groups.shift_remove(name).is_some(),
            ShelfKind::Backports => self.backports.shift_remove(name).is_some(),
        }
    }

    fn uncount(&mut self, key: &EntryKey) {
        if let Some(old) = self.get(key) {
            self.counts = self.counts.combine(old.counts(), usize::saturating_sub);
        }
    }

    /// Whether a list can differ from caller to caller, apart from the server's own filters.
    pub fn lists_vary(&self) -> bool {
        self.counts.are_filtered > 0 || !self.sources.is_empty()
    }

    /// What follows from these entries. `may_change` says that any entry may yet be added.
    pub(super) fn capabilities(&self, may_change: bool) -> ServerCapabilities {
        // A session cannot learn of a capability later, so what may appear is advertised now.
        let is_open = may_change || !self.sources.is_empty();
        let mut offered = ServerCapabilities::default();
        offered.tools = is_open || !self.tools.is_empty();
        offered.prompts = is_open || !self.prompts.is_empty();
        offered.resources = is_open || !self.resources.is_empty() || !self.templates.is_empty();
        offered.completions = is_open || self.counts.complete > 0;
        offered.logging = is_open || self.counts.use_ctx > 0;
        offered.tasks = self.counts.run_as_tasks > 0;
        offered.changes = may_change;
        offered
    }
}
