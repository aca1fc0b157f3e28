//! Check 4: whatever the encoder writes for a revision is valid there, and has no undeclared key.

mod messages;
mod samples;
mod undeclared;

use anyhow::{Context, Result};
use mcp_types::Revision;
use serde_json::Value;

use self::{messages::Encoded, samples::Samples, undeclared::undeclared};
use crate::{Report, referee::Referee};

/// The schemas that one revision's messages answer to.
struct Judge<'a> {
    core: &'a Referee,
    tasks: &'a Referee,
}

pub fn check(referees: &[Referee]) -> Result<Report> {
    let tasks = referees.iter().find(|referee| referee.is_extension).context("no extension")?;
    let mut faults = Vec::new();
    let mut count = 0;
    for core in referees.iter().filter(|referee| !referee.is_extension) {
        let name = &core.name;
        let revision =
            Revision::parse(name).with_context(|| format!("no `Revision` for {name}"))?;
        for full in [false, true] {
            for encoded in messages::all(revision, Samples { full }) {
                count += 1;
                if let Err(fault) = (Judge { core, tasks }).message(&encoded) {
                    let text = String::from_utf8_lossy(&encoded.bytes);
                    faults.push(format!("{name} {}: {fault} in {text}", encoded.definition));
                }
            }
        }
    }
    Ok(Report { summary: format!("{count} encoded model values validated"), faults })
}

impl Judge<'_> {
    fn message(&self, Encoded { definition, bytes }: &Encoded) -> Result<(), String> {
        let mut json: Value = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
        if json.get("jsonrpc").is_some() {
            // Only the frame is judged here: its payload has a definition of its own.
            let mut frame = json.clone();
            for key in ["params", "result"] {
                if let Some(Value::Object(payload)) = frame.get_mut(key) {
                    payload.retain(|key, _| key == "resultType");
                }
            }
            self.value("JSONRPCMessage", &frame)?;
        }
        if let Some(result) = json.get("result").filter(|_| json.get("jsonrpc").is_some()) {
            return self.value(definition, result);
        }
        if let Some(Value::Object(filter)) = json.pointer_mut("/params/notifications")
            && let Some(task_ids) = filter.remove_entry("taskIds")
        {
            let addition = Value::Object([task_ids].into_iter().collect());
            self.value("TaskSubscriptionAcknowledgedNotifications", &addition)?;
        }
        // The older definitions of methods leave out the frame.
        let has_bare_methods =
            self.core.definitions["CallToolRequest"]["properties"]["id"].is_null();
        if let Some(members) = json
            .as_object_mut()
            .filter(|members| has_bare_methods && members.contains_key("method"))
        {
            members.retain(|key, _| !matches!(key.as_str(), "jsonrpc" | "id"));
        }
        self.value(definition, &json)
    }

    fn value(&self, definition: &str, json: &Value) -> Result<(), String> {
        let referee =
            if self.core.definitions.contains_key(definition) { self.core } else { self.tasks };
        referee.validate(definition, json)?;
        match undeclared(json, &referee.definitions[definition], &referee.definitions, "")[..] {
            [] => Ok(()),
            ref keys => Err(format!("undeclared {}", keys.join(", "))),
        }
    }
}
