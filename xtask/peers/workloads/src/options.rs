//! The command line of every benchmark server.

use std::net::SocketAddr;
use std::path::PathBuf;

/// The `iss` claim of the benchmark's token.
pub const ISSUER: &str = "https://auth.example.com";
/// The `aud` claim of the benchmark's token.
pub const AUDIENCE: &str = "https://mcp.example.com/mcp";

const USAGE: &str = "usage: SERVER ADDRESS|stdio [--tools COUNT] [--jwks FILE]";

/// What the harness asks of a server.
pub struct Options {
    /// Where to listen; `None` means stdio.
    pub address: Option<SocketAddr>,
    /// When given, the only tools are `add` and its copies with these names.
    pub copies_of_add: Option<Vec<String>>,
    /// When given, every request needs a token signed by the key in this file.
    pub jwks: Option<PathBuf>,
}

impl Options {
    /// Reads the command line, and panics on a wrong one.
    pub fn from_command_line() -> Self {
        let mut arguments = std::env::args().skip(1);
        let place = arguments.next().expect(USAGE);
        let mut options = Self {
            address: (place != "stdio").then(|| place.parse().expect(USAGE)),
            copies_of_add: None,
            jwks: None,
        };
        while let Some(flag) = arguments.next() {
            let value = arguments.next().expect(USAGE);
            match flag.as_str() {
                "--tools" => {
                    let numbers = 1..value.parse::<usize>().expect(USAGE);
                    options.copies_of_add = Some(numbers.map(|n| format!("add_{n}")).collect());
                }
                "--jwks" => options.jwks = Some(value.into()),
                _ => panic!("{USAGE}"),
            }
        }
        options
    }
}
