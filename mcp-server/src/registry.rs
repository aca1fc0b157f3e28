//! What a server serves, and changing it while it serves.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
};

use arc_swap::ArcSwap;
use mcp_types::{
    json::Node,
    model::{ListKind, ServerCapabilities},
};

use crate::{
    base::{error::DefinitionError, lock},
    cluster::note::{Change, LISTS},
    define::{
        group::{Group, Mount},
        prompt::MountedPrompt,
        resource::MountedResource,
        tool::MountedTool,
    },
    live::Live,
};

/// Entries by name, in the order in which they were mounted.
pub(crate) type Shelf<T> = indexmap::IndexMap<Arc<str>, Arc<T>, foldhash::fast::RandomState>;

/// Everything that is served at one moment. A request sees one of these throughout.
#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub tools: Shelf<MountedTool>,
    pub prompts: Shelf<MountedPrompt>,
    pub resources: Shelf<MountedResource>,
    pub templates: Shelf<MountedResource>,
    pub has_mirrored_headers: bool,
    capabilities: ServerCapabilities,
}

impl Contents {
    /// The resource with this URI, or else the first template that it fits, with its variables.
    pub fn resource_at<'a>(&'a self, uri: &'a str) -> Option<(&'a Arc<MountedResource>, Node<'a>)> {
        let captured = |resource: &'a Arc<MountedResource>| {
            Some((resource, resource.template.as_ref()?.capture(uri)?))
        };
        let fixed = self.resources.get(uri).map(|resource| (resource, Node::Null));
        fixed.or_else(|| self.templates.values().find_map(captured))
    }

    fn summarize(&mut self) {
        let resources = self.resources.values().chain(self.templates.values());
        let completable = self
            .prompts
            .values()
            .map(|prompt| &prompt.handler)
            .chain(resources.clone().map(|one| &one.handler));
        let mut handlers = self.tools.values().map(|tool| &tool.handler).chain(completable.clone());
        let offered = &mut self.capabilities;
        offered.tools = !self.tools.is_empty();
        offered.prompts = !self.prompts.is_empty();
        offered.resources = !self.resources.is_empty() || !self.templates.is_empty();
        offered.completions = { completable }.any(|handler| handler.completes());
        offered.logging = handlers
            .any(|handler| handler.uses_ctx || !handler.completers.is_empty())
            || { resources }.any(|resource| resource.lister.is_some());
        offered.tasks = self.tools.values().any(|tool| tool.task.is_some());
        self.has_mirrored_headers = self.tools.values().any(|tool| !tool.headers.is_empty());
    }
}

/// A set of changes that clients see all at once, or not at all.
pub struct Edit {
    contents: Contents,
    changed: Vec<ListKind>,
}

impl Edit {
    /// Adds things whose names are not taken.
    pub fn add(&mut self, items: impl Mount) -> Result<(), DefinitionError> {
        self.insert(items.into_group(), false)
    }

    /// Adds things, in place of any that have their names.
    pub fn replace(&mut self, items: impl Mount) -> Result<(), DefinitionError> {
        self.insert(items.into_group(), true)
    }

    /// Removes a tool, a prompt, or the resource with this URI or template, and says whether it was there.
    pub fn remove(&mut self, kind: ListKind, name: &str) -> bool {
        let Contents { tools, prompts, resources, templates, .. } = &mut self.contents;
        let removed = match kind {
            ListKind::Tools => tools.shift_remove(name).is_some(),
            ListKind::Prompts => prompts.shift_remove(name).is_some(),
            _ => resources.shift_remove(name).or_else(|| templates.shift_remove(name)).is_some(),
        };
        self.changed.extend(removed.then_some(kind));
        removed
    }

    fn insert(&mut self, group: Group, may_replace: bool) -> Result<(), DefinitionError> {
        fn shelve<T>(
            shelf: &mut Shelf<T>,
            noun: &str,
            name: String,
            item: T,
            may_replace: bool,
        ) -> Result<(), DefinitionError> {
            if shelf.contains_key(name.as_str()) && !may_replace {
                return Err(DefinitionError(format!(
                    "two {noun}s are named `{name}`; rename one, or mount it with `.prefixed(..)`"
                )));
            }
            shelf.insert(name.into(), Arc::new(item));
            Ok(())
        }
        let Contents { tools, prompts, resources, templates, .. } = &mut self.contents;
        for tool in group.tools {
            let tool = tool.compile()?;
            shelve(tools, "tool", tool.labels.name.clone(), tool, may_replace)?;
            self.changed.push(ListKind::Tools);
        }
        for prompt in group.prompts {
            let prompt = prompt.compile()?;
            shelve(prompts, "prompt", prompt.name.clone(), prompt, may_replace)?;
            self.changed.push(ListKind::Prompts);
        }
        for resource in group.resources {
            let resource = resource.compile()?;
            let shelf = if resource.template.is_some() { &mut *templates } else { &mut *resources };
            shelve(shelf, "resource", resource.info.uri.clone(), resource, may_replace)?;
            self.changed.push(ListKind::Resources);
        }
        Ok(())
    }
}

/// Changes what a running server serves, and tells its clients. Clones are cheap.
///
/// ```
/// use mcp_server::{ListKind, Server, Tool};
///
/// let server = Server::new("clock", "1.0.0");
/// let registry = server.registry();
/// registry.add(Tool::with_args("tick", (), |(), _ctx| async { "tock" }))?;
/// assert!(registry.remove(ListKind::Tools, "tick"));
/// # Ok::<(), mcp_server::DefinitionError>(())
/// ```
#[derive(Clone)]
pub struct Registry(Arc<Shared>);

struct Shared {
    contents: ArcSwap<Contents>,
    editing: Mutex<()>,
    /// Whether the author holds a handle, and so may change anything at any time.
    is_handed_out: AtomicBool,
    live: Arc<Live>,
}

impl Registry {
    pub(crate) fn new(live: Arc<Live>) -> Self {
        let (contents, editing, is_handed_out) = Default::default();
        Self(Arc::new(Shared { contents, editing, is_handed_out, live }))
    }

    pub(crate) fn hand_out(&self) -> Self {
        self.0.is_handed_out.store(true, Ordering::Relaxed);
        self.clone()
    }

    pub(crate) fn contents(&self) -> arc_swap::Guard<Arc<Contents>> {
        self.0.contents.load()
    }

    pub(crate) fn capabilities(&self) -> ServerCapabilities {
        let mut offered = self.contents().capabilities;
        // A session cannot learn of a capability later, so what may appear is advertised now.
        if self.0.is_handed_out.load(Ordering::Relaxed) {
            (offered.tools, offered.prompts, offered.resources, offered.changes) =
                (true, true, true, true);
            (offered.completions, offered.logging) = (true, true);
        }
        offered
    }

    /// Makes several changes as one. If `change` fails, none is made.
    pub fn edit<T>(
        &self,
        change: impl FnOnce(&mut Edit) -> Result<T, DefinitionError>,
    ) -> Result<T, DefinitionError> {
        let _editing = lock(&self.0.editing);
        let mut edit = Edit { contents: Contents::clone(&self.contents()), changed: Vec::new() };
        let result = change(&mut edit)?;
        edit.contents.summarize();
        self.0.contents.store(Arc::new(edit.contents));
        for kind in LISTS {
            if edit.changed.contains(&kind) {
                self.list_changed(kind);
            }
        }
        Ok(result)
    }

    /// Adds things whose names are not taken.
    pub fn add(&self, items: impl Mount) -> Result<(), DefinitionError> {
        self.edit(|edit| edit.add(items))
    }

    /// Adds things, in place of any that have their names. Calls under way finish as they began.
    pub fn replace(&self, items: impl Mount) -> Result<(), DefinitionError> {
        self.edit(|edit| edit.replace(items))
    }

    /// Removes a tool, a prompt, or the resource with this URI or template, and says whether it was there.
    pub fn remove(&self, kind: ListKind, name: &str) -> bool {
        self.edit(|edit| Ok(edit.remove(kind, name))) == Ok(true)
    }

    /// Tells clients to fetch a list again, as when a listing function or a filter would now give another.
    pub fn list_changed(&self, kind: ListKind) {
        self.0.live.announce(Change::List(kind));
    }

    /// Tells the clients that subscribed to this URI that its contents have changed.
    pub fn resource_updated(&self, uri: impl Into<String>) {
        self.0.live.announce(Change::Resource(uri.into()));
    }
}
