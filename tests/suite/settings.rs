//! Options at the start and at run time, and machines that allow less.

use std::fs;

use evenkeel_tests::{Builder, Peer, Server, report_skip};

fn builder() -> Builder {
    Server::builder().shards(2).in_memory()
}

#[test]
fn the_defaults_are_safe() {
    let server = Server::builder().start();
    let mut client = server.client();
    let mut get = |name: &str| client.call(&["CONFIG", "GET", name]).items()[1].text();
    let names = ["bind", "protected-mode", "appendonly", "appendfsync", "maxmemory-policy"];
    assert_eq!(names.map(&mut get), ["127.0.0.1 -::1", "yes", "yes", "everysec", "noeviction"]);
    let limit_bytes: u64 = get("maxmemory").parse().unwrap();
    assert_eq!(client.info("shards"), std::thread::available_parallelism().unwrap().to_string());
    assert_eq!(limit_bytes, client.info("total_system_memory").parse::<u64>().unwrap() / 100 * 75);
}

#[test]
fn the_stock_file_of_redis_starts_the_server() {
    let program = Peer::Redis.program("server");
    let Ok(stock) = fs::read_to_string(program.with_file_name("../etc/redis.conf")) else {
        return report_skip("the peer came without its redis.conf");
    };
    let server = builder().config(&stock.replace('\n', "\r\n")).option("pidfile", "pid").start();
    assert_eq!(
        fs::read_to_string(server.dir().join("pid")).unwrap(),
        format!("{}\n", server.pid())
    );
    server.client().check("CONFIG GET tcp-backlog", r#"["tcp-backlog", "511"]"#);
    evenkeel_tests::wait_until("it is logged", || server.log().contains("Ready"));
    assert_eq!(server.log().matches("jemalloc-bg-thread").count(), 1);
}

#[test]
fn rewritten_options_outlive_a_restart() {
    let mut server = builder().config("# ours\ntimeout 100\n").start();
    server.client().check("CONFIG SET timeout 200 maxmemory-policy allkeys-lru", "OK");
    server.client().check("CONFIG REWRITE", "OK");
    server.restart();
    server.client().check("CONFIG GET timeout", r#"["timeout", "200"]"#);
    assert_eq!(server.client().info("maxmemory_policy"), "allkeys-lru");
    assert!(fs::read_to_string(server.dir().join("test.conf")).unwrap().starts_with("# ours\n"));
}

#[test]
fn tuning_is_accepted_with_a_warning_and_what_cannot_be_honoured_is_refused() {
    let server = builder().option("loglevel", "warning").start();
    let mut client = server.client();
    assert!(client.run("CONFIG SET io-threads 4 replica-ignore-maxmemory no").is_error());
    client.check("CONFIG SET hz 100 timeout 7", "OK");
    client.check("CONFIG GET hz timeout", r#"["timeout", "7"]"#);
    evenkeel_tests::wait_until("it warns", || server.log().contains("hz has no effect"));
    assert!(!server.log().contains("io-threads"));
}

#[test]
fn no_client_can_redirect_a_file() {
    let server = builder().start();
    for name in
        ["dir", "dbfilename", "appenddirname", "appendfilename", "logfile", "pidfile", "include"]
    {
        assert!(server.client().call(&["CONFIG", "SET", name, "elsewhere"]).is_error(), "{name}");
    }
}

#[test]
fn a_small_memlock_limit_does_not_stop_the_server() {
    // The rings are charged to the limit only without this capability.
    let is_root = rustix::process::geteuid().is_root();
    let drop_capability = ["setpriv", "--bounding-set=-ipc_lock"].into_iter().filter(|_| is_root);
    let launcher = drop_capability.chain(["prlimit", "--memlock=4096"]);
    let server = builder().launcher(launcher).option("io-backend", "auto").start();
    let mut client = server.client();
    client.check("SET k v", "OK");
    if client.info("io_backend") == "epoll" {
        let reason = client.info("io_backend_reason");
        evenkeel_tests::wait_until("it says why", || server.log().contains(&reason));
    }
}

#[test]
fn a_small_limit_on_open_files_lowers_maxclients() {
    let server = builder().launcher(["prlimit", "--nofile=100"]).start();
    let mut client = server.client();
    let fitting: usize = client.info("maxclients").parse().unwrap();
    assert!(client.run("CONFIG SET maxclients 100").is_error());
    client.wait_for_info("connected_clients", "1");
    let mut others: Vec<_> = (1..fitting).map(|_| server.client()).collect();
    others.iter_mut().for_each(|other| other.check("PING", "PONG"));
    server.client().check_next("-ERR max number of clients reached");
}

#[test]
fn each_shard_is_pinned_to_a_cpu_of_its_own_while_they_last() {
    let server = builder().shards(3).start();
    let tasks = fs::read_dir(format!("/proc/{}/task", server.pid())).unwrap();
    let statuses =
        tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("status")).ok());
    let cpu = |status: String| -> usize {
        let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
        list.unwrap().trim().parse().unwrap()
    };
    let mut cpus: Vec<_> = statuses.filter(|it| it.starts_with("Name:\tshard-")).map(cpu).collect();
    assert_eq!(cpus.len(), 3);
    cpus.sort_unstable();
    cpus.dedup();
    assert!(cpus.len() >= std::thread::available_parallelism().unwrap().get().min(3));
}
