//! Other clients while a script runs and runs.

use evenkeel_tests::{Client, Server, wait_until};

const BUSY: &str =
    "-BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.";

fn servers() -> impl Iterator<Item = Server> {
    [(1, "auto"), (4, "auto"), (1, "epoll"), (4, "epoll")].into_iter().map(|(shards, backend)| {
        let builder = Server::builder().shards(shards).option("io-backend", backend);
        builder.option("busy-reply-threshold", 100).option("appendonly", "yes").start()
    })
}

/// Sends a command that never ends, and waits until the server calls it busy.
fn start_endless(server: &Server, runner: &mut Client, command: &str) {
    let warnings = || server.log().matches("now get BUSY").count();
    let before = warnings();
    runner.send(command);
    wait_until("the script is busy", || warnings() > before);
}

fn assert_killed(runner: &mut Client) {
    let reply = runner.read().to_string();
    assert!(reply.starts_with("-ERR Script killed by user"), "{reply}");
}

#[test]
fn old_and_new_clients_get_busy_and_can_kill() {
    for server in servers() {
        let (mut runner, mut old) =
            (server.client(), Vec::from_iter((0..5).map(|_| server.client())));
        for (round, script) in [
            "while true do redis.call('get', 'a') end",
            "while true do pcall(function() while true do end end) end",
            "local function spin() while true do end end while true do xpcall(spin, spin) end",
            "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        ].into_iter().enumerate() {
            old.iter_mut().for_each(|client| client.check("SET a 1", "OK"));
            start_endless(&server, &mut runner, &format!("EVAL {script:?} 0"));
            let mut new = server.client().resp3();
            for client in old.iter_mut().chain([&mut new]) {
                client.check("SET a 2", BUSY);
                client.check("PING", BUSY);
                client.check("FUNCTION KILL", BUSY);
            }
            old[4].send("MULTI");
            let killer = if round % 2 == 0 { &mut new } else { &mut old[round] };
            killer.check("SCRIPT KILL", "OK");
            assert_killed(&mut runner);
            old[4].check_next("OK");
            old[4].check("EXEC", "[]");
            new.check("MGET a none", r#"["1", _]"#);
        }
    }
}

#[test]
fn only_a_client_with_the_password_can_kill_a_function() {
    let builder = Server::builder().option("busy-reply-threshold", 100);
    let server = builder.option("requirepass", "secret").start();
    let connect = || Client::try_connect(server.address()).unwrap();
    let mut runner = connect();
    runner.check("AUTH secret", "OK");
    runner.run(r##"FUNCTION LOAD "#!lua name=a\nredis.register_function('spin', function() while true do end end)""##);
    start_endless(&server, &mut runner, "FCALL spin 0");
    let mut new = connect();
    new.check("FUNCTION KILL", "-NOAUTH Authentication required.");
    new.check("SHUTDOWN NOSAVE", "-NOAUTH Authentication required.");
    new.check("AUTH secret", "OK");
    assert!(new.run("FUNCTION STATS").to_string().contains(r#"["fcall", "spin", "0"]"#));
    new.check("FUNCTION KILL", "OK");
    assert_killed(&mut runner);
    new.check("PING", "PONG");
}

#[test]
fn a_script_that_has_written_ends_only_with_the_server_and_leaves_nothing() {
    for mut server in servers() {
        let mut runner = server.client();
        runner.check("SET a before", "OK");
        start_endless(
            &server,
            &mut runner,
            r#"EVAL "redis.call('set', 'a', 'half') while true do end" 0"#,
        );
        let mut operator = server.client();
        assert!(operator.run("SCRIPT KILL").to_string().starts_with("-UNKILLABLE"));
        operator.check("SHUTDOWN", BUSY);
        operator.send("SHUTDOWN NOSAVE");
        assert!(server.wait_for_exit().success());
        server.start_again();
        server.client().check("GET a", r#""before""#);
    }
}
