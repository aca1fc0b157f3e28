//! Elicitation: the questions that are put to the user, as a form or as a page to open.

use mcp_schema::{Arg, ArgList, Argument, CheckOptions, Form, SchemaError};
use mcp_types::{
    Revision, encode,
    json::Node,
    model::{Notification, Question},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Ctx;
use crate::base::{error::QuestionError, excerpt, seal::random};

/// Questions for the user (elicitation). Each takes a key, which names it within the call and may be
/// used again.
impl Ctx {
    /// Asks the user for a yes or a no. Dismissing the question is an error, not a no.
    pub async fn confirm(&self, key: &str, text: impl Into<String>) -> Result<bool, QuestionError> {
        let schema = json!({"type": "object", "properties": {}});
        match self.elicit(key, Question::Form { message: text.into(), schema }).await {
            // A client may add a field of its own, in which the user can still say no.
            Ok(content @ (Node::Null | Node::Object(_))) => {
                Ok(!content.members().iter().any(|(_, value)| says_no(value)))
            }
            Ok(_) => Err(QuestionError::Invalid("`content` must be an object".into())),
            Err(QuestionError::Declined) => Ok(false),
            Err(other) => Err(other),
        }
    }

    /// Has the user fill in a form, whose fields are those of `T`.
    ///
    /// They can be text, numbers, booleans, enums without data, and lists of such enums. The
    /// answer is checked and repaired as arguments are.
    pub async fn ask<T: Argument>(
        &self,
        key: &str,
        text: impl Into<String>,
    ) -> Result<T, QuestionError> {
        let (form, arg) = Form::derive::<T>().map_err(unusable_form)?;
        self.fill_in(key, text.into(), &form, &arg).await
    }

    /// Has the user fill in a form with a hand-written schema, which must be flat too.
    pub async fn ask_with_schema<T: DeserializeOwned + 'static>(
        &self,
        key: &str,
        text: impl Into<String>,
        schema: Value,
    ) -> Result<T, QuestionError> {
        let (form, arg) = Form::written::<T>(schema).map_err(unusable_form)?;
        self.fill_in(key, text.into(), &form, &arg).await
    }

    /// Asks the user to open a page, for what must not pass through the client, such as a login.
    ///
    /// Success means that the user agreed to open it. Only your own site knows what happened there.
    pub async fn open_url(
        &self,
        key: &str,
        text: impl Into<String>,
        url: impl Into<String>,
    ) -> Result<UrlVisit, QuestionError> {
        let url = url.into();
        if !is_absolute_url(&url) {
            // The query is left out, since it may hold a secret and the model reads this.
            let start = excerpt(url.split(['?', '#']).next().unwrap_or_default());
            return Err(QuestionError::Failed(format!(
                "`{start}` is not an absolute URL: it needs a scheme and a host, and no spaces"
            )));
        }
        let id = format!("{:032x}", random());
        self.elicit(key, Question::Url { message: text.into(), url, id: id.clone() }).await?;
        Ok(UrlVisit { ctx: self.clone(), id })
    }

    async fn fill_in<T: 'static>(
        &self,
        key: &str,
        message: String,
        form: &Form,
        arg: &Arg<T>,
    ) -> Result<T, QuestionError> {
        let Form { schema, signature, .. } = form;
        let question = Question::Form { message, schema: schema.clone() };
        let mut content = self.elicit(key, question).await?;
        let options = CheckOptions {
            ignored_keys: &[],
            nesting: self.limits().nesting,
            values: self.limits().message_values,
            bytes: content.to_string().len(),
        };
        let invalid = |faults| QuestionError::Invalid(format!("\n{faults}"));
        signature.check(&mut content, options).map_err(invalid)?;
        signature.decode(content, |reader| arg.read(reader)).map_err(invalid)
    }

    /// The content of an accepted elicitation.
    async fn elicit(&self, key: &str, question: Question) -> Result<Node<'static>, QuestionError> {
        let mut result = self.put(key, question).await?;
        let action = result.get("action").filter(|_| result.repeated_key().is_none());
        match action.and_then(Node::as_str) {
            Some("accept") => Ok(result.take("content").unwrap_or_default()),
            Some("decline") => Err(QuestionError::Declined),
            Some("cancel") => Err(QuestionError::Cancelled),
            _ => Err(QuestionError::Invalid("`action` must be accept, decline or cancel".into())),
        }
    }
}

fn unusable_form(error: SchemaError) -> QuestionError {
    QuestionError::Failed(error.to_string())
}

/// Whether a client can open this: a URL has a scheme, and escapes spaces and control characters.
fn is_absolute_url(url: &str) -> bool {
    let Some((scheme, rest)) = url.split_once(':') else { return false };
    let is_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    let needs_host = ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
    let has_host = rest.strip_prefix("//").is_some_and(|authority| {
        !authority.is_empty() && !authority.starts_with(['/', '?', '#', ':'])
    });
    let is_escaped = !rest.contains(|one: char| one.is_whitespace() || one.is_control());
    is_scheme && !rest.is_empty() && is_escaped && (has_host || !needs_host)
}

fn says_no(value: &Node<'_>) -> bool {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    ["false", "no", "n", "off", "0"].iter().any(|no| text.trim().eq_ignore_ascii_case(no))
}

/// A page that the user has agreed to open.
#[derive(Debug)]
pub struct UrlVisit {
    ctx: Ctx,
    id: String,
}

impl UrlVisit {
    /// Tells the client, while the call still runs, that the user has finished on the page.
    /// Only 2025-11-25 has a message for that.
    pub fn complete(self) {
        if self.ctx.revision() == Revision::V2025_11_25 {
            let completed = Notification::UrlCompleted(&self.id);
            self.ctx.send(encode::notification(self.ctx.revision(), completed, None));
        }
    }
}
