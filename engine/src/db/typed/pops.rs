//! Pops that wait. They stand in line with the server's blocked clients, and are served like them.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Instant;

use super::Scored;
use super::prelude::*;
use crate::args::Request;
use crate::commands;
use crate::db::entered::Entered;
use crate::db::response::FromResponse;
use crate::db::wait::block_until;
use crate::db::{Response, Transaction};
use crate::exec::Wakeup;
use crate::reply::Reply;
use crate::tx::Block;
use crate::value::Kind;

/// What a blocking pop takes.
trait Element: Sized + Send + 'static {
    const POP: &str;
    const KIND: Kind;

    /// Reads the command's reply. None if it found nothing.
    fn from_reply(reply: Response) -> Option<Self>;

    /// The command that returns it to where it was.
    fn put_back(&self, key: &[u8]) -> Request;
}

impl Element for Vec<u8> {
    const POP: &str = "BLPOP";
    const KIND: Kind = Kind::List;

    fn from_reply(reply: Response) -> Option<Self> {
        FromResponse::from_response(reply).map(|((), element)| element)
    }

    fn put_back(&self, key: &[u8]) -> Request {
        Request::from_iter([b"LPUSH", key, self])
    }
}

impl Element for Scored {
    const POP: &str = "BZPOPMIN";
    const KIND: Kind = Kind::SortedSet;

    fn from_reply(reply: Response) -> Option<Self> {
        let Response::Array(mut key_and_rest) = reply else { return None };
        Self::from_response(Response::Array(key_and_rest.split_off(1)))
    }

    fn put_back(&self, key: &[u8]) -> Request {
        let (member, score) = self;
        Request::from_iter([b"ZADD", key, b"NX", format!("{score:e}").as_bytes(), member])
    }
}

/// A place in line, or the element that it has won. Dropping it gives either back.
struct Claim<'a, T: Element> {
    db: &'a Db,
    key: &'a [u8],
    place: Option<Wakeup>,
    element: Option<T>,
}

impl<'a, T: Element> Claim<'a, T> {
    fn new(db: &'a Db, key: &'a [u8]) -> Self {
        Self { db, key, place: None, element: None }
    }

    /// Takes an element, or else a place.
    fn begin(&mut self) -> Gated<Result<()>> {
        let (db, words) = (self.db, [T::POP.as_bytes(), self.key, b"0"]);
        db.start_session(|session| {
            let reply = Transaction::new(db, session.tx(db.database)).call(words)?;
            self.element = T::from_reply(reply);
            if self.element.is_none() {
                let request = Request::from_iter(words);
                let command = commands::lookup(request.args())?;
                let block = Block::on([self.key], T::KIND, 0);
                self.place =
                    Some(session.stand_in_line(db.database, command, request.args(), block));
            }
            Ok(())
        })
    }

    async fn served(&self) {
        poll_fn(|task| match &self.place {
            Some(place) if !place.has_come(task.waker()) => Poll::Pending,
            _ => Poll::Ready(()),
        })
        .await;
    }

    /// Leaves the line. Returns the sequence of the pop, if it was served there.
    fn leave(&mut self) -> u64 {
        let served = self.place.take().and_then(|place| place.leave(&self.db.shared));
        let Some((reply, gate)) = served else { return 0 };
        self.element = Response::parse(&reply).ok().and_then(T::from_reply);
        gate
    }
}

impl<T: Element> Drop for Claim<'_, T> {
    fn drop(&mut self) {
        if self.place.is_none() && self.element.is_none() {
            return;
        }
        if Entered::new(&self.db.shared).is_err() {
            // Inside a closure of the engine, only another thread can wait for the token.
            let (db, key) = (self.db.clone(), self.key.to_vec());
            let (place, element) = (self.place.take(), self.element.take());
            std::thread::spawn(move || drop(Claim { db: &db, key: &key, place, element }));
            return;
        }
        self.leave();
        if let Some(request) = self.element.take().map(|element| element.put_back(self.key)) {
            let (db, args) = (self.db.database, request.args());
            let command = commands::lookup(args).expect("a command of the engine");
            // It fails only if the key was overwritten, which would have removed the element too.
            self.db.session(|session| session.call(db, command, args, &mut Reply::default()));
        }
    }
}

impl Db {
    /// Removes and returns the first element of a list, waiting up to `timeout` for one.
    ///
    /// Those who wait for the same key are served in the order of their arrival.
    ///
    /// ```
    /// # let db = evenkeel_engine::Db::builder().open()?;
    /// use std::time::Duration;
    ///
    /// let producer = db.clone();
    /// std::thread::spawn(move || producer.rpush("jobs", "resize"));
    /// assert_eq!(db.blpop("jobs", Duration::MAX)?.unwrap(), b"resize");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn blpop(&self, key: impl AsRef<[u8]>, timeout: Duration) -> Result<Option<Vec<u8>>> {
        self.pop_within(key.as_ref(), timeout)
    }

    /// Like [`blpop`](Self::blpop), but yields, and leaves any timeout to the runtime.
    ///
    /// If it is dropped after it was served, its element goes back to the head of the list.
    pub async fn blpop_async(&self, key: impl AsRef<[u8]>) -> Result<Vec<u8>> {
        self.pop_async(key.as_ref()).await
    }

    /// Like [`zpopmin`](Self::zpopmin), but waits as [`blpop`](Self::blpop) does.
    pub fn bzpopmin(&self, key: impl AsRef<[u8]>, timeout: Duration) -> Result<Option<Scored>> {
        self.pop_within(key.as_ref(), timeout)
    }

    /// Like [`bzpopmin`](Self::bzpopmin), but yields as [`blpop_async`](Self::blpop_async) does.
    pub async fn bzpopmin_async(&self, key: impl AsRef<[u8]>) -> Result<Scored> {
        self.pop_async(key.as_ref()).await
    }

    fn pop_within<T: Element>(&self, key: &[u8], timeout: Duration) -> Result<Option<T>> {
        let (deadline, mut claim) = (Instant::now().checked_add(timeout), Claim::new(self, key));
        self.gated(WRITE, || claim.begin())??;
        block_until(deadline, claim.served());
        self.pass(((), claim.leave()));
        Ok(claim.element.take())
    }

    async fn pop_async<T: Element>(&self, key: &[u8]) -> Result<T> {
        let mut claim = Claim::new(self, key);
        self.gated_async(WRITE, || claim.begin()).await??;
        claim.served().await;
        self.released(claim.leave()).await;
        Ok(claim.element.take().expect("a pop that is served has an element"))
    }
}
