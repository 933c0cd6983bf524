//! Running a command from the table. Most typed methods are no more than this.

use std::cell::Cell;
use std::time::Duration;

use super::response::{FromResponse, Response};
use super::scope::{Intent, typed};
use super::typed::batches::prefetch_keys;
use crate::args::Request;
use crate::commands::{self, spec::Flag};
use crate::error::{Error, Result};
use crate::reply::{Protocol, Reply};
use crate::tx::Tx;
use crate::value::number::Text;

/// A thread keeps this much of each buffer for its next call.
const KEEP_BYTES: usize = 16 << 10;

thread_local! {
    static BUFFERS: Cell<Option<Box<Buffers>>> = const { Cell::new(None) };
}

#[derive(Default)]
struct Buffers {
    request: Request,
    reply: Reply,
}

/// A command being put together. The caller's iterators run here, before any shard is held.
pub struct Call {
    buffers: Box<Buffers>,
    longest_bytes: usize,
}

impl Call {
    pub fn new(name: &str) -> Self {
        Self::empty().arg(name)
    }

    fn empty() -> Self {
        let buffers = BUFFERS.try_with(Cell::take).ok().flatten().unwrap_or_default();
        Self { buffers, longest_bytes: 0 }
    }

    pub fn arg(mut self, argument: impl AsRef<[u8]>) -> Self {
        let (argument, request) = (argument.as_ref(), &mut self.buffers.request);
        if request.bytes() + argument.len() <= Request::MAX_BYTES {
            request.push(argument);
            self.longest_bytes = self.longest_bytes.max(argument.len());
        } else {
            self.longest_bytes = usize::MAX;
        }
        self
    }

    pub fn args(self, arguments: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    pub fn pairs(
        self,
        pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>,
    ) -> Self {
        pairs.into_iter().fold(self, |call, (name, value)| call.arg(name).arg(value))
    }

    pub fn int(self, number: impl crate::value::number::Integer) -> Self {
        self.arg(Text::int(number))
    }

    /// A limit, for which the largest that a command takes is as good as any larger.
    pub fn count(self, count: usize) -> Self {
        self.int(count.min(i64::MAX as usize))
    }

    pub fn float(self, number: f64) -> Self {
        self.arg(zmij::Buffer::new().format(number))
    }

    pub fn millis(self, duration: Duration) -> Self {
        self.int(millis(duration))
    }

    /// How many words it has, its name included.
    pub fn len(&self) -> usize {
        self.buffers.request.args().len()
    }

    fn finish<T: FromResponse>(mut self) -> T {
        let Buffers { request, reply } = &mut *self.buffers;
        let value = Response::parse(&reply.bytes).ok().and_then(T::from_response);
        request.clear(KEEP_BYTES);
        reply.bytes.clear();
        reply.bytes.shrink_to(KEEP_BYTES);
        let _thread_is_ending = BUFFERS.try_with(|kept| kept.set(Some(self.buffers)));
        value.expect("a command's reply has its documented shape")
    }
}

/// Rounded up, so that nothing expires early. What is too long for a deadline stays too long.
pub fn millis(duration: Duration) -> i64 {
    duration.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(i64::MAX)
}

/// The limit that the server's parser puts on a key or a value.
#[inline(always)]
pub fn check_length(tx: &Tx<'_>, length_bytes: usize) -> Result<()> {
    let fits = length_bytes <= tx.settings().limits.proto_max_bulk_len;
    if fits { Ok(()) } else { Err(Error::TooLong) }
}

typed!(
    impl Db {
        /// Runs any command on data by its name, for options that no typed method has.
        ///
        /// A blocking command does not wait, as in `MULTI`.
        ///
        /// ```
        /// # let db = evenkeel_engine::Db::builder().open()?;
        /// use evenkeel_engine::Response;
        ///
        /// assert_eq!(db.call(["SETRANGE", "greeting", "0", "hello"])?, Response::Int(5));
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        pub fn call(&self, words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Response> {
            self.run(Call::empty().args(words))
        }

        pub(super) fn run<T: FromResponse>(&self, mut call: Call) -> Result<T> {
            self.execute(&mut call).map(|()| call.finish())
        }

        fn execute(&self, call: &mut Call) -> Result<()> {
            if call.longest_bytes == usize::MAX {
                return Err(Error::TooLong);
            }
            let Buffers { request, reply } = &mut *call.buffers;
            let (args, mut params) = (request.args(), request.args());
            let command = commands::lookup(args)?;
            params.split_off(command.name_words);
            reply.protocol = Protocol::Resp3;
            let mut run = |tx: &mut Tx<'_>| {
                check_length(tx, call.longest_bytes)?;
                tx.command(args.iter(), |tx| (command.run)(tx, params, reply))
            };
            let borrows = command.is(Flag::Borrows) || command.is(Flag::Blocking);
            match command.only_key().filter(|_| !borrows) {
                Some(position) => self.on_key(&args[position], Intent::of(command), run),
                None => self.on_any(Intent::of(command), |tx| {
                    prefetch_keys(tx, command, args)?;
                    run(tx)
                }),
            }
        }
    }
);
