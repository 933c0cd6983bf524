//! The same scripts and commands get the same replies as in Redis, in both protocols.

use evenkeel_tests::{Command, Contents, Peer, Server, show, split};

fn assert_like_redis(commands: &[Command]) {
    let (ours, theirs) = (Server::builder().shards(4).start(), Peer::Redis.builder().start());
    let mut mismatches = Vec::new();
    for mut clients in
        [[ours.client(), theirs.client()], [ours.client().resp3(), theirs.client().resp3()]]
    {
        for command in commands {
            let [ours, theirs] = clients.each_mut().map(|client| client.call(command).to_string());
            if ours != theirs {
                mismatches.push(format!("{}\n   ours: {ours}\n  Redis: {theirs}", show(command)));
            }
        }
        assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    }
    Contents::of(&ours).assert_same(&Contents::of(&theirs), "after the scripts");
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with("-- "))
}

fn eval(script: &str) -> Command {
    ["EVAL", script, "2", "k1", "k2", "first", "12"].map(Vec::from).into()
}

#[test]
fn scripts() {
    assert_like_redis(&Vec::from_iter(lines(include_str!("scripts.txt")).map(eval)));
}

#[test]
fn commands() {
    assert_like_redis(&Vec::from_iter(lines(include_str!("commands.txt")).map(split)));
}

/// Both sides draw the same values from the same seed, encode them, and decode them whole and damaged.
#[test]
fn codecs_on_random_values() {
    let with_seed = |seed| eval(&format!("math.randomseed({seed}) {}", include_str!("codecs.lua")));
    assert_like_redis(&Vec::from_iter((0..400).map(with_seed)));
}
