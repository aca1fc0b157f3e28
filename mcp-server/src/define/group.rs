//! Several tools, prompts and resources as one value.

use std::sync::Arc;

use super::{prompt::Prompt, resource::Resource, tool::Tool};

/// Any number of tools, prompts and resources. `tools![..]` makes one.
#[derive(Default)]
pub struct Group {
    pub(crate) tools: Vec<Tool>,
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) resources: Vec<Resource>,
}

impl Group {
    /// An empty group.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds anything that can be mounted.
    pub fn with(mut self, items: impl Mount) -> Self {
        self.append(items.into_group());
        self
    }

    fn append(&mut self, Self { tools, prompts, resources }: Self) {
        self.tools.extend(tools);
        self.prompts.extend(prompts);
        self.resources.extend(resources);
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

    /// Puts text in front of every name, so that two services can have the same ones.
    fn prefixed(self, prefix: &str) -> Group {
        let mut group = self.into_group();
        let tools = group.tools.iter_mut().map(|tool| &mut tool.definition);
        let prompts = group.prompts.iter_mut().map(|prompt| &mut prompt.definition);
        let resources = group.resources.iter_mut().map(|resource| &mut resource.definition);
        for definition in tools.chain(prompts).chain(resources) {
            definition.labels.name.insert_str(0, prefix);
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
    ($($ty:ty => $list:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Mount for $ty {
            fn into_group(self) -> Group {
                Group { $list: vec![self], ..Group::default() }
            }
        }
    )*};
}

single!(Tool => tools, Prompt => prompts, Resource => resources);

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
