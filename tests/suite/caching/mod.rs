//! Rules for each database, leases, and looking at or removing keys in bulk.

mod keys;
mod leases;
mod long_strings;
mod rules;

use evenkeel_tests::{Builder, Client, Server, split};

fn builder() -> Builder {
    Server::builder().shards(3).option("save", "").option("appendfsync", "no")
}

fn client_in(server: &Server, db: usize) -> Client {
    let mut client = server.client();
    client.check(&format!("SELECT {db}"), "OK");
    client
}

/// Runs a line for each number, which stands for `#` in it.
fn repeat(client: &mut Client, count: usize, line: &str) -> Vec<evenkeel_tests::Value> {
    let lines = (0..count).map(|number| split(&line.replace('#', &number.to_string())));
    client.pipeline(&lines.collect::<Vec<_>>())
}

fn crash(server: &mut Server) {
    // Without this, a write that the busy machine has made look stalled could be lost.
    server.client().run("WAITAOF 1 0 0");
    server.kill();
    server.start_again();
}

#[test]
fn the_guide_is_right() {
    let guide = include_str!("../../../docs/caching.md");
    let blocks = |kind| guide.split("```").filter_map(move |block| block.strip_prefix(kind));
    let server = builder().config(&String::from_iter(blocks("conf\n"))).start();
    let (mut client, mut token) = (server.client(), String::new());
    let lines: Vec<_> = blocks("text\n").flat_map(str::lines).collect();
    assert!(lines.len() > 20);
    for pair in lines.chunks(2) {
        let reply = client.run(&pair[0].strip_prefix("> ").unwrap().replace("<token>", &token));
        if pair[1].contains("<token>") {
            token = reply.items()[1].int().to_string();
        }
        assert_eq!(reply.to_string(), pair[1].replace("<token>", &token), "{}", pair[0]);
    }
}
