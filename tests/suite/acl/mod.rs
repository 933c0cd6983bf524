//! Users and their rights.

mod files;
mod like_peers;
mod live;

use evenkeel_tests::{Builder, Client, Server};

fn builder() -> Builder {
    Server::builder().shards(3).in_memory()
}

/// A connection of a new user with these rules.
fn user(server: &Server, name: &str, rules: &str) -> Client {
    server.client().check(&format!("ACL SETUSER {name} reset on >secret {rules}"), "OK");
    let mut client = server.client();
    client.check(&format!("AUTH {name} secret"), "OK");
    client
}
