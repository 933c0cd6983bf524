//! What operators and their tools use.

mod loading;
mod metrics;
mod monitor;
mod pause;
mod statistics;
mod tracking;

use evenkeel_tests::{Client, Server, Value};

fn start() -> Server {
    Server::builder().shards(4).in_memory().start()
}

/// All that a client receives before the answer to a PING that it sends now.
fn drain(client: &mut Client) -> Vec<Value> {
    client.send("PING drained");
    let is_more = |value: &Value| !value.to_string().contains("\"drained\"");
    std::iter::repeat_with(|| client.read()).take_while(is_more).collect()
}
