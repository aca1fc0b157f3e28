//! Changing what a server serves, while it serves.
//!
//! Each configured clone of a server has a registry of its own, forked from its original's. A change
//! through a handle reaches that registry and all that were forked from it, and no other.

use std::{
    fmt,
    ops::Deref,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

use arc_swap::{ArcSwapOption, Guard};
use mcp_schema::Profile;
use mcp_types::model::{ListKind, ServerCapabilities};

use super::{
    Server,
    contents::{Contents, Entry},
    edit::{Action, Edit, EntryChange, GroupNames, Member},
    live::{LISTS, Live},
};
use crate::{
    base::{error::DefinitionError, lock},
    cluster::message::Change,
    define::{
        group::{Group, Mount},
        live_group::LiveGroup,
    },
};

/// Changes what a running server serves, and tells its clients. Clones are cheap.
///
/// ```
/// use mcp_server::{ListKind, Server, Tool};
///
/// let server = Server::new("clock", "1.0.0");
/// let registry = server.registry();
/// registry.add(Tool::with_args("tick", (), |(), _ctx| async { "tock" }))?;
/// assert_eq!(registry.names(ListKind::Tools), ["tick"]);
/// assert!(registry.remove(ListKind::Tools, "tick"));
/// # Ok::<(), mcp_server::DefinitionError>(())
/// ```
#[derive(Clone)]
pub struct Registry(Arc<Shared>);

/// A registry that is not kept alive.
pub(crate) struct WeakRegistry(Weak<Shared>);

impl WeakRegistry {
    pub fn upgrade(&self) -> Option<Registry> {
        self.0.upgrade().map(Registry)
    }

    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

struct Shared {
    /// What requests read without a lock. A change empties it, and the next request fills it, so
    /// that a run of changes copies nothing.
    published: ArcSwapOption<Contents>,
    state: Mutex<State>,
    /// One for all forks, held from the start of an edit to its end.
    editing: Arc<Mutex<()>>,
    /// Whether the author holds a handle, and so may change anything at any time.
    is_handed_out: AtomicBool,
}

struct State {
    contents: Arc<Contents>,
    groups: Arc<GroupNames>,
    profile: Profile,
    live: Arc<Live>,
    /// The registries that this was forked from, and those forked from it, at any remove.
    ancestors: Vec<Weak<Shared>>,
    descendants: Vec<Weak<Shared>>,
}

/// What is served at one moment.
pub(super) struct Snapshot(Guard<Option<Arc<Contents>>>);

impl Deref for Snapshot {
    type Target = Contents;

    fn deref(&self) -> &Contents {
        self.0.as_deref().expect("a snapshot is taken only of what is published")
    }
}

impl Registry {
    /// Makes several changes as one. If `change` fails, none is made.
    pub fn edit<T>(
        &self,
        change: impl FnOnce(&mut Edit) -> Result<T, DefinitionError>,
    ) -> Result<T, DefinitionError> {
        let editing = lock(&self.0.editing);
        let family = self.with_descendants();
        let mut edit = self.begin_edit(&family);
        let result = change(&mut edit)?;
        let changes = edit.into_changes();
        let changed: Vec<ListKind> = family.iter().flat_map(|one| one.apply(&changes)).collect();
        drop(editing);
        for kind in LISTS.into_iter().filter(|kind| changed.contains(kind)) {
            self.list_changed(kind);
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

    /// Makes these things the whole of a named group, as when another system's catalog is read anew.
    /// See [`Edit::replace_group`].
    pub fn replace_group(&self, group: &str, items: impl Mount) -> Result<(), DefinitionError> {
        self.edit(|edit| edit.replace_group(group, items))
    }

    /// Removes a tool, a prompt, a custom method, or the resource with this URI or template, and
    /// says whether it was there.
    pub fn remove(&self, kind: ListKind, name: &str) -> bool {
        self.edit(|edit| Ok(edit.remove(kind, name))) == Ok(true)
    }

    /// The names of what is mounted, in their order. Resources are named by their URIs and templates.
    pub fn names(&self, kind: ListKind) -> Vec<String> {
        let contents = self.contents();
        match kind {
            ListKind::Tools => contents.tools.keys().map(ToString::to_string).collect(),
            ListKind::Prompts => contents.prompts.keys().map(ToString::to_string).collect(),
            ListKind::Methods => contents.methods.keys().map(ToString::to_string).collect(),
            _ => {
                let resources = contents.resources.values().chain(contents.templates.values());
                resources.map(|resource| resource.info.uri.clone()).collect()
            }
        }
    }

    /// Tells clients to fetch a list again, as when a listing function or a filter would now give another.
    pub fn list_changed(&self, kind: ListKind) {
        if LISTS.contains(&kind) {
            self.announce(&Change::List(kind));
        }
    }

    /// Tells the clients that subscribed to this URI, in any spelling, that its contents have changed.
    pub fn resource_updated(&self, uri: impl Into<String>) {
        self.announce(&Change::Resource(uri.into()));
    }

    fn announce(&self, change: &Change) {
        Self::announce_to_all(&self.with_descendants(), change);
    }

    /// Tells each client of these registries once, though clones of a server share their clients.
    pub(crate) fn announce_to_all(registries: &[Self], change: &Change) {
        let mut told: Vec<Arc<Live>> = Vec::new();
        for registry in registries {
            let live = Arc::clone(&lock(&registry.0.state).live);
            if !told.iter().any(|other| Arc::ptr_eq(other, &live)) {
                live.announce(change.clone());
                told.push(live);
            }
        }
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Registry").finish_non_exhaustive()
    }
}

impl Registry {
    pub(super) fn new(live: Arc<Live>) -> Self {
        let state = State {
            contents: Arc::default(),
            groups: Arc::default(),
            profile: Profile::default(),
            live,
            ancestors: Vec::new(),
            descendants: Vec::new(),
        };
        Self::from_parts(state, Arc::default(), false)
    }

    fn from_parts(state: State, editing: Arc<Mutex<()>>, is_handed_out: bool) -> Self {
        Self(Arc::new(Shared {
            published: ArcSwapOption::empty(),
            state: Mutex::new(state),
            editing,
            is_handed_out: AtomicBool::new(is_handed_out),
        }))
    }

    /// A registry for a clone of the server that is being configured.
    pub(super) fn fork(&self, live: Arc<Live>) -> Self {
        let _editing = lock(&self.0.editing);
        let own = lock(&self.0.state);
        let mut ancestors: Vec<_> = own.ancestors.iter().filter_map(Weak::upgrade).collect();
        ancestors.push(Arc::clone(&self.0));
        let state = State {
            contents: Arc::clone(&own.contents),
            groups: Arc::clone(&own.groups),
            profile: own.profile,
            live,
            ancestors: ancestors.iter().map(Arc::downgrade).collect(),
            descendants: Vec::new(),
        };
        drop(own);
        let contents = Arc::clone(&state.contents);
        let fork = Self::from_parts(state, Arc::clone(&self.0.editing), self.may_change());
        for ancestor in ancestors {
            let descendants = &mut lock(&ancestor.state).descendants;
            descendants.retain(|descendant| descendant.strong_count() > 0);
            descendants.push(Arc::downgrade(&fork.0));
        }
        for group in contents.live_groups.values() {
            group.attach(fork.downgrade());
        }
        fork
    }

    fn downgrade(&self) -> WeakRegistry {
        WeakRegistry(Arc::downgrade(&self.0))
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether another configured clone of the server exists.
    pub(super) fn has_relatives(&self) -> bool {
        let state = lock(&self.0.state);
        state.ancestors.iter().chain(&state.descendants).any(|one| one.strong_count() > 0)
    }

    pub(super) fn announce_to(&self, live: Arc<Live>) {
        lock(&self.0.state).live = live;
    }

    pub(super) fn set_profile(&self, profile: Profile) -> Result<(), DefinitionError> {
        let mut state = lock(&self.0.state);
        state.profile = profile;
        state.contents.tools.values().try_for_each(|tool| tool.check_profile(profile))
    }

    /// Adds things to this registry alone.
    pub(super) fn mount(&self, items: Group) -> Result<(), DefinitionError> {
        let _editing = lock(&self.0.editing);
        let mut edit = self.begin_edit(std::slice::from_ref(self));
        edit.add(items)?;
        self.apply(&edit.into_changes());
        Ok(())
    }

    /// Replaces what a live group holds in this registry alone, and returns the lists that changed.
    pub(crate) fn replace_live_group(
        &self,
        owner: &LiveGroup,
        items: &mut dyn FnMut() -> Group,
    ) -> Result<Vec<ListKind>, DefinitionError> {
        let _editing = lock(&self.0.editing);
        let mut places: Vec<_> = self.contents().live_groups.values().cloned().collect();
        places.retain(|place| place.belongs_to(owner));
        let mut edit = self.begin_edit(std::slice::from_ref(self));
        for place in places {
            edit.replace_members(&place.path, place.placement.apply_to(items()))?;
        }
        Ok(self.apply(&edit.into_changes()))
    }

    pub(super) fn hand_out(&self) -> Self {
        for registry in self.with_descendants() {
            registry.0.is_handed_out.store(true, Ordering::Relaxed);
        }
        self.clone()
    }

    pub(crate) fn may_change(&self) -> bool {
        self.0.is_handed_out.load(Ordering::Relaxed)
    }

    pub(crate) fn capabilities(&self) -> ServerCapabilities {
        self.contents().capabilities(self.may_change())
    }

    pub(super) fn contents(&self) -> Snapshot {
        let published = self.0.published.load();
        if published.is_some() {
            return Snapshot(published);
        }
        let state = lock(&self.0.state);
        self.0.published.store(Some(Arc::clone(&state.contents)));
        Snapshot(self.0.published.load())
    }

    fn with_descendants(&self) -> Vec<Self> {
        let state = lock(&self.0.state);
        let descendants = state.descendants.iter().filter_map(Weak::upgrade).map(Self);
        std::iter::once(self.clone()).chain(descendants).collect()
    }

    fn begin_edit(&self, reached: &[Self]) -> Edit {
        let profiles = reached.iter().map(|one| lock(&one.0.state).profile).collect();
        let state = lock(&self.0.state);
        Edit::new(Arc::clone(&state.contents), Arc::clone(&state.groups), profiles)
    }

    /// Makes changes here, and returns the lists that they changed.
    fn apply(&self, changes: &[EntryChange]) -> Vec<ListKind> {
        let state = &mut *lock(&self.0.state);
        self.0.published.store(None);
        let contents = Arc::make_mut(&mut state.contents);
        let groups = Arc::make_mut(&mut state.groups);
        let mut changed = Vec::new();
        for EntryChange { key, action } in changes {
            match action {
                // A clone that has mounted this name itself keeps its own, which may be stricter.
                Action::Add(_) if contents.get(key).is_some() => continue,
                Action::Add(Member { entry, group }) | Action::Replace(Member { entry, group }) => {
                    contents.insert(key, entry.clone());
                    if group.is_empty() {
                        groups.remove(key);
                    } else {
                        groups.insert(key.clone(), group.clone());
                    }
                    if let Entry::LiveGroup(live_group) = entry {
                        live_group.attach(self.downgrade());
                        self.0.is_handed_out.store(true, Ordering::Relaxed);
                    }
                }
                Action::Remove if !contents.remove(key) => continue,
                Action::Remove => drop(groups.remove(key)),
            }
            changed.extend(key.shelf.lists());
        }
        changed
    }
}

impl Server {
    /// What is served at this moment, to be held for longer than a lookup takes.
    pub(crate) fn contents_to_keep(&self) -> Arc<Contents> {
        let Snapshot(published) = self.config().registry.contents();
        Guard::into_inner(published).expect("a snapshot is taken only of what is published")
    }
}
