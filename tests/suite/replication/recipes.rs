//! Failover by Sentinel and sharding by twemproxy, as docs/scaling.md describes them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use evenkeel_tests::{Port, Value, report_skip};

use super::*;

const NUTCRACKER: &str = "/usr/sbin/nutcracker";

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn sentinels_replace_a_killed_primary() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let venv = Command::new(package.join("../scripts/python-env")).arg("redis").output().unwrap();
    let python = Path::new(str::from_utf8(&venv.stdout).unwrap().trim_end()).join("bin/python");

    let [mut primary, replicas @ ..] = [2, 3, 1].map(|shards| evenkeel(shards).config("").start());
    replicas.iter().for_each(|replica| follow(replica, &primary));
    let config = format!(
        "sentinel monitor main 127.0.0.1 {} 2\nsentinel down-after-milliseconds main 1000\n\
         sentinel failover-timeout main 3000\n",
        primary.port()
    );
    let sentinel = || Peer::Redis.sentinel(&config).start();
    let sentinels = [(); 3].map(|()| sentinel());
    for sentinel in &sentinels {
        wait_until("the Sentinels know everyone", || {
            let known = sentinel.client().run("SENTINEL MASTER main");
            ["num-slaves", "num-other-sentinels"].iter().all(|it| known.field(it).text() == "2")
        });
    }

    let mut client = Command::new(python);
    client.arg(package.join("python/sentinel_client.py")).stdout(Stdio::piped());
    let client = client.args(sentinels.each_ref().map(|it| it.port().to_string()));
    let mut client = Running(client.spawn().unwrap());
    let said = BufReader::new(client.0.stdout.take().unwrap()).lines().next();
    assert_eq!(said.unwrap().unwrap(), "ready");
    primary.kill();
    assert!(client.0.wait().unwrap().success(), "the client lost a write, or its primary");

    let is_primary = |server: &&Server| server.client().info("role") == "master";
    wait_until("there is one primary", || replicas.iter().filter(is_primary).count() == 1);
    let (promoted, other): (Vec<_>, Vec<_>) = replicas.iter().partition(is_primary);
    assert_equal(other[0], promoted[0], "after the failover");
    let file = |server: &Server| fs::read_to_string(server.dir().join("test.conf")).unwrap();
    assert!(file(other[0]).contains(&format!("replicaof 127.0.0.1 {}", promoted[0].port())));
    assert!(!file(promoted[0]).contains("replicaof 127"));
}

#[test]
fn twemproxy_spreads_keys_over_servers() {
    if !Path::new(NUTCRACKER).exists() {
        return report_skip("sharding behind twemproxy: install Debian's nutcracker");
    }
    let servers = [1, 2, 3].map(|shards| evenkeel(shards).start());
    let [port, stats_port] = [(); 2].map(|()| Port::claim());
    let mut config = format!(
        "cache:\n  listen: 127.0.0.1:{}\n  redis: true\n  hash: fnv1a_64\n  hash_tag: \"{{}}\"\n  \
         distribution: ketama\n  auto_eject_hosts: false\n  servers:\n",
        port.number
    );
    for (number, server) in servers.iter().enumerate() {
        config += &format!("    - {}:1 part{number}\n", server.address());
    }
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("proxy.yml"), config).unwrap();
    let mut proxy = Command::new(NUTCRACKER);
    proxy.args([
        "-c",
        "proxy.yml",
        "-o",
        "log",
        "-a",
        "127.0.0.1",
        "-s",
        &stats_port.number.to_string(),
    ]);
    let _proxy = Running(proxy.current_dir(&dir).spawn().unwrap());
    let connect = || Client::try_connect(("127.0.0.1", port.number));
    wait_until("the proxy listens", || connect().is_ok());

    let mut client = connect().unwrap();
    let keys: Vec<_> = (0..300).map(|number| format!("{number}:key")).collect();
    keys.iter().for_each(|key| client.check(&format!("SET {key} {key}"), "OK"));
    let values = client.run(&format!("MGET {}", keys.join(" ")));
    assert_eq!(values.items(), keys.iter().map(Value::bulk).collect::<Vec<_>>());
    let sizes = servers.each_ref().map(|server| server.client().run("DBSIZE").int());
    assert!(sizes.iter().sum::<i64>() == 300 && !sizes.contains(&0), "{sizes:?}");
    client.check("SADD {user}:a 1 2", "2");
    client.check("SADD {user}:b 2 3", "2");
    client.check("SINTERSTORE {user}:both {user}:a {user}:b", "1");
    client.check(&format!("DEL {}", keys.join(" ")), "300");
}
