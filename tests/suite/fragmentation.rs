//! Large values that outlast their neighbours must not keep the neighbours' memory.

use evenkeel_tests::{Contents, Server, split, wait_until};

/// Grows `keys` values in step, so that their allocations interleave, and deletes seven of eight.
fn survivors_are_packed(keys: usize, elements: usize, templates: &[&str]) {
    let server = Server::builder().in_memory().shards(2).start();
    let mut client = server.client();
    let mut steps =
        (0..elements).flat_map(|element| (0..keys).map(move |key| (key, element))).peekable();
    while steps.peek().is_some() {
        let commands = steps.by_ref().take(2000).map(|(key, element)| {
            let template = templates[key / 8 % templates.len()];
            split(&template.replace('K', &key.to_string()).replace('#', &format!("{element:0200}")))
        });
        client.pipeline(&commands.collect::<Vec<_>>());
    }
    let full_bytes: usize = client.info("used_memory").parse().unwrap();
    let full_resident_bytes = server.resident_bytes() as usize;
    let deletions = (0..keys).filter(|key| key % 8 != 0).map(|key| split(&format!("DEL {key}")));
    client.pipeline(&deletions.collect::<Vec<_>>());
    let contents = Contents::of(&server);
    wait_until("the holes are filled", || {
        client.info("allocator_frag_bytes").parse::<usize>().unwrap() < full_bytes / 8
            && (server.resident_bytes() as usize) < full_resident_bytes - full_bytes / 2
    });
    Contents::of(&server).assert_same(&contents, "after the values have moved");
}

#[test]
fn small_ones_move_whole() {
    survivors_are_packed(100_000, 1, &["XADD K * field #"]);
}

#[test]
fn big_ones_move_in_pieces() {
    let templates = [
        "rpush K #",
        "sadd K #",
        "zadd K 1 #",
        "hset K # #",
        "hsetex K ex 1000 fields 1 # v",
        "xadd K * field #",
    ];
    survivors_are_packed(8 * 2 * templates.len(), 2500, &templates);
}
