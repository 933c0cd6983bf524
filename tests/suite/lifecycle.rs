//! Starting, stopping and coming back.

use evenkeel_tests::{Contents, Server, report_skip, setting, testing_a_peer};

fn server_with_data() -> (Server, Contents) {
    let server = Server::builder().shards(3).option("appendfsync", "always").start();
    let mut client = server.client();
    client.check("MSET a 1 b 2 c 3", "OK");
    client.check("SELECT 9", "OK");
    client.check("SET lease 'two words' EX 5000", "OK");
    let contents = Contents::of(&server);
    assert_eq!(contents.0.len(), 4);
    (server, contents)
}

#[test]
fn the_suite_runs_on_the_back_end_that_it_asks_for() {
    if testing_a_peer() {
        return;
    }
    let backend = Server::builder().shards(1).start().client().info("io_backend");
    match setting::<String>("EVENKEEL_IO_BACKEND").filter(|wanted| wanted != "auto") {
        Some(wanted) => assert_eq!(backend, wanted),
        None if backend == "epoll" => report_skip("io_uring, which this machine does not allow"),
        None => assert_eq!(backend, "io_uring"),
    }
}

#[test]
fn sigterm_loses_nothing() {
    let (mut server, before) = server_with_data();
    server.restart();
    Contents::of(&server).assert_same(&before, "after SIGTERM");
}

#[test]
fn shutdown_loses_nothing() {
    let (mut server, before) = server_with_data();
    let mut client = server.client();
    client.send("SHUTDOWN");
    assert!(client.is_closed());
    assert!(server.wait_for_exit().success());
    server.start_again();
    Contents::of(&server).assert_same(&before, "after SHUTDOWN");
}

#[test]
fn data_returns_after_a_kill_on_another_number_of_shards() {
    let (mut server, before) = server_with_data();
    server.kill();
    server.set_option("shards", 2);
    server.start_again();
    Contents::of(&server).assert_same(&before, "after kill -9");
}
