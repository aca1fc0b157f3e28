//! Handlers that ask the user, the model or the client. Each is written once for both eras.

use mcp_server::{ClientCapabilities, Ctx, QuestionError, Sampling, service};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

pub type Answer = Result<String, QuestionError>;

/// Has the user fill in a form with one text field.
pub async fn ask_text(ctx: &Ctx, key: &str, message: &str, field: &str) -> Answer {
    let form =
        json!({"type": "object", "properties": {field: {"type": "string"}}, "required": [field]});
    let filled: Value = ctx.ask_with_schema(key, message, form).await?;
    Ok(filled[field].as_str().expect("the form requires it").into())
}

pub async fn ask_name(ctx: &Ctx) -> Answer {
    ask_text(ctx, "user_name", "What is your name?", "name").await
}

async fn ask_model(ctx: &Ctx, key: &str, prompt: &str) -> Answer {
    Ok(ctx.sample(key, Sampling::new(prompt, 100)).await?.text())
}

async fn ask_roots(ctx: &Ctx) -> Answer {
    let uris: Vec<_> = ctx.roots("client_roots").await?.into_iter().map(|root| root.uri).collect();
    Ok(format!("Roots: {}", uris.join(", ")))
}

#[derive(Deserialize, JsonSchema)]
struct Account {
    /// User's response
    username: String,
    /// User's email address
    email: String,
}

#[derive(Deserialize, JsonSchema)]
struct Consent {
    ok: bool,
}

pub struct Questions;

#[service]
impl Questions {
    /// Pass a prompt to the client's model.
    #[tool]
    async fn test_sampling(&self, ctx: &Ctx, prompt: &str) -> Answer {
        Ok(format!("LLM response: {}", ask_model(ctx, "reply", prompt).await?))
    }

    /// Ask for an account.
    #[tool]
    async fn test_elicitation(&self, ctx: &Ctx, message: &str) -> Answer {
        let Account { username, email } = ctx.ask("account", message).await?;
        Ok(format!("User response: {username}, {email}"))
    }

    /// Show a form with a default of each type.
    #[tool]
    async fn test_elicitation_sep1034_defaults(&self, ctx: &Ctx) -> Answer {
        let fields = json!({
            "name": {"type": "string", "default": "John Doe"},
            "age": {"type": "integer", "default": 30},
            "score": {"type": "number", "default": 95.5},
            "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
            "verified": {"type": "boolean", "default": true},
        });
        show_form(ctx, fields).await
    }

    /// Show a form with each kind of choice.
    #[tool]
    async fn test_elicitation_sep1330_enums(&self, ctx: &Ctx) -> Answer {
        let untitled = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
        let titled = [1, 2, 3]
            .map(|n| json!({"const": format!("value{n}"), "title": format!("Option {n}")}));
        let fields = json!({
            "untitledSingle": untitled,
            "titledSingle": {"type": "string", "oneOf": titled},
            "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
            "untitledMulti": {"type": "array", "items": untitled},
            "titledMulti": {"type": "array", "items": {"anyOf": titled}},
        });
        show_form(ctx, fields).await
    }

    /// Greet the user by name.
    #[tool(replay)]
    async fn test_input_required_result_elicitation(&self, ctx: &Ctx) -> Answer {
        Ok(format!("Hello, {}!", ask_name(ctx).await?))
    }

    /// Ask the model a question.
    #[tool(replay)]
    async fn test_input_required_result_sampling(&self, ctx: &Ctx) -> Answer {
        ask_model(ctx, "capital_question", "What is the capital of France?").await
    }

    /// List the client's roots.
    #[tool(replay)]
    async fn test_input_required_result_list_roots(&self, ctx: &Ctx) -> Answer {
        ask_roots(ctx).await
    }

    /// Wait for consent, which only the right state can deliver.
    #[tool]
    async fn test_input_required_result_request_state(&self, ctx: &Ctx) -> Answer {
        let Consent { ok } = ctx.ask("confirm", "Please confirm").await?;
        Ok(format!("state-ok: {ok}"))
    }

    /// Ask for consent, with sealed state.
    #[tool(replay)]
    async fn test_input_required_result_tampered_state(&self, ctx: &Ctx) -> Answer {
        self.test_input_required_result_request_state(ctx).await
    }

    /// Ask three things in one round.
    #[tool]
    async fn test_input_required_result_multiple_inputs(&self, ctx: &Ctx) -> Answer {
        let greeting = ask_model(ctx, "greeting", "Generate a greeting");
        let (name, greeting, roots) = tokio::try_join!(ask_name(ctx), greeting, ask_roots(ctx))?;
        Ok(format!("{greeting} {name}. {roots}"))
    }

    /// Ask two things in turn.
    #[tool(replay)]
    async fn test_input_required_result_multi_round(&self, ctx: &Ctx) -> Answer {
        let name = ask_text(ctx, "step1", "Step 1: What is your name?", "name").await?;
        let color = ask_text(ctx, "step2", "Step 2: What is your favorite color?", "color").await?;
        Ok(format!("{name} likes {color}."))
    }

    /// Get a name from the user if the client has forms, and otherwise from the model.
    #[tool]
    async fn test_input_required_result_capabilities(&self, ctx: &Ctx) -> Answer {
        if ctx.capabilities().contains(ClientCapabilities::FORMS) {
            return ask_name(ctx).await;
        }
        ask_model(ctx, "name", "Make up a name").await
    }

    /// Need sampling.
    #[tool]
    async fn test_missing_capability(&self, ctx: &Ctx) -> Answer {
        ask_model(ctx, "reply", "Say anything").await
    }

    /// Report progress, and then ask.
    #[tool]
    async fn test_streaming_elicitation(&self, ctx: &Ctx) -> Answer {
        ctx.progress(1.0, 2.0);
        ask_name(ctx).await
    }

    /// A prompt that asks for its context.
    #[prompt]
    async fn test_input_required_result_prompt(&self, ctx: &Ctx) -> Answer {
        ask_text(ctx, "user_context", "What context should the prompt use?", "context").await
    }
}

async fn show_form(ctx: &Ctx, fields: Value) -> Answer {
    let form = json!({"type": "object", "properties": fields});
    let filled: Value = ctx.ask_with_schema("form", "Please fill this in", form).await?;
    Ok(format!("Elicitation completed: action=accept, content={filled}"))
}
