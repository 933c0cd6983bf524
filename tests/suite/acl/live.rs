//! Rights that change under open connections, and the ways around the dispatcher.

use evenkeel_tests::wait_until;

use super::{builder, user};

#[test]
fn a_change_holds_for_the_next_command_on_every_thread() {
    let server = builder().start();
    let mut admin = server.client();
    let mut clients = [(); 6].map(|()| user(&server, "u", "+@all ~* &*"));
    admin.check("ACL SETUSER u -get", "OK");
    for client in &mut clients {
        client.check("GET k", "-NOPERM User u has no permissions to run the 'get' command");
    }
    assert_eq!(admin.info("acl_access_denied_cmd"), "6");
    assert_eq!(admin.run("CLIENT LIST").text().matches(" user=u ").count(), 6);
    admin.check("ACL SETUSER u +get off", "OK");
    clients.iter_mut().for_each(|client| client.check("GET k", "$-1"));
    assert!(server.client().run("AUTH u secret").is_error());
    admin.check("CLIENT KILL USER u", "6");
}

#[test]
fn a_removed_user_loses_its_connections_even_if_its_name_comes_back() {
    let server = builder().start();
    let mut clients = [(); 3].map(|()| user(&server, "u", "+@all ~* &*"));
    clients[0].send("BLPOP list 0");
    clients[1].run("SUBSCRIBE news");
    server.client().wait_for_info("blocked_clients", "1");
    clients[2].send_raw(b"MULTI\r\nACL DELUSER u\r\nPING\r\nEXEC\r\n");
    user(&server, "v", "");
    (0..3).for_each(|_| drop(clients[2].read()));
    assert!(clients[2].read().items()[1].is_error());
    user(&server, "u", "+@all ~* &*").check("PING", "PONG");
    assert!(clients.iter_mut().all(|client| client.is_closed()));
}

#[test]
fn subscriptions_and_waits_end_with_their_rights() {
    let server = builder().start();
    let mut admin = server.client();
    let [mut kept, mut cut, mut waits, mut denied] =
        [(); 4].map(|()| user(&server, "u", "+@all ~* &*"));
    kept.run("SUBSCRIBE a1");
    cut.run("PSUBSCRIBE a1*");
    waits.send("BLPOP a 0");
    denied.send("BLPOP b 0");
    admin.wait_for_info("blocked_clients", "2");
    admin.check("ACL SETUSER u resetchannels &a* resetkeys ~a", "OK");
    assert!(cut.is_closed());
    denied.check_next("-NOPERM ACL rules changed while blocked");
    admin.check("PUBLISH a1 x", "1");
    kept.check_next(r#"["message", "a1", "x"]"#);
    admin.check("RPUSH a x", "1");
    waits.check_next(r#"["a", "x"]"#);
}

#[test]
fn a_script_cannot_leave_its_databases() {
    let server = builder().start();
    let mut client = user(&server, "u", "+@all ~* db=0");
    for call in ["'select', 1", "'move', 'k', 1", "'swapdb', 0, 1", "'flushall'"] {
        let reply = client.run(&format!("EVAL \"return redis.call({call})\" 0")).to_string();
        assert!(reply.starts_with("-ERR ACL failure in script: No permissions"), "{reply}");
    }
}

#[test]
fn killing_a_busy_script_takes_the_right_to() {
    let server = builder().option("busy-reply-threshold", 50).start();
    let (mut runner, mut limited) = (server.client(), user(&server, "u", "+get"));
    runner.send("EVAL 'while true do end' 0");
    wait_until("the script is busy", || server.log().contains("now get BUSY"));
    let mut newcomer = server.client();
    newcomer.check("AUTH u secret", "OK");
    for client in [&mut limited, &mut newcomer] {
        assert!(client.run("SHUTDOWN NOSAVE").to_string().starts_with("-NOPERM"));
        assert!(client.run("SCRIPT KILL").to_string().starts_with("-NOPERM"));
    }
    server.client().check("SCRIPT KILL", "OK");
    newcomer
        .check("ACL WHOAMI", "-NOPERM User u has no permissions to run the 'acl|whoami' command");
}

#[test]
fn a_failed_config_set_leaves_the_passwords_alone() {
    let server = builder().start();
    let mut admin = server.client();
    admin.check("ACL SETUSER default >kept", "OK");
    assert!(admin.run("CONFIG SET requirepass other maxclients 0").is_error());
    server.client().check("PING", "-NOAUTH Authentication required.");
    server.client().check("AUTH kept", "OK");
}

#[test]
fn the_log_is_bounded_and_passwords_are_random() {
    let server = builder().option("acllog-max-len", 3).start();
    let mut client = server.client();
    (0..9).for_each(|number| drop(client.run(&format!("AUTH user{number} guess"))));
    assert_eq!(client.run("ACL LOG").items().len(), 3);
    assert!(!client.run("ACL LOG").to_string().contains("guess"));
    client.check("ACL LOG RESET", "OK");
    client.check("ACL LOG", "[]");
    assert_ne!(client.run("ACL GENPASS"), client.run("ACL GENPASS"));
    assert_eq!(
        ["", "5"].map(|bits| client.run(&format!("ACL GENPASS {bits}")).text().len()),
        [64, 2]
    );
}
