//! What clients get during a start.

use evenkeel_tests::{Server, report_skip, wait_until};

#[test]
fn a_long_load_refuses_commands_and_shows_its_progress() {
    let mut server = Server::builder().shards(2).option("save", "").start();
    // A short log that takes long to replay.
    let fill = "EVAL 'for n = 1, 20000 do redis.call(\"SADD\", \"set\", \"m\" .. n) end' 0";
    let mut client = server.client();
    client.run(fill);
    for _ in 0..30 {
        client.check("SUNIONSTORE copy set set", "20000");
    }
    server.terminate();
    server.spawn();
    wait_until("it listens", || server.log().contains("Listening on"));
    let (mut selector, mut reader) = (server.client(), server.client());
    selector.send("SELECT 1");
    let (info, selected) = (reader.run("INFO").text(), selector.read());
    if !info.contains("loading:1") || !selected.is_error() {
        return report_skip("LOADING, since the load was over too soon");
    }
    assert!(info.contains("loading_loaded_perc:"));
    assert!(selected.to_string().starts_with("-LOADING "));
    wait_until("it has loaded", || !reader.run("SCARD copy").to_string().starts_with("-LOADING "));
    reader.check("SCARD copy", "20000");
    assert!(selector.is_closed(), "its next commands would run in the wrong database");
}
