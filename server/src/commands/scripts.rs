//! EVAL and FCALL. The engine runs the script; this is its way to the server.

use evenkeel_engine::Result;
use evenkeel_engine::args::Args;
use evenkeel_engine::commands::spec::{Command, KeyShape, Shape};
use evenkeel_engine::exec::Session;
use evenkeel_engine::reply::Reply;
use evenkeel_engine::script::Program::{self, Digest, Function, Source};
use evenkeel_engine::script::{self, Host};
use evenkeel_engine::tx::{Read, Update};

use super::{ANY, Call, Found, ONE, SOME, builtins};
use crate::acl::Context;
use crate::busy::StandIn;

/// With these a command has the flag `Writes`, though only the script knows whether it does.
const KEYS: Shape = SOME.with_keys::<Update>(KeyShape::Counted);
const READ_KEYS: Shape = SOME.with_keys::<Read>(KeyShape::Counted);

builtins! { Scripting;
    /// Runs a Lua script, atomically.
    "EVAL"(script: ONE, keys: KEYS, args: ANY) => Exclusive(|call, session, out| run(call, session, Source, false, out)), [NoScript];
    /// Runs a Lua script that may only read.
    "EVAL_RO"(script: ONE, keys: READ_KEYS, args: ANY) => Exclusive(|call, session, out| run(call, session, Source, true, out)), [NoScript];
    /// Runs the kept script with this SHA-1.
    "EVALSHA"(sha1: ONE, keys: KEYS, args: ANY) => Exclusive(|call, session, out| run(call, session, Digest, false, out)), [NoScript];
    /// Runs a kept script that may only read.
    "EVALSHA_RO"(sha1: ONE, keys: READ_KEYS, args: ANY) => Exclusive(|call, session, out| run(call, session, Digest, true, out)), [NoScript];
    /// Runs a library's function, atomically.
    "FCALL"(function: ONE, keys: KEYS, args: ANY) => Exclusive(|call, session, out| run(call, session, Function, false, out)), [NoScript];
    /// Runs a function that has the flag `no-writes`.
    "FCALL_RO"(function: ONE, keys: READ_KEYS, args: ANY) => Exclusive(|call, session, out| run(call, session, Function, true, out)), [NoScript];
}

fn run(
    call: &mut Call,
    session: &mut Session,
    program: Program,
    read_only: bool,
    out: &mut Reply,
) -> Result<()> {
    let (db, args) = (call.client.db, call.args);
    let result = script::run(
        session,
        &mut Hook { call, stand_in: None },
        script::Call { program, read_only, db, args },
        out,
    );
    call.client.db = db;
    result
}

/// Sees every command that a script calls.
struct Hook<'a, 'b> {
    call: &'a mut Call<'b>,
    stand_in: Option<StandIn>,
}

impl Hook<'_, '_> {
    fn authorize(&mut self, name: &str, args: Args<'_>) -> Result<()> {
        self.call.client.authorize(self.call.server, name, args, Context::Script)
    }
}

impl Host for Hook<'_, '_> {
    fn admit(&mut self, _: usize, command: &'static Command, args: Args<'_>) -> Result<()> {
        self.authorize(command.name, args)
    }

    fn call(
        &mut self,
        session: &mut Session<'_>,
        db: &mut usize,
        args: Args<'_>,
        out: &mut Reply,
    ) -> Option<Result<()>> {
        Some(script::callable(super::BUILTINS.lookup(args)?).and_then(|builtin| {
            self.authorize(builtin.name, args)?;
            let (server, client) = (self.call.server, &mut *self.call.client);
            let mut call = Call { server, client, args, in_exec: true };
            let result = call.run_nested(builtin, true, session, out);
            *db = call.client.db;
            result
        }))
    }

    fn while_slow(&mut self) {
        self.stand_in.get_or_insert_with(|| StandIn::new(self.call.server.clone())).pulse();
    }

    fn permits(&mut self, db: usize, args: Args<'_>) -> Result<bool> {
        let user = self.call.client.login.user();
        Found::lookup(args).map(|found| user.check(found.name(), args, db).is_ok())
    }
}
