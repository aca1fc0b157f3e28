//! Lists: every page of them, kept for as long as the server's cache hint allows.

use std::{
    collections::HashSet,
    ops::Deref,
    sync::{Arc, Mutex},
};

use mcp_types::{
    decode,
    json::{DecodeError, Node},
    jsonrpc::code,
    model::{CacheHint, ClientRequest, ListKind, Page, PromptInfo, ResourceInfo, ToolInfo},
};
use tokio::time::Instant;

use super::{
    Client,
    conversation::Conversation,
    requests::to_object,
    tools::{self, KnownTools},
};
use crate::{
    Error, ErrorKind, lock,
    protocol::{self, Peer, Retry},
    session::Session,
};

/// A whole list from the server. It derefs to a slice, and is cheap to clone.
#[derive(Debug, PartialEq)]
pub struct List<T> {
    items: Arc<Vec<T>>,
    cache: Option<CacheHint>,
}

impl<T> List<T> {
    pub(crate) fn new(items: Vec<T>, cache: Option<CacheHint>) -> Self {
        Self { items: Arc::new(items), cache }
    }

    /// How much longer the list is fresh, and for whom: the strictest hint of its pages. Servers
    /// give one from 2026-07-28.
    pub fn cache_hint(&self) -> Option<CacheHint> {
        self.cache
    }
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        Self { items: self.items.clone(), cache: self.cache }
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T: Clone> IntoIterator for List<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.items).into_iter()
    }
}

impl<'a, T> IntoIterator for &'a List<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.iter()
    }
}

/// A session's copies of the server's lists.
#[derive(Default)]
pub(crate) struct ListCaches {
    tools: Cache<ToolInfo>,
    prompts: Cache<PromptInfo>,
    resources: Cache<ResourceInfo>,
    templates: Cache<ResourceInfo>,
    #[cfg(feature = "skills")]
    pub(crate) skills: Cache<crate::skills::Skill>,
    pub(super) known_tools: KnownTools,
}

pub(crate) struct Cache<T>(Mutex<Option<Cached<T>>>);

struct Cached<T> {
    list: List<T>,
    /// When the first page was asked for.
    fetched: Instant,
    /// The router's version of the list at that time.
    version: u64,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Cache<T> {
    fn fresh(&self, version: u64) -> Option<List<T>> {
        let mut cached = lock(&self.0);
        cached.take_if(|cached| cached.version != version);
        let cached = cached.as_ref()?;
        let mut hint = cached.list.cache?;
        hint.ttl = hint.ttl.saturating_sub(cached.fetched.elapsed());
        (!hint.ttl.is_zero()).then(|| List { items: cached.list.items.clone(), cache: Some(hint) })
    }
}

type DecodedPage<T> = Result<(Page<T>, Option<CacheHint>), DecodeError>;
type Sift<T> = fn(&Session, &[u8], &mut Vec<T>);

/// How one of the lists is asked for, read and kept.
pub(crate) struct Listing<T> {
    pub method: &'static str,
    /// The change notification that makes it stale.
    pub kind: ListKind,
    pub read: fn(Node<'_>) -> DecodedPage<T>,
    /// Takes entries out of a page, given its text.
    pub sift: Option<Sift<T>>,
    pub cache: fn(&ListCaches) -> &Cache<T>,
}

pub(super) const TOOLS: Listing<ToolInfo> = Listing {
    method: "tools/list",
    kind: ListKind::Tools,
    read: decode::tools,
    sift: Some(tools::sift),
    cache: |lists| &lists.tools,
};

const PROMPTS: Listing<PromptInfo> = Listing {
    method: "prompts/list",
    kind: ListKind::Prompts,
    read: decode::prompts,
    sift: None,
    cache: |lists| &lists.prompts,
};

const RESOURCES: Listing<ResourceInfo> = Listing {
    method: "resources/list",
    kind: ListKind::Resources,
    read: decode::resources,
    sift: None,
    cache: |lists| &lists.resources,
};

const TEMPLATES: Listing<ResourceInfo> = Listing {
    method: "resources/templates/list",
    kind: ListKind::Resources,
    read: decode::templates,
    sift: None,
    cache: |lists| &lists.templates,
};

impl Client {
    /// All of the server's prompts.
    pub async fn prompts(&self) -> Result<List<PromptInfo>, Error> {
        self.list(&PROMPTS).await
    }

    /// All of the server's resources.
    pub async fn resources(&self) -> Result<List<ResourceInfo>, Error> {
        self.list(&RESOURCES).await
    }

    /// All of the server's resource templates.
    pub async fn templates(&self) -> Result<List<ResourceInfo>, Error> {
        self.list(&TEMPLATES).await
    }

    /// Makes the next request for each list go to the server, even if a copy is still fresh.
    pub fn forget_lists(&self) {
        self.session().router().forget_lists();
    }

    pub(crate) async fn list<T: PartialEq>(&self, listing: &Listing<T>) -> Result<List<T>, Error> {
        Conversation::new(self, None).list(listing).await
    }
}

impl Conversation<'_> {
    /// The fresh copy of a list, or else the list anew.
    pub(super) async fn list<T: PartialEq>(
        &mut self,
        listing: &Listing<T>,
    ) -> Result<List<T>, Error> {
        if self.session.router().lost().is_some() {
            self.session = Box::pin(self.deadline.bound(self.client.live_session())).await?;
        }
        let session = self.session.clone();
        let cache = (listing.cache)(&session.lists);
        // Taken first, so that a change while the pages arrive makes them stale.
        let version = session.router().list_version(listing.kind);
        if let Some(list) = cache.fresh(version) {
            return Ok(list);
        }
        let fetched = Instant::now();
        let (items, hint) = self.all_pages(listing).await.map_err(Error::before_sending)?;
        let list = List::new(items, hint);
        let is_cacheable = hint.is_some_and(|hint| !hint.ttl.is_zero());
        *lock(&cache.0) = is_cacheable.then(|| Cached { list: list.clone(), fetched, version });
        Ok(list)
    }

    async fn all_pages<T: PartialEq>(
        &mut self,
        listing: &Listing<T>,
    ) -> Result<(Vec<T>, Option<CacheHint>), Error> {
        let Listing { method, read, sift, .. } = *listing;
        let limits = self.client.limits();
        let mut items = Vec::new();
        let mut hints = Vec::new();
        let mut cursors = HashSet::new();
        let mut cursor = None;
        let mut bytes = 0;
        loop {
            let response = self.page(method, cursor.as_deref()).await;
            let decoded = response.and_then(|response| {
                bytes += response.len();
                let (mut page, hint) = read(
                    self.client.settings().with_order(protocol::read_result(&response, limits)?),
                )?;
                if let Some(sift) = sift {
                    sift(&self.session, &response, &mut page.items);
                }
                Ok((page, hint))
            });
            let (page, hint) = match decoded {
                // A server without prompts, say, need not know the method.
                Err(error)
                    if error.rpc_code() == Some(code::METHOD_NOT_FOUND) && cursor.is_none() =>
                {
                    return Ok((items, None));
                }
                Err(error) if error.kind() == ErrorKind::Rpc && cursor.as_deref() == Some("") => {
                    return Ok((items, strictest(&hints)));
                }
                decoded => decoded?,
            };
            // An empty cursor is valid, but is also how some servers write "none". Those start
            // again when they get it back.
            if cursor.as_deref() == Some("") && has_started_again(&items, &page.items) {
                return Ok((items, strictest(&hints)));
            }
            if items.is_empty() {
                items = page.items;
            } else {
                items.extend(page.items);
            }
            hints.push(hint);

            cursor = page.next_cursor;
            let Some(next) = &cursor else {
                return Ok((items, strictest(&hints)));
            };
            if !cursors.insert(next.clone()) {
                return Err(Error::protocol(format!("`{method}` gave the same cursor twice")));
            }
            if hints.len() >= limits.pages || bytes > limits.message_bytes {
                let message = format!("`{method}` goes past `Limits::pages` or `message_bytes`");
                return Err(Error::new(ErrorKind::Limit, message));
            }
        }
    }

    async fn page(&mut self, method: &str, cursor: Option<&str>) -> Result<bytes::Bytes, Error> {
        let params;
        let request = match method {
            "tools/list" => ClientRequest::ListTools { cursor },
            "prompts/list" => ClientRequest::ListPrompts { cursor },
            "resources/list" => ClientRequest::ListResources { cursor },
            "resources/templates/list" => ClientRequest::ListTemplates { cursor },
            _ => {
                params = to_object(&cursor.map(|cursor| serde_json::json!({ "cursor": cursor })))?;
                ClientRequest::Custom { method, params: Some(&params) }
            }
        };
        self.exchange(request, &Retry::default()).await
    }
}

fn has_started_again<T: PartialEq>(so_far: &[T], page: &[T]) -> bool {
    // The order can differ each time, as that of a map in Go does.
    page.first().is_none_or(|first| so_far.contains(first))
}

/// A page without a hint must not be kept at all.
fn strictest(hints: &[Option<CacheHint>]) -> Option<CacheHint> {
    let mut all = hints.first().copied()??;
    for hint in hints {
        let hint = (*hint)?;
        all.ttl = all.ttl.min(hint.ttl);
        all.public &= hint.public;
    }
    Some(all)
}
