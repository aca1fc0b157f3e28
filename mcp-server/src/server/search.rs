//! Goes through the sources for what one request needs.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use futures_util::future::join_all;
use mcp_types::{json::Node, jsonrpc::Error, model::ListKind};

use super::{
    Server,
    access::RefusalReason,
    contents::{Contents, Entry},
    proxies::{self, Candidate},
};
use crate::{
    base::{lock, tool_error::ToolError, uri},
    call::{
        Ctx, invoke,
        target::{OwnStart, Start, Target, wrong_kind},
    },
    define::{
        group::{Group, Item, Mount},
        handler::{Policy, Work},
        outcome::{Outcome, Payload},
        source::{Finder, Lookup, MountedSource},
    },
    methods::resource_lookup::find,
    proxy::{Offer, Party, Subscriber},
};

/// What a source answers.
enum SourceAnswer {
    Group(Group),
    Offer(Offer),
}

/// One request's pass through the sources, and what it has found so far.
pub(super) struct Search {
    ctx: Ctx,
    party: Party,
    sources: Vec<Arc<MountedSource>>,
    found: Contents,
    /// For the read of a URI that no proxy lists, what to try if the first one fails.
    alternatives: VecDeque<Contents>,
    pub keeps_alternatives: bool,
}

impl Search {
    pub fn new(ctx: Ctx, party: Party) -> Self {
        Self {
            sources: ctx.server().contents().sources.values().cloned().collect(),
            found: Contents::default(),
            alternatives: VecDeque::new(),
            keeps_alternatives: ctx.method() == "resources/read",
            party,
            ctx,
        }
    }

    /// What the request is to be served with, and after it any alternatives.
    pub async fn run(mut self, lookups: &[Lookup]) -> Result<VecDeque<Contents>, Error> {
        for lookup in lookups {
            let Some(name) = &lookup.name else {
                self.list_all(lookup).await?;
                continue;
            };
            let failure = self.look_everywhere(lookup, name).await?;
            match self.ctx.method() {
                // Its acknowledgement leaves out what was not found.
                "subscriptions/listen" => {}
                "resources/subscribe" if failure.is_none() => {
                    self.tell_proxy_of_subscription(name).await?;
                }
                _ => failure.map_or(Ok(()), Err)?,
            }
        }
        self.alternatives.push_front(self.found);
        Ok(self.alternatives)
    }

    async fn list_all(&mut self, lookup: &Lookup) -> Result<(), Error> {
        let sources = self.sources.clone();
        let lists = join_all(sources.iter().map(|source| self.list(source, lookup.kind))).await;
        let server = self.ctx.server().clone();
        for (source, given) in sources.iter().zip(lists) {
            match given {
                Ok(SourceAnswer::Group(group)) => self.add_group(source, group, lookup)?,
                Ok(SourceAnswer::Offer(offer)) => {
                    proxies::add_all(&mut self.found, &offer.contents(source), &server.contents());
                }
                // A server that is down must not take the others off the list.
                Err(error)
                    if source.proxy().is_some()
                        && !proxies::is_all_there_is(&server, lookup.kind) =>
                {
                    tracing::warn!(source = source.name, %error, "a proxy is left out of a list");
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn list(
        &self,
        source: &Arc<MountedSource>,
        kind: ListKind,
    ) -> Result<SourceAnswer, Error> {
        let listing = Arc::new(SourceListing {
            source: Arc::clone(source),
            kind,
            party: self.party.clone(),
            listed: Arc::default(),
        });
        let outcome = invoke::as_part_of(&self.ctx, &source.name, Arc::clone(&listing) as _)?.await;
        if let Payload::Error(error) = outcome.payload {
            return Err(error);
        }
        Ok(lock(&listing.listed).take().unwrap_or(SourceAnswer::Group(Group::new())))
    }

    /// Looks for one thing. If it is not found, this returns the failure of any proxy that might
    /// have had it.
    async fn look_everywhere(
        &mut self,
        lookup: &Lookup,
        name: &str,
    ) -> Result<Option<Error>, Error> {
        let kind = lookup.kind;
        let mut failure = None;
        let mut with_unlisted = Vec::new();
        for source in self.sources.clone() {
            match self.look_up(&source, kind, name).await {
                Ok(SourceAnswer::Group(group)) => self.add_group(&source, group, lookup)?,
                Ok(SourceAnswer::Offer(offer)) => {
                    let offered = offer.contents(&source);
                    if proxies::add_named(&mut self.found, &offered, kind, name) {
                        if kind == ListKind::Resources {
                            self.prefer_listed(name);
                        }
                        return Ok(None);
                    }
                    with_unlisted.extend(offer.has_unlisted().then_some((source, offered)));
                }
                Err(error) if source.proxy().is_some() => failure = failure.or(Some(error)),
                Err(error) => return Err(error),
            }
            if self.found.tools.contains_key(name) || self.found.prompts.contains_key(name) {
                return Ok(None);
            }
        }
        let is_found = kind == ListKind::Resources
            && (find(&self.found, name).is_some() || self.add_unlisted(&with_unlisted, name));
        Ok(failure.filter(|_| !is_found))
    }

    /// A resource that one proxy has listed comes before the template of another, as within one.
    fn prefer_listed(&mut self, uri: &str) {
        let key = uri::key(uri);
        if self.found.resources.contains_key(key.as_str()) {
            return;
        }
        let listed = self.sources.iter().find_map(|source| {
            let offer = source.proxy()?.known_offer(ListKind::Resources, &self.party)?;
            offer.contents(source).resources.get(key.as_str()).cloned()
        });
        if let Some(resource) = listed {
            self.found.resources.insert(key.into(), resource);
        }
    }

    /// Hooks come after filters and scopes, and those are known only once the thing is found. So no
    /// hook wraps this, and all wrap the call that follows.
    async fn look_up(
        &self,
        source: &MountedSource,
        kind: ListKind,
        name: &str,
    ) -> Result<SourceAnswer, Error> {
        let own_name = match kind {
            ListKind::Resources => Some(name),
            _ => name.strip_prefix(&source.prefix),
        };
        let Some(own_name) = own_name else { return Ok(SourceAnswer::Group(Group::new())) };
        // A resource has several names, which are judged once its template is known.
        if kind != ListKind::Resources && !self.ctx.access().sees(&source.policy.guards, kind, name)
        {
            self.ctx.access().report(name, RefusalReason::Filtered);
            return Ok(SourceAnswer::Group(Group::new()));
        }
        let lookup = Lookup { kind, name: Some(own_name.to_owned()) };
        match &source.finder {
            // A URI has no prefix that would say whose it is.
            Finder::Proxy(proxy) if kind == ListKind::Resources => {
                let (server, party) = (self.ctx.server(), self.party.clone());
                proxies::ask_in_time(server, &**proxy, lookup, party).await.map(SourceAnswer::Offer)
            }
            Finder::Proxy(proxy) => {
                proxy.offer(lookup, self.party.clone()).await.map(SourceAnswer::Offer)
            }
            Finder::Function(find) => {
                let found = find(lookup, self.ctx.view(&source.name, None)).await;
                found.map(SourceAnswer::Group).map_err(ToolError::into_rpc_error)
            }
        }
    }

    fn add_group(
        &mut self,
        source: &MountedSource,
        mut group: Group,
        lookup: &Lookup,
    ) -> Result<(), Error> {
        for (key, value) in &source.tool_meta {
            group = group.tool_meta(key, value.clone());
        }
        let group = group.prefixed(&source.prefix).nested_in(&source.policy.guards);
        for item in group.into_items().into_iter().filter(|item| is_wanted(item, lookup)) {
            add(&mut self.found, item, self.ctx.server(), lookup)?;
        }
        Ok(())
    }

    /// Gives a URI that nobody lists to the proxies that may have it, and says whether any may.
    fn add_unlisted(&mut self, offers: &[(Arc<MountedSource>, Arc<Contents>)], uri: &str) -> bool {
        let mut candidates: Vec<Candidate> = offers
            .iter()
            .filter_map(|(source, offered)| Candidate::new(self.ctx.access(), source, offered, uri))
            .collect();
        candidates.sort_by_key(|candidate| !candidate.is_likely);
        let mut resources = candidates.into_iter().map(|candidate| candidate.resource);
        let Some(first) = resources.next() else { return false };
        self.found.resources.insert(uri::key(uri).into(), first);
        for resource in resources.filter(|_| self.keeps_alternatives) {
            let mut alternative = Contents::default();
            alternative.resources.insert(uri::key(uri).into(), resource);
            self.alternatives.push_back(alternative);
        }
        true
    }

    /// A caller who may not have the resource is refused when the request is served again.
    async fn tell_proxy_of_subscription(&self, uri: &str) -> Result<(), Error> {
        let access = self.ctx.access();
        let found = find(&self.found, uri);
        let allowed = found.filter(|one| one.is_visible(access) && access.has_scopes(one.scopes()));
        let forwarding = allowed.and_then(|found| found.resource.handler.forwarding.clone());
        match forwarding.zip(Subscriber::of_session(self.party.clone(), uri)) {
            Some((to, subscriber)) => to.proxy.subscribe(subscriber).await,
            None => Ok(()),
        }
    }
}

fn is_wanted(item: &Item, lookup: &Lookup) -> bool {
    let is_named = |name: &str| lookup.name.as_deref().is_none_or(|wanted| wanted == name);
    match (item, lookup.kind) {
        (Item::Tool(tool), ListKind::Tools) => is_named(tool.name()),
        (Item::Prompt(prompt), ListKind::Prompts) => is_named(prompt.name()),
        (Item::Resource(_), ListKind::Resources) => true,
        _ => false,
    }
}

fn add(found: &mut Contents, item: Item, server: &Server, lookup: &Lookup) -> Result<(), Error> {
    let compiled = Entry::compile(item).and_then(|entry| match &entry {
        Entry::Tool(tool) => tool.check_profile(server.config().profile).map(|()| entry),
        _ => Ok(entry),
    });
    match compiled {
        Ok(entry) => {
            let key = entry.key();
            if found.get(&key).is_none() && server.contents().get(&key).is_none() {
                found.insert(&key, entry);
            }
        }
        Err(error) if lookup.name.is_some() && lookup.kind != ListKind::Resources => {
            return Err(Error::internal(crate::base::error::conceal(&error.to_string())));
        }
        // One bad definition must not take the others off the list.
        Err(error) => tracing::warn!(%error, "a source gave a definition that is left out"),
    }
    Ok(())
}

/// A source's answer to a list, as hooks wrap it.
struct SourceListing {
    source: Arc<MountedSource>,
    kind: ListKind,
    party: Party,
    listed: Arc<Mutex<Option<SourceAnswer>>>,
}

impl OwnStart for SourceListing {
    fn begin(&self, _arguments: &Node<'_>, ctx: &Ctx) -> Result<Work, Error> {
        let source = Arc::clone(&self.source);
        let listed = Arc::clone(&self.listed);
        let ctx = ctx.clone();
        let lookup = Lookup { kind: self.kind, name: None };
        let party = self.party.clone();
        Ok(Box::pin(async move {
            let found = match &source.finder {
                Finder::Proxy(proxy) => {
                    let offer = proxies::ask_in_time(ctx.server(), &**proxy, lookup, party).await;
                    offer.map(SourceAnswer::Offer).map_err(ToolError::from)
                }
                Finder::Function(find) => find(lookup, ctx).await.map(SourceAnswer::Group),
            };
            Outcome::of(found.map(|given| {
                *lock(&listed) = Some(given);
                Payload::Empty
            }))
        }))
    }
}

impl Target for SourceListing {
    fn kind(&self) -> ListKind {
        self.kind
    }

    fn policy(&self) -> &Policy {
        &self.source.policy
    }

    fn arguments<'a>(&'a self, _params: Node<'a>) -> Node<'a> {
        Node::Null
    }

    fn start(&self) -> Start<'_> {
        Start::Own(self)
    }

    fn finish(&self, ctx: &Ctx, result: &mut Payload) -> Result<(), Error> {
        matches!(result, Payload::Empty).then_some(()).ok_or_else(|| wrong_kind(ctx))
    }
}
