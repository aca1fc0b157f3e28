//! A set of changes to what is served, checked before any is made.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    sync::Arc,
};

use mcp_schema::Profile;
use mcp_types::model::ListKind;

use super::contents::{Contents, Entry, EntryKey};
use crate::{
    base::error::DefinitionError,
    define::group::{Group, Item, Mount},
};

/// The names of the groups that an entry belongs to, the outermost first. Most belong to none.
#[derive(Clone, Default)]
pub(crate) struct GroupPath(Vec<Arc<str>>);

impl GroupPath {
    pub fn join(&self, inner: &str) -> Self {
        let mut names = self.0.clone();
        names.push(inner.into());
        Self(names)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn is_in(&self, outer: &Self) -> bool {
        self.0.starts_with(&outer.0)
    }
}

/// The path of each entry that belongs to a group.
pub(super) type GroupNames = HashMap<EntryKey, GroupPath>;

/// An entry, and the group that it is put in.
#[derive(Clone)]
pub(super) struct Member {
    pub entry: Entry,
    pub group: GroupPath,
}

#[derive(Clone)]
pub(super) struct EntryChange {
    pub key: EntryKey,
    pub action: Action,
}

#[derive(Clone)]
pub(super) enum Action {
    Add(Member),
    Replace(Member),
    Remove,
}

/// A set of changes that clients see all at once, or not at all.
pub struct Edit {
    before: Arc<Contents>,
    groups_before: Arc<GroupNames>,
    /// The profiles under which every tool must be servable.
    profiles: Vec<Profile>,
    changes: Vec<EntryChange>,
    /// Where in `changes` each key was last touched.
    latest: HashMap<EntryKey, usize>,
}

impl Edit {
    pub(super) fn new(
        before: Arc<Contents>,
        groups: Arc<GroupNames>,
        profiles: Vec<Profile>,
    ) -> Self {
        Self {
            before,
            groups_before: groups,
            profiles,
            changes: Vec::new(),
            latest: HashMap::new(),
        }
    }

    pub(super) fn into_changes(self) -> Vec<EntryChange> {
        self.changes
    }

    /// Adds things whose names are not taken.
    pub fn add(&mut self, items: impl Mount) -> Result<(), DefinitionError> {
        for (key, member) in self.compile(items.into_group(), &GroupPath::default())? {
            if self.claim(&key, &member.entry)? {
                self.record(key, Action::Add(member));
            }
        }
        Ok(())
    }

    /// Adds things, in place of any that have their names.
    pub fn replace(&mut self, items: impl Mount) -> Result<(), DefinitionError> {
        for (key, mut member) in self.compile(items.into_group(), &GroupPath::default())? {
            if let Some(former) = self.group_of(&key).filter(|_| member.group.is_empty()) {
                member.group = former.clone();
            }
            self.record(key, Action::Replace(member));
        }
        Ok(())
    }

    /// Makes these things the whole of a named group: what it had before and has no more is removed.
    /// A name that is taken outside the group is an error.
    pub fn replace_group(&mut self, group: &str, items: impl Mount) -> Result<(), DefinitionError> {
        self.replace_members(&GroupPath::default().join(group), items.into_group())
    }

    pub(super) fn replace_members(
        &mut self,
        group: &GroupPath,
        items: Group,
    ) -> Result<(), DefinitionError> {
        let known = self.groups_before.keys().chain(self.latest.keys());
        let is_member = |key: &&EntryKey| self.group_of(key).is_some_and(|own| own.is_in(group));
        let mut former: HashSet<EntryKey> = known.filter(is_member).cloned().collect();
        for (key, member) in self.compile(items, group)? {
            if former.remove(&key) || self.claim(&key, &member.entry)? {
                self.record(key, Action::Replace(member));
            }
        }
        for key in former {
            self.record(key, Action::Remove);
        }
        Ok(())
    }

    /// Removes a tool, a prompt, a custom method, or the resource with this URI or template, and
    /// says whether it was there.
    pub fn remove(&mut self, kind: ListKind, name: &str) -> bool {
        let key = EntryKey::named(kind, name);
        let was_there = self.get(&key).is_some();
        // A clone of the server may have it even so.
        self.record(key, Action::Remove);
        was_there
    }

    fn compile(
        &self,
        items: Group,
        group: &GroupPath,
    ) -> Result<Vec<(EntryKey, Member)>, DefinitionError> {
        let mut members = Vec::new();
        for item in items.into_items() {
            let entry = match item {
                Item::Live(live) => {
                    let (mounted, held) = live.compile(group);
                    members.extend(self.compile(held, &mounted.path)?);
                    Entry::LiveGroup(mounted.into())
                }
                other => Entry::compile(other)?,
            };
            if let Entry::Tool(tool) = &entry {
                self.profiles.iter().try_for_each(|profile| tool.check_profile(*profile))?;
            }
            members.push((entry.key(), Member { entry, group: group.clone() }));
        }
        Ok(members)
    }

    /// Fails if the key is taken, and says whether the entry is new.
    ///
    /// Several values may bring the same extension with them. It then belongs to no group, so that
    /// replacing one of them does not take it from the others.
    fn claim(&mut self, key: &EntryKey, entry: &Entry) -> Result<bool, DefinitionError> {
        let name = match (self.get(key), entry) {
            (None, _) => return Ok(true),
            (Some(old), new) if old.is_shared_with(new) => {
                let member = Member { entry: old, group: GroupPath::default() };
                if self.group_of(key).is_some_and(|group| !group.is_empty()) {
                    self.record(key.clone(), Action::Replace(member));
                }
                return Ok(false);
            }
            (_, Entry::Extension(new)) => {
                let problem = "it is declared twice, with different settings";
                return Err(DefinitionError(format!("extension `{}`: {problem}", new.id)));
            }
            (_, Entry::Resource(resource)) => &resource.info.uri[..],
            _ => &key.name,
        };
        let noun = key.shelf.noun();
        Err(DefinitionError(format!(
            "two {noun}s are named `{name}`; rename one, or mount it with `.prefixed(..)`"
        )))
    }

    fn latest_action(&self, key: &EntryKey) -> Option<&Action> {
        self.latest.get(key).map(|at| &self.changes[*at].action)
    }

    fn get(&self, key: &EntryKey) -> Option<Entry> {
        match self.latest_action(key) {
            Some(Action::Add(member) | Action::Replace(member)) => Some(member.entry.clone()),
            Some(Action::Remove) => None,
            None => self.before.get(key),
        }
    }

    fn group_of(&self, key: &EntryKey) -> Option<&GroupPath> {
        match self.latest_action(key) {
            Some(Action::Add(member) | Action::Replace(member)) => Some(&member.group),
            Some(Action::Remove) => None,
            None => self.groups_before.get(key),
        }
    }

    fn record(&mut self, key: EntryKey, action: Action) {
        self.latest.insert(key.clone(), self.changes.len());
        self.changes.push(EntryChange { key, action });
    }
}

impl fmt::Debug for Edit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Edit").field("changes", &self.changes.len()).finish_non_exhaustive()
    }
}
