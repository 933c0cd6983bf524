//! Scripts that take too much memory, stack or time.

use evenkeel_tests::Server;

#[test]
fn greedy_scripts_fail_alone() {
    let server = Server::builder().option("lua-memory-limit", "2mb").start();
    let mut client = server.client();
    client.run("SETRANGE big 500000 x");
    let shared = "local t = {string.rep('x', 9999)} for i = 1, 14 do t = {t, t, t, t} end";
    for (script, error) in [
        ("local t = {} for i = 1, 1e9 do t[i] = {} end", "not enough memory"),
        ("return string.rep('x', 2^30)", "not enough memory"),
        (
            "local t = {} for i = 1, 99 do redis.call('append', 'big', 'x') t[i] = redis.call('get', 'big') end",
            "not enough memory",
        ),
        ("return cjson.decode('[' .. string.rep('[],', 1e5) .. '1]')", "not enough memory"),
        (
            "return cmsgpack.unpack('\\220\\255\\255' .. string.rep('\\144', 65535))",
            "not enough memory",
        ),
        (&format!("{shared} return cjson.encode(t)"), "not enough memory"),
        (&format!("{shared} return cmsgpack.pack(t)"), "not enough memory"),
        (&format!("{shared} return t"), "larger than its memory limit"),
        ("local t = {} t[1] = t return t", "stack limit"),
        ("local t = {} t.map = {t} return t", "stack limit"),
        ("return cmsgpack.unpack(string.rep('\\145', 1e5))", "stack overflow"),
        ("local function f() return (('x'):gsub('x', f)) end return f()", "stack overflow"),
        ("return string.rep('a', 1e5):find(string.rep('a?', 1e5))", "pattern too complex"),
        ("redis.set_repl(redis.REPL_NONE)", "Only REPL_ALL"),
    ] {
        let reply = client.call(&["EVAL", script, "0"]).to_string();
        assert!(reply.starts_with("-ERR") && reply.contains(error), "{script}: {reply:.200}");
        client.check("EVAL \"return #string.rep('x', 1e5) + server.call('del', 'x')\" 0", "100000");
    }
}

#[test]
fn a_library_has_little_time_to_load() {
    let server = Server::builder().start();
    server.client().check(
        r##"FUNCTION LOAD "#!lua name=slow\nwhile true do end""##,
        "-ERR Error registering functions: ERR FUNCTION LOAD timeout",
    );
}
