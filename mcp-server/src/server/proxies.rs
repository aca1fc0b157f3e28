//! Finds what a request needs among the offers of proxies.

use std::{sync::Arc, time::Duration};

use mcp_types::{jsonrpc::Error, model::ListKind};
use percent_encoding::percent_decode_str;

use super::{
    Live, Server,
    access::Access,
    contents::{Contents, Shelf},
    request::RequestScope,
};
use crate::{
    base::uri,
    define::{
        resource::MountedResource,
        source::{Lookup, MountedSource},
        template::MOST_URI_BYTES,
    },
    methods::resource_lookup::find,
    proxy::{Offer, Party, Proxy, unlisted_resource},
};

/// How long a list or a read waits for a proxy, if the server has other things to list.
const LIST_PATIENCE: Duration = Duration::from_secs(10);

impl Server {
    pub(crate) fn weak_live(&self) -> std::sync::Weak<Live> {
        Arc::downgrade(&self.0.live)
    }

    pub(crate) fn has_proxies(&self) -> bool {
        self.contents().sources.values().any(|source| source.proxy().is_some())
    }
}

impl RequestScope<'_> {
    /// The offer that has this tool or prompt, if the first source that could have it is a proxy
    /// that knows so already.
    pub(super) fn known_offer(&self, kind: ListKind, name: &str) -> Option<Arc<Contents>> {
        let contents = self.server.contents();
        let party = self.party();
        for source in contents.sources.values().filter(|source| name.starts_with(&source.prefix)) {
            let offered = source.proxy()?.known_offer(kind, &party)?.contents(source);
            let has_it = match kind {
                ListKind::Tools => offered.tools.contains_key(name),
                _ => offered.prompts.contains_key(name),
            };
            if has_it {
                // What a filter hides here, a later source may have for this caller.
                return self.access().sees(&source.policy.guards, kind, name).then_some(offered);
            }
        }
        None
    }
}

/// Asks a proxy for what other sources may have too. One that hangs must not hold them up.
pub(super) async fn ask_in_time(
    server: &Server,
    proxy: &dyn Proxy,
    lookup: Lookup,
    party: Party,
) -> Result<Offer, Error> {
    let kind = lookup.kind;
    let asking = proxy.offer(lookup, party);
    if is_all_there_is(server, kind) {
        return asking.await;
    }
    let late = |_| Err(Error::internal("the other server has not given its list in time"));
    tokio::time::timeout(LIST_PATIENCE, asking).await.unwrap_or_else(late)
}

/// Whether a list has nothing in it but what one source gives.
pub(super) fn is_all_there_is(server: &Server, kind: ListKind) -> bool {
    let contents = server.contents();
    let mounted = match kind {
        ListKind::Tools => contents.tools.len(),
        ListKind::Prompts => contents.prompts.len(),
        _ => contents.resources.len() + contents.templates.len(),
    };
    mounted == 0 && contents.sources.len() == 1
}

/// Adds every entry of an offer whose name is not taken.
pub(super) fn add_all(found: &mut Contents, offered: &Contents, mounted: &Contents) {
    fn add<T>(found: &mut Shelf<T>, offered: &Shelf<T>, mounted: &Shelf<T>) {
        for (key, entry) in offered.iter().filter(|(key, _)| !mounted.contains_key(*key)) {
            found.entry(Arc::clone(key)).or_insert_with(|| Arc::clone(entry));
        }
    }
    add(&mut found.tools, &offered.tools, &mounted.tools);
    add(&mut found.prompts, &offered.prompts, &mounted.prompts);
    add(&mut found.resources, &offered.resources, &mounted.resources);
    add(&mut found.templates, &offered.templates, &mounted.templates);
}

/// Adds the entry of an offer that a name or a URI leads to, and says whether there is one.
pub(super) fn add_named(
    found: &mut Contents,
    offered: &Contents,
    kind: ListKind,
    name: &str,
) -> bool {
    fn add<T>(found: &mut Shelf<T>, offered: &Shelf<T>, key: &str) -> bool {
        let Some((key, entry)) = offered.get_key_value(key) else { return false };
        found.entry(Arc::clone(key)).or_insert_with(|| Arc::clone(entry));
        true
    }
    match kind {
        ListKind::Tools => add(&mut found.tools, &offered.tools, name),
        ListKind::Prompts => add(&mut found.prompts, &offered.prompts, name),
        // A completion names the template itself.
        _ if name.contains('{') && add(&mut found.templates, &offered.templates, name) => true,
        _ if add(&mut found.resources, &offered.resources, &uri::key(name)) => true,
        _ => find(offered, name).is_some_and(|one| {
            add(&mut found.templates, &offered.templates, &one.resource.info.uri)
        }),
    }
}

/// A proxy that may have a resource which it does not list.
pub(super) struct Candidate {
    pub resource: Arc<MountedResource>,
    /// Whether it lists URIs of the same scheme, and so is asked first.
    pub is_likely: bool,
}

impl Candidate {
    /// Only the other server knows which entry a URI leads to. So there is no candidate for a
    /// caller from whom any entry is hidden, or any reading of the URI.
    pub fn new(
        access: Access<'_>,
        source: &MountedSource,
        offered: &Contents,
        uri: &str,
    ) -> Option<Self> {
        if uri.len() > MOST_URI_BYTES {
            return None;
        }
        let entries = offered.resources.values().chain(offered.templates.values());
        let mut listed = entries.map(|entry| entry.info.uri.as_str());
        let decoded = percent_decode_str(uri).decode_utf8_lossy();
        let readings = [uri, &uri::key(uri), &decoded, &uri::key(&decoded), &as_path(&decoded)];
        let sees = |name: &str| access.sees(&source.policy.guards, ListKind::Resources, name);
        if !readings.into_iter().all(sees) || !listed.clone().all(sees) {
            return None;
        }
        let is_likely = listed.any(|other| other.split(':').next() == uri.split(':').next());
        Some(Self { resource: Arc::new(unlisted_resource(source, uri)), is_likely })
    }
}

/// A URI as a file system reads it, to which `a//b` and perhaps `a\b` are `a/b`.
fn as_path(uri: &str) -> String {
    let (origin, path) = uri.split_at(uri.find("://").map_or(0, |at| at + "://".len()));
    let mut characters: Vec<char> = path.replace('\\', "/").chars().collect();
    characters.dedup_by(|one, other| *one == '/' && *other == '/');
    uri::key(&format!("{origin}{}", String::from_iter(characters)))
}
