//! A running script's way to the data: what it may call, and how long it has run.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Busy, Call, Flags, Host, Program};
use crate::args::Args;
use crate::commands;
use crate::commands::spec::{Command, Flag};
use crate::error::{Error, Result};
use crate::exec::{Admission, Session};
use crate::programs::lua::{Calls, Status};
use crate::reply::{Protocol, Reply};
use crate::tx::Expected;

/// When a script counts as slow, and how often its host is then called.
const PULSE: Duration = Duration::from_millis(2);
/// These are no writes, and yet they reach subscribers or the log.
const HAVE_EFFECTS: [&str; 3] = ["PUBLISH", "SPUBLISH", "PFCOUNT"];

pub struct Caller<'a, 's> {
    session: &'a mut Session<'s>,
    host: &'a mut dyn Host,
    status: &'s Status,
    call: Call<'a>,
    expected: &'a Expected,
    /// The protocol of the replies that it gets.
    protocol: Protocol,
    read_only: bool,
    /// Nothing is refused for lack of memory, because it said so or was checked up front.
    ignores_memory: bool,
    wrote: bool,
    /// The times of its first tick and of its last pulse. A short script never reads the clock.
    times: Option<(Instant, Instant)>,
    is_busy: bool,
    killed: bool,
}

impl<'a, 's> Caller<'a, 's> {
    /// Checks a script against the `flags` that it declares, if it declares any.
    #[inline]
    pub fn new(
        session: &'a mut Session<'s>,
        host: &'a mut dyn Host,
        call: Call<'a>,
        expected: &'a Expected,
        flags: Option<Flags>,
    ) -> Result<Self> {
        if let Some(flags) = flags.filter(|flags| !flags.has(Flags::NO_WRITES)) {
            if call.read_only {
                let reason = "Can not execute a script with write flag using *_ro command.";
                return Err(Error::invalid(reason));
            }
            session.common().bans.check(true)?;
            if !flags.has(Flags::ALLOW_OOM) && session.common().budget.is_exhausted() {
                return Err(Error::OutOfMemory);
            }
            refusal(session.log_admission())?;
        }
        session.origin_mut().in_script = true;
        Ok(Self {
            status: &session.common().scripts.status,
            session,
            host,
            call,
            expected,
            protocol: Protocol::Resp2,
            read_only: call.read_only || flags.is_some_and(|flags| flags.has(Flags::NO_WRITES)),
            ignores_memory: flags.is_some(),
            wrote: false,
            times: None,
            is_busy: false,
            killed: false,
        })
    }

    /// Once a script has written, nothing is refused: it could not be undone.
    #[inline]
    fn admit_write(&mut self, command: &Command) -> Result<()> {
        if self.wrote {
            return Ok(());
        }
        self.session.common().bans.check(true)?;
        refusal(match self.ignores_memory {
            true => self.session.log_admission(),
            false => self.session.admission(self.call.db, command),
        })
    }

    fn begin_writing(&mut self) -> Result<()> {
        if self.is_busy
            && let Some(busy) = &mut *self.status.busy.lock()
        {
            (self.killed, busy.wrote) = (busy.killed, !busy.killed);
        }
        self.wrote = !self.killed;
        self.check_alive()
    }

    fn pulse(&mut self, started: Instant, elapsed: Duration) {
        self.status.is_slow.store(true, Relaxed);
        let busy_after_ms = self.session.settings().scripts.busy_after_ms;
        if !self.is_busy && busy_after_ms > 0 && elapsed.as_millis() >= busy_after_ms.into() {
            tracing::warn!("a script has run for {busy_after_ms} ms; other clients now get BUSY");
            self.is_busy = true;
            *self.status.busy.lock() = Some(Busy {
                is_function: self.call.program == Program::Function,
                command: self.call.args.into(),
                read_only: self.call.read_only,
                started,
                wrote: self.wrote,
                killed: false,
            });
        }
        self.host.while_slow();
        if self.is_busy {
            self.killed = self.status.busy.lock().as_ref().is_some_and(|busy| busy.killed);
        }
    }

    fn check_alive(&self) -> Result<()> {
        match self.killed {
            true => Err(Error::invalid("Script killed by user with SCRIPT KILL...")),
            false => Ok(()),
        }
    }
}

impl Calls for Caller<'_, '_> {
    fn prefetch(&mut self) {
        self.session.tx(self.call.db).prefetch_items(self.expected);
    }

    fn call(&mut self, args: Args<'_>, out: &mut Reply) -> Result<()> {
        out.protocol = self.protocol;
        let Some(command) = commands::TABLE.lookup(args) else {
            let called = self.host.call(self.session, &mut self.call.db, args, out);
            return called.unwrap_or_else(|| Err(unknown_command()));
        };
        let command = callable(command)?;
        if self.read_only && (command.is(Flag::Writes) || HAVE_EFFECTS.contains(&command.name)) {
            return Err(Error::invalid("Write commands are not allowed from read-only scripts."));
        }
        if command.is(Flag::Writes) {
            self.admit_write(command)?;
        }
        self.host.admit(self.call.db, command, args)?;
        if command.is(Flag::Writes) && !self.wrote {
            self.begin_writing()?;
        }
        self.session.call(self.call.db, command, args, out);
        Ok(())
    }

    fn permits(&mut self, args: Args<'_>) -> Result<bool> {
        match self.host.permits(self.call.db, args) {
            Ok(permitted) => Ok(permitted),
            Err(error) if is_arity(&error) => {
                Err(Error::invalid("Wrong number of args for redis.acl_check_cmd()"))
            }
            Err(_) => Err(Error::invalid("Invalid command passed to redis.acl_check_cmd()")),
        }
    }

    fn tick(&mut self) -> Result<()> {
        let now = Instant::now();
        let (started, pulsed) = self.times.get_or_insert((now, now));
        if !self.killed && now - *pulsed >= PULSE {
            *pulsed = now;
            let started = *started;
            self.pulse(started, now - started);
        }
        self.check_alive()
    }

    fn protocol(&mut self) -> &mut Protocol {
        &mut self.protocol
    }
}

impl Drop for Caller<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        self.session.origin_mut().in_script = false;
        if self.times.is_some() {
            *self.status.busy.lock() = None;
            self.status.is_slow.store(false, Relaxed);
        }
    }
}

/// A script cannot wait for the log: its host does that before it starts.
fn refusal(admission: Admission) -> Result<()> {
    if let Admission::Refuse(error) = admission { Err(error) } else { Ok(()) }
}

fn unknown_command() -> Error {
    Error::invalid("Unknown Redis command called from script")
}

/// The outcome of a command's lookup, as a script gets it.
#[inline]
pub fn callable<H>(found: Result<&Command<H>>) -> Result<&Command<H>> {
    match found {
        Ok(command) if !command.is(Flag::NoScript) => Ok(command),
        Ok(_) => Err(Error::invalid("This Redis command is not allowed from script")),
        Err(error) if is_arity(&error) => {
            Err(Error::invalid("Wrong number of args calling Redis command from script"))
        }
        Err(_) => Err(unknown_command()),
    }
}

fn is_arity(error: &Error) -> bool {
    matches!(error, Error::Invalid(text) if text.starts_with("wrong number of arguments"))
}
