// Lets a model explore a SQLite database, and change it if the user agrees.
//
//     cargo run --example sqlite -- shop.db --stdio
//     cargo run --example sqlite -- shop.db --http 127.0.0.1:8080

mod database;
mod explorer;

use std::{env, error::Error, process::ExitCode, time::Duration};

use self::database::Database;

const TIME_LIMIT: Duration = Duration::from_secs(10);

#[tokio::main]
async fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let result = run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).await;
    result.inspect_err(|error| eprintln!("{error}")).unwrap_or(ExitCode::FAILURE)
}

async fn run(arguments: &[&str]) -> Result<ExitCode, Box<dyn Error>> {
    let server = |file: &str| Database::open(file.into(), TIME_LIMIT).map(explorer::server);
    match *arguments {
        [file, "--stdio"] => mcp_server::stdio::serve(server(file)?).await?,
        [file, "--http", address] => mcp_transport_http::serve(server(file)?, address).await?,
        _ => return Err("usage: sqlite FILE (--stdio | --http ADDRESS)".into()),
    }
    Ok(ExitCode::SUCCESS)
}
