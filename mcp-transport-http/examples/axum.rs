// An existing axum app gains MCP at `/agent/mcp` and `/agent/sse`. The app's own login guards it,
// and each user sees only the tools that are theirs.
//
//     MEMBER_KEY=$(openssl rand -hex 16) ADMIN_KEY=$(openssl rand -hex 16) \
//         cargo run --example axum -- 127.0.0.1:8080

use std::{
    collections::HashMap,
    env,
    error::Error,
    io,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use mcp_server::{Ctx, Principal, Server, ToolError, service};
use mcp_transport_http::Http;
use tokio::net::TcpListener;

#[derive(Clone)]
struct User {
    name: &'static str,
    is_admin: bool,
}

type UsersByKey = HashMap<String, User>;

/// The app's state, which its pages and its tools share.
#[derive(Default)]
struct Board {
    posts: Mutex<Vec<String>>,
}

#[service]
impl Board {
    /// Read the message board.
    #[tool(read_only)]
    async fn read(&self) -> String {
        self.posts.lock().unwrap().join("\n")
    }

    /// Post to the message board, under the user's name.
    #[tool(destructive = false)]
    async fn post(&self, #[arg(max_length = 280)] text: &str, ctx: &Ctx) -> Result<(), ToolError> {
        let user = ctx.extension::<User>().ok_or("Log in first.")?;
        self.posts.lock().unwrap().push(format!("{}: {text}", user.name));
        Ok(())
    }

    /// Remove every post.
    #[tool(destructive)]
    async fn admin_clear(&self) {
        self.posts.lock().unwrap().clear();
    }
}

async fn log_in(
    State(users): State<Arc<UsersByKey>>,
    mut request: Request,
    next: Next,
) -> Response {
    let credentials = request.headers().get(header::AUTHORIZATION);
    let key = credentials.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let Some(user) = key.and_then(|key| users.get(key)) else {
        return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")]).into_response();
    };
    // The principal keeps one user's sessions, questions and tasks from another.
    request.extensions_mut().insert(Principal::new("board", user.name));
    request.extensions_mut().insert(user.clone());
    next.run(request).await
}

async fn serve(
    listener: TcpListener,
    users: UsersByKey,
    stop: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    let board = Arc::new(Board::default());
    let server =
        Server::new("board", "1.0.0").mount(Arc::clone(&board)).filter(|caller, _, name| {
            !name.starts_with("admin_")
                || caller.extensions.get().is_some_and(|user: &User| user.is_admin)
        });
    let app = Router::new()
        .route("/", get(async |State(board): State<Arc<Board>>| board.read().await))
        .nest_service("/agent", Http::new(server.clone()).into_service().await?)
        .layer(middleware::from_fn_with_state(Arc::new(users), log_in))
        .with_state(board);
    // axum waits for open streams, and only the server can end those.
    let shutdown = async move {
        stop.await;
        server.shut_down().await;
    };
    axum::serve(listener, app).with_graceful_shutdown(shutdown).await
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let key = |name| env::var(name).ok().filter(|key| !key.is_empty()).ok_or(format!("set {name}"));
    let users = UsersByKey::from([
        (key("MEMBER_KEY")?, User { name: "member", is_admin: false }),
        (key("ADMIN_KEY")?, User { name: "admin", is_admin: true }),
    ]);
    let listener = TcpListener::bind(env::args().nth(1).ok_or("usage: axum ADDRESS")?).await?;
    Ok(serve(listener, users, async { _ = tokio::signal::ctrl_c().await }).await?)
}
