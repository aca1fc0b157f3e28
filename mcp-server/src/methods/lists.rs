//! The four lists, from entries that were encoded beforehand.

use std::sync::Arc;

use mcp_types::{
    Revision,
    json::JsonText,
    jsonrpc::Error,
    model::{CacheHint, ListKind, Page, ServerResult},
};

use super::listing::{self, ListerCursor};
use crate::{
    define::{
        guards::Guards, prompt::MountedPrompt, resource::MountedResource, source::Lookup,
        tool::MountedTool,
    },
    server::{
        Server, backport,
        contents::{Contents, Shelf},
        request::RequestScope,
    },
    transport::Handled,
};

/// A cursor into a shelf is this mark and the key of the next entry.
const KEY_MARK: &str = "n:";

/// An entry of a list.
trait Listed {
    const KIND: ListKind;

    fn name(&self) -> &str;
    fn guards(&self) -> &Guards;
    fn encoded(&self, server: &Server, revision: Revision) -> &JsonText;
}

impl Listed for MountedTool {
    const KIND: ListKind = ListKind::Tools;

    fn name(&self) -> &str {
        &self.labels.name
    }

    fn guards(&self) -> &Guards {
        &self.handler.policy.guards
    }

    fn encoded(&self, server: &Server, revision: Revision) -> &JsonText {
        self.listing(server.config().profile).encoded(revision)
    }
}

impl Listed for MountedPrompt {
    const KIND: ListKind = ListKind::Prompts;

    fn name(&self) -> &str {
        &self.name
    }

    fn guards(&self) -> &Guards {
        &self.handler.policy.guards
    }

    fn encoded(&self, _server: &Server, revision: Revision) -> &JsonText {
        &self.encoded[revision]
    }
}

impl Listed for MountedResource {
    const KIND: ListKind = ListKind::Resources;

    fn name(&self) -> &str {
        &self.info.uri
    }

    fn guards(&self) -> &Guards {
        &self.handler.policy.guards
    }

    fn encoded(&self, _server: &Server, revision: Revision) -> &JsonText {
        &self.encoded[revision]
    }
}

fn bad_cursor() -> Error {
    Error::invalid_params("`cursor` is not valid, or the list has changed; start again without one")
}

/// What is mounted, and after it what the sources gave.
struct Shelves<'c> {
    mounted: &'c Contents,
    sourced: Option<&'c Contents>,
}

impl<'c> Shelves<'c> {
    fn entries<T: 'c>(
        &self,
        shelf: fn(&Contents) -> &Shelf<T>,
    ) -> impl Iterator<Item = (&'c Arc<str>, &'c Arc<T>)> + use<'c, T> {
        shelf(self.mounted)
            .iter()
            .chain(self.sourced.into_iter().flat_map(move |all| shelf(all).iter()))
    }

    /// Where the entry with this key stands among [`entries`](Self::entries).
    fn position<T>(&self, shelf: fn(&Contents) -> &Shelf<T>, key: &str) -> Option<usize> {
        let mounted = shelf(self.mounted);
        let among_sourced = || Some(mounted.len() + shelf(self.sourced?).get_index_of(key)?);
        mounted.get_index_of(key).or_else(among_sourced)
    }

    fn page<T: Listed + 'c>(
        &self,
        scope: &RequestScope<'_>,
        shelf: fn(&Contents) -> &Shelf<T>,
    ) -> Result<Page<&'c JsonText>, Error> {
        let server = scope.server;
        let access = scope.access();
        let has_filters = server.config().guards.has_filters() || self.mounted.lists_vary();
        let is_visible =
            |entry: &T| !has_filters || access.sees(entry.guards(), T::KIND, entry.name());
        let start = match scope.optional_text("cursor")?.filter(|cursor| !cursor.is_empty()) {
            Some(cursor) => {
                let position =
                    cursor.strip_prefix(KEY_MARK).and_then(|key| self.position(shelf, key));
                let is_shown = |at: &usize| {
                    self.entries(shelf).nth(*at).is_some_and(|(_, one)| is_visible(one))
                };
                position.filter(is_shown).ok_or_else(bad_cursor)?
            }
            None => 0,
        };
        let page_size = server.config().page_size;
        let mut visible = self.entries(shelf).skip(start).filter(|(_, entry)| is_visible(entry));
        let mut items = Vec::with_capacity(shelf(self.mounted).len().min(page_size));
        for (_, entry) in visible.by_ref().take(page_size) {
            items.push(entry.encoded(server, scope.negotiated.revision));
        }
        Ok(Page::new(items, visible.next().map(|(key, _)| format!("{KEY_MARK}{key}"))))
    }

    /// A list that depends on the caller is never public.
    fn cache(&self, server: &Server) -> CacheHint {
        let mut cache = server.config().list_cache;
        cache.public &= !server.config().guards.has_filters() && !self.mounted.lists_vary();
        cache
    }
}

/// Answers with one page of a shelf, once the sources have been asked.
fn list<T: Listed>(
    scope: &mut RequestScope<'_>,
    shelf: fn(&Contents) -> &Shelf<T>,
    result: for<'p> fn(&'p Page<&'p JsonText>, CacheHint) -> ServerResult<'p>,
) -> Result<Handled, Error> {
    if scope.can_ask_sources() {
        return scope.ask_sources(vec![Lookup { kind: T::KIND, name: None }]);
    }
    let mounted = scope.server.contents();
    let sourced = scope.sourced.clone();
    let shelves = Shelves { mounted: &mounted, sourced: sourced.as_deref() };
    let page = shelves.page(scope, shelf)?;
    let cache = shelves.cache(scope.server);
    let caller = scope.access().caller;
    let revision = scope.negotiated.revision;
    if T::KIND == ListKind::Tools && backport::applies(scope.server, caller, revision) {
        return backport::list_tools(scope, &mounted, page, cache);
    }
    scope.answer(result(&page, cache))
}

pub(crate) fn tools(scope: &mut RequestScope<'_>) -> Result<Handled, Error> {
    list(scope, |all| &all.tools, |page, cache| ServerResult::Tools(page, cache))
}

pub(crate) fn prompts(scope: &mut RequestScope<'_>) -> Result<Handled, Error> {
    list(scope, |all| &all.prompts, |page, cache| ServerResult::Prompts(page, cache))
}

pub(crate) fn templates(scope: &mut RequestScope<'_>) -> Result<Handled, Error> {
    list(scope, |all| &all.templates, |page, cache| ServerResult::Templates(page, cache))
}

/// The fixed resources, and after them what each listing function gives.
pub(crate) fn resources(scope: &mut RequestScope<'_>) -> Result<Handled, Error> {
    if scope.can_ask_sources() {
        return scope.ask_sources(vec![Lookup { kind: ListKind::Resources, name: None }]);
    }
    let mounted = scope.server.contents();
    let sourced = scope.sourced.clone();
    let shelves = Shelves { mounted: &mounted, sourced: sourced.as_deref() };
    let all = shelves.entries(|all| &all.templates).chain(shelves.entries(|all| &all.resources));
    let mut listers: Vec<_> =
        all.map(|(_, one)| one).filter(|one| one.lister.is_some()).cloned().collect();
    let mut cache = shelves.cache(scope.server);
    cache.public &= listers.is_empty();
    let access = scope.access();
    listers.retain(|one| {
        access.sees(one.guards(), ListKind::Resources, one.name())
            && access.has_scopes(&one.guards().scopes)
    });

    let cursor = scope.optional_text("cursor")?;
    if let Some(cursor) = cursor.and_then(|cursor| ListerCursor::read(&cursor, scope.server.keys()))
    {
        let position = listers.iter().position(|one| one.name() == cursor.template);
        listers.drain(..position.ok_or_else(bad_cursor)?);
        return listing::run(scope, listers, Vec::new(), Some(cursor.inner), cache);
    }
    let page = shelves.page(scope, |all| &all.resources)?;
    if listers.is_empty() || page.next_cursor.is_some() {
        return scope.answer(ServerResult::Resources(&page, cache));
    }
    listing::run(scope, listers, page.items.into_iter().cloned().collect(), None, cache)
}
