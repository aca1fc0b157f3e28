//! The options and parameters of a handler, and the builder calls that they become.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Expr, Path};

use crate::{
    docs,
    errors::Errors,
    options::{Form, Options, Setting, Table},
    param::{self, Param},
    paths::{Private, local},
};

const METHOD: &Table = &[("name", Form::Text("\"audit/recent\"")), SCOPES, TIMEOUT];
const SCOPES: (&str, Form) = ("scopes", Form::List("\"notes:read\", \"notes:write\""));
const TIMEOUT: (&str, Form) = ("timeout", Form::Value("Duration::from_secs(30)"));
const COMMON: &Table = &[
    ("name", Form::Text("\"other_name\"")),
    ("title", Form::Value("\"A Title\"")),
    ("description", Form::Value("\"What it does.\"")),
    ("icon", Form::Value("\"https://example.com/icon.png\"")),
    ("meta", Form::List("\"example.com/key\" = 1")),
    SCOPES,
    TIMEOUT,
    ("replay", Form::Flag),
    ("wait", Form::Flag),
];
const TOOL: &Table = &[
    ("read_only", Form::Optional("false")),
    ("destructive", Form::Optional("false")),
    ("idempotent", Form::Optional("false")),
    ("open_world", Form::Optional("false")),
    ("task", Form::Optional("\"required\"")),
    ("defer_task", Form::Flag),
];
const RESOURCE: &Table = &[
    ("uri", Form::Text("\"note://{number}\"")),
    ("mime_type", Form::Value("\"text/plain\"")),
    ("cache", Form::Value("CacheHint::public(Duration::from_secs(60))")),
    ("annotations", Form::Value("Annotations::default().priority(0.5)")),
    ("list", Form::Value("list_notes")),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Tool,
    Prompt,
    Resource,
    Method,
}

impl Kind {
    pub fn of(attribute: &Path) -> Option<Self> {
        let name = &attribute.segments.last()?.ident;
        [Self::Tool, Self::Prompt, Self::Resource, Self::Method]
            .into_iter()
            .find(|kind| name == kind.attribute())
    }

    pub fn attribute(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Resource => "resource",
            Self::Method => "method",
        }
    }

    pub fn builder(self) -> Ident {
        match self {
            Self::Tool => format_ident!("Tool"),
            Self::Prompt => format_ident!("Prompt"),
            Self::Resource => format_ident!("Resource"),
            Self::Method => format_ident!("Method"),
        }
    }

    pub fn param_options(self) -> &'static Table {
        match self {
            Self::Tool => param::TOOL_OPTIONS,
            Self::Prompt | Self::Resource => param::COMPLETION_OPTIONS,
            Self::Method => &[],
        }
    }

    fn options(self) -> [&'static Table; 2] {
        match self {
            Self::Tool => [TOOL, COMMON],
            Self::Prompt => [&[], COMMON],
            Self::Resource => [RESOURCE, COMMON],
            Self::Method => [METHOD, &[]],
        }
    }
}

pub struct Handler {
    pub kind: Kind,
    pub name: String,
    /// What an error about its name points at.
    pub name_token: TokenStream,
    options: Options,
    description: Option<TokenStream>,
    pub params: Vec<Param>,
}

impl Handler {
    pub fn parse(
        kind: Kind,
        (ident, default_name): (&Ident, String),
        option_tokens: TokenStream,
        attributes: &[Attribute],
        params: Vec<Param>,
        errors: &mut Errors,
    ) -> Self {
        let mut options = Options::default();
        let earlier = errors.count();
        options.parse(kind.attribute(), option_tokens, &kind.options(), errors);
        let renamed = options.get("name");
        let handler = Self {
            kind,
            name: renamed.and_then(Setting::text).unwrap_or(default_name),
            name_token: renamed
                .map_or(ident.to_token_stream(), |name| name.values[0].to_token_stream()),
            // No list shows a custom method, so it has no description.
            description: docs::description(attributes)
                .filter(|_| options.get("description").is_none() && kind != Kind::Method),
            options,
            params,
        };
        // An option that was misspelt would be reported again, as one that is missing.
        if errors.count() == earlier {
            handler.check(errors);
        }
        handler
    }

    /// What it is known by on a server, where two must not have the same.
    pub fn key(&self) -> String {
        self.options.get("uri").and_then(Setting::text).unwrap_or_else(|| self.name.clone())
    }

    fn check(&self, errors: &mut Errors) {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if self.name.is_empty()
            || (self.kind == Kind::Tool
                && (self.name.len() > 64 || !self.name.chars().all(is_allowed)))
        {
            let fixed: String =
                self.name.chars().take(64).map(|c| if is_allowed(c) { c } else { '_' }).collect();
            let fixed = if fixed.is_empty() { "my_name" } else { &fixed };
            errors.add(&self.name_token, format!("model APIs take only names of 1 to 64 letters, digits, `_` and `-`; try `name = \"{fixed}\"`"));
        }
        for (at, param) in self.params.iter().enumerate() {
            if let Some(name) = param
                .name
                .as_ref()
                .filter(|_| self.params[..at].iter().any(|other| other.name == param.name))
            {
                errors.add(&param.token, format!("two arguments are named `{name}`; rename one"));
            }
        }
        let is_on = |name| {
            self.options.get(name).filter(|setting| {
                setting.values.iter().all(|value| value.to_token_stream().to_string() != "false")
            })
        };
        for (first, second) in [("replay", "wait"), ("read_only", "destructive")] {
            if let Some((_, later)) = is_on(first).zip(is_on(second)) {
                errors.add(&later.name, format!("`{second}` contradicts `{first}`; remove one"));
            }
        }
        match (self.options.get("task"), self.options.get("defer_task")) {
            (None, Some(deferred)) => {
                errors.add(&deferred.name, "`defer_task` needs `task` as well")
            }
            (Some(task), _)
                if !task.values.is_empty()
                    && !matches!(task.text().as_deref(), Some("optional" | "required")) =>
            {
                errors.add(&task.values[0], "write this as `task` or `task = \"required\"`");
            }
            _ => {}
        }
        let members = self
            .options
            .0
            .iter()
            .filter(|setting| setting.name == "meta")
            .flat_map(|meta| &meta.values);
        for member in members.filter(|member| !matches!(member, Expr::Assign(_))) {
            errors.add(member, "write each member as `\"key\" = value`");
        }
        if self.kind == Kind::Resource {
            self.check_uri(errors);
        }
    }

    fn check_uri(&self, errors: &mut Errors) {
        let Some((setting, uri)) = self.options.get("uri").and_then(|uri| Some((uri, uri.text()?)))
        else {
            return errors.add(
                &self.name_token,
                format!(
                    "a resource needs an address, as in `#[resource(uri = \"app://{}\")]`",
                    self.name
                ),
            );
        };
        let expressions = uri.split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0));
        let variables: Vec<&str> =
            expressions.flat_map(|names| names.trim_start_matches(['+', '?']).split(',')).collect();
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if let Some(odd) = variables.iter().find(|variable| !is_name(variable)) {
            return errors.add(&setting.values[0], format!("`{{{odd}}}` cannot be matched; write `{{id}}` for a segment, `{{+path}}` for several, or `{{?a,b}}` for a query"));
        }
        let is_taken = |variable: &&&str| {
            self.params
                .iter()
                .any(|param| param.name.as_deref().is_none_or(|name| name == **variable))
        };
        let stray = self
            .params
            .iter()
            .find(|param| param.name.as_deref().is_some_and(|name| !variables.contains(&name)));
        match (variables.iter().find(|variable| !is_taken(variable)), stray) {
            (Some(variable), _) => errors.add(
                &setting.values[0],
                format!("no parameter takes `{{{variable}}}`; add one with that name"),
            ),
            (None, Some(param)) => {
                let name = param.name.as_deref().unwrap_or_default();
                errors.add(
                    &param.token,
                    format!("`{name}` is not in the URI; add `{{{name}}}` or `{{?{name}}}` to it"),
                );
            }
            (None, None) => {}
        }
    }

    /// The variables that hold the arguments, and the pattern that binds them.
    pub fn bindings(&self) -> (Vec<Ident>, TokenStream) {
        let variables: Vec<Ident> =
            (0..self.params.len()).map(|at| local(&format!("argument{at}"))).collect();
        let pattern = nest(variables.iter().map(ToTokens::to_token_stream));
        (variables, pattern)
    }

    /// The builder expression. `constructor` gets the name, any URI, the `Arg`s and `last`.
    /// `closure_for` turns the path of a completion or listing function into a closure, given the
    /// conversion of its result.
    pub fn build(
        &self,
        (constructor, last): (TokenStream, TokenStream),
        closure_for: impl Fn(&Expr, [&str; 2]) -> TokenStream,
        private: &Private,
    ) -> TokenStream {
        let path = private.at(Span::call_site());
        let name = &self.name;
        let uri = self.options.get("uri").into_iter().flat_map(|uri| &uri.values);
        let args = nest(self.params.iter().map(|param| param.arg(private)));
        let mut built = quote!(#path::#constructor(#name, #(#uri,)* #args, #last));
        built.extend(self.description.iter().map(|text| quote!(.description(#text))));
        for setting @ Setting { name: method, values } in &self.options.0 {
            built.extend(match method.to_string().as_str() {
                "name" | "uri" => continue,
                "read_only" | "destructive" | "idempotent" | "open_world" if values.is_empty() => {
                    quote!(.#method(true))
                }
                "task" if setting.text().as_deref() == Some("required") => {
                    quote!(.#method(#path::TaskSupport::Required))
                }
                "task" => quote!(.#method(#path::TaskSupport::Optional)),
                "scopes" => quote!(.#method::<&str>([#(#values),*])),
                "list" => {
                    let list = closure_for(&values[0], ["IntoPage", "into_page"]);
                    quote!(.#method(#list))
                }
                "meta" => values
                    .iter()
                    .filter_map(|member| match member {
                        Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                            Some(quote!(.#method(#left, #path::json!(#right))))
                        }
                        _ => None,
                    })
                    .collect(),
                _ => quote!(.#method(#(#values)*)),
            });
        }
        for param in &self.params {
            if let Some(complete) = param.options.get("complete") {
                let name = &param.name;
                let suggest =
                    closure_for(&complete.values[0], ["IntoSuggestions", "into_suggestions"]);
                built.extend(quote!(.complete(#name, #suggest)));
            }
        }
        built
    }
}

/// `(a, (b, ()))`: a list of any length that needs only pairs.
fn nest(items: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    items.rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}
