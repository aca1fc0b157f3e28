//! What a handler needs of its call to pass it on to another server.

use mcp_types::{
    Revision, encode,
    json::{JsonText, Node},
    jsonrpc::Error,
    jsonrpc::meta_key,
    model::{Extension, LogLevel, Meta, Notification, Question, TASKS_EXTENSION, client_extension},
};

use super::Ctx;
use crate::base::{error::QuestionError, seal::random};

/// The members of `_meta` that concern only the request between this client and this server.
const OWN_META: [&str; 5] = [
    "progressToken",
    meta_key::PROTOCOL_VERSION,
    meta_key::CLIENT_CAPABILITIES,
    meta_key::CLIENT_INFO,
    meta_key::LOG_LEVEL,
];

/// For proxies.
impl Ctx {
    /// The request's `_meta`, without the progress token and the members that carry the revision,
    /// the client's name and capabilities, and the log level.
    pub fn all_meta(&self) -> Meta {
        let members = self.info().meta().members().iter();
        members
            .filter(|(key, _)| !OWN_META.contains(&&**key))
            .filter_map(|(key, value)| Some((key.to_string(), value.clone().into_value().ok()?)))
            .collect()
    }

    /// Every extension that the client declared, but for Tasks, which is among its
    /// [`capabilities`](Self::capabilities). A session keeps only those that this server has.
    pub fn client_extensions(&self) -> Vec<Extension> {
        let Some(capabilities) = self.info().meta().get(meta_key::CLIENT_CAPABILITIES) else {
            let kept = self.caller().client_extensions.iter().flat_map(|all| all.iter());
            return kept.map(|(id, settings)| Extension::new(id, settings)).collect();
        };
        let declared = capabilities.get("extensions").map_or(&[][..], Node::members);
        let extension = |id: &str| {
            let settings = client_extension(capabilities, id, self.revision())?;
            Some(Extension::new(id, JsonText::from(settings)))
        };
        let ids = declared.iter().map(|(id, _)| &**id);
        ids.filter(|id| *id != TASKS_EXTENSION).filter_map(extension).collect()
    }

    /// Puts any question to the client, and returns its result or its error as it came.
    ///
    /// The question is written for the client's revision. Neither it nor the answer is checked.
    pub async fn ask_raw(
        &self,
        key: &str,
        mut question: Question,
    ) -> Result<Result<JsonText, Error>, QuestionError> {
        // One that was asked under 2026-07-28 has no id, and 2025-11-25 needs one.
        if let Question::Url { id, .. } = &mut question
            && id.is_empty()
        {
            *id = format!("{:032x}", random());
        }
        let answer = self.await_answer(key, question).await?;
        Ok(answer.map(|result| JsonText::from(&result)))
    }

    /// The least severe log message that the client wants, if it wants any.
    pub fn log_level(&self) -> Option<LogLevel> {
        self.state().round.log_level
    }

    /// Whether the request has a progress token.
    pub fn wants_progress(&self) -> bool {
        self.state().round.progress_token.is_some()
    }

    /// Tells the client that the user has finished on the page of the URL question with this id.
    /// Only 2025-11-25 has a message for that.
    pub fn url_completed(&self, id: &str) {
        if self.revision() == Revision::V2025_11_25 {
            self.send(encode::notification(self.revision(), Notification::UrlCompleted(id), None));
        }
    }
}
