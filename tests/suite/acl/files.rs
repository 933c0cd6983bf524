//! Users in the configuration file and in an ACL file.

use std::fs;

use super::{builder, user};

const RULES: &str = "~a\\x22* %R~é &c +@read -get +select|1 db=0,3 (~s* +set resetdbs)";

#[test]
fn an_acl_file_is_saved_and_loaded_whole() {
    let text = "\u{feff}# people\r\n\r\nUSER  old on >pw +ping\r\n";
    let mut server = builder().file("users.acl", text).option("aclfile", "users.acl").start();
    let (mut admin, mut old, path) =
        (server.client(), server.client(), server.dir().join("users.acl"));
    old.check("AUTH old pw", "OK");
    let mut new = user(&server, "new", RULES);
    admin.check("ACL SAVE", "OK");
    let (saved, users) = (fs::read_to_string(&path).unwrap(), admin.run("ACL LIST"));
    assert!(!saved.contains("secret"));

    fs::write(&path, "user a on\nuser b hunter2\n").unwrap();
    let error = admin.run("ACL LOAD").to_string();
    assert!(error.contains("users.acl, line 2") && !error.contains("hunter2"), "{error}");
    assert_eq!(admin.run("ACL LIST"), users);

    fs::write(&path, text).unwrap();
    admin.check("ACL LOAD", "OK");
    assert!(new.is_closed());
    old.check("PING", "PONG");

    fs::write(&path, saved).unwrap();
    server.restart();
    assert_eq!(server.client().run("ACL LIST"), users);
}

#[test]
fn requirepass_holds_unless_the_file_declares_the_default_user() {
    let builder = builder().file("users.acl", "user a on\n").option("aclfile", "users.acl");
    let server = builder.option("requirepass", "pw").start();
    let mut admin = server.client();
    admin.check("AUTH pw", "OK");
    admin.check("ACL LOAD", "OK");
    server.client().check("PING", "-NOAUTH Authentication required.");
}

#[test]
fn user_lines_are_read_and_rewritten() {
    let mut server = builder().config("user gone on\nUser kept on '>two words' +ping\n").start();
    let mut admin = server.client();
    user(&server, "new", RULES);
    admin.check("ACL DELUSER gone", "1");
    admin.check("CONFIG REWRITE", "OK");
    let users = admin.run("ACL LIST");
    server.restart();
    assert_eq!(server.client().run("ACL LIST"), users);
    server.client().check("AUTH kept 'two words'", "OK");
}

#[test]
fn the_default_user_can_be_turned_off() {
    let builder = builder().config("user default off\n");
    let server = builder.option("user", "a on >pw -@all +ping").start();
    let mut client = server.client();
    client.check("PING", "-NOAUTH Authentication required.");
    assert!(client.run("AUTH default x").is_error());
    client.check("AUTH a pw", "OK");
    client.check("PING", "PONG");
}

#[test]
fn a_fault_stops_the_start_and_shows_no_password() {
    for (text, cause) in [
        ("\nuser a on >hunter2 +nothing", "line 2: user a: rule '+nothing'"),
        ("user a on hunter2", "line 1: user a"),
        ("user a <hunter2", "does not exist"),
        ("aclfile absent.acl", "absent.acl"),
        ("aclfile test.conf\nuser a on", "keep one"),
    ] {
        let log = builder().config(text).try_start().err().expect(text);
        assert!(log.contains(cause) && !log.contains("hunter2"), "{log}");
    }
}
