//! CLIENT PAUSE.

use std::time::{Duration, Instant};

use super::start;

const MOMENT: Duration = Duration::from_millis(100);

#[test]
fn a_pause_of_writes_lets_reads_through_until_it_is_ended() {
    let server = start();
    let [mut admin, mut writer, mut queuer] = [(); 3].map(|()| server.client());
    queuer.check("MULTI", "OK");
    queuer.check("SET queued v", "QUEUED");
    admin.check("CLIENT PAUSE 9223372036854775807 WRITE", "OK");
    writer.send("SET k v");
    queuer.send("EXEC");
    assert!(writer.is_silent_for(MOMENT) && queuer.is_silent_for(MOMENT));
    admin.check("EXISTS k queued", "0");
    assert_eq!(admin.info("paused_actions"), "write");
    admin.check("CLIENT UNPAUSE", "OK");
    writer.check_next("OK");
    queuer.check_next("[OK]");
}

#[test]
fn a_pause_of_all_ends_by_itself() {
    let server = start();
    let (mut admin, mut reader, started) = (server.client(), server.client(), Instant::now());
    admin.check("CLIENT PAUSE -1", "-ERR timeout is negative");
    admin.check("CLIENT PAUSE 1 SOME", "-ERR CLIENT PAUSE mode must be WRITE or ALL");
    admin.check("CLIENT PAUSE 300", "OK");
    admin.send("PING");
    reader.check("GET k", "$-1");
    assert!(started.elapsed() >= Duration::from_millis(300));
    admin.check_next("PONG");
}
