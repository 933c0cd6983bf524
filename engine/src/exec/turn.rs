//! One turn of a worker: its parts, and the order in which their replies go to clients.

use std::mem;

use super::part::Part;
use super::{Client, Delivery, Session};
use crate::reply::Reply;
use crate::value::number;

const KEEP_BYTES: usize = 64 << 10;

/// What is done with the replies of a part's commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    /// They go out as they are.
    Whole,
    /// The same, as elements of a reply that something else completes.
    Inner,
    /// Each is an array of one element, which goes out alone.
    Element,
    /// Each is an integer to add up.
    Addend,
    /// They are dropped.
    Dropped,
}

enum Step {
    /// Some commands of the part at `position`.
    Ops { tag: u64, position: u32, start: u32, end: u32, merge: Merge },
    /// The turn's own bytes, up to `end`.
    Own { tag: u64, end: usize, replies: u32, unblocks: bool },
    /// The sum of the addends before it.
    Total { tag: u64 },
}

#[derive(Default)]
pub struct Turn {
    steps: Vec<Step>,
    /// Steps from this one on belong to parts that are not published yet.
    published_steps: usize,
    /// An empty place belongs to a part that is out.
    pub parts: Vec<Option<Box<Part>>>,
    pub parts_out: usize,
    own: Reply,
    /// The sequence that the log must release before the replies go out.
    pub gate: u64,
}

impl Turn {
    /// Lets its own replies hold long strings without a copy.
    pub fn share_strings(&mut self, shares_strings: bool) {
        self.own.shares_strings = shares_strings;
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.parts.is_empty()
    }

    #[inline(always)]
    pub fn part(&mut self, position: usize) -> &mut Part {
        self.parts[position].as_mut().expect("the part is not out")
    }

    /// Notes that the client is answered next by the last of the `ops` commands of the part at `position`.
    #[inline(always)]
    pub fn expect(&mut self, tag: u64, position: usize, ops: usize, merge: Merge) {
        let (ops, position) = (ops as u32, position as u32);
        match self.steps.last_mut() {
            Some(Step::Ops {
                tag: same_tag, position: same_part, end, merge: same_merge, ..
            }) if (*same_tag, *same_part, *same_merge) == (tag, position, merge) => {
                *end = ops;
            }
            _ => self.steps.push(Step::Ops { tag, position, start: ops - 1, end: ops, merge }),
        }
    }

    pub fn expect_total(&mut self, tag: u64) {
        self.steps.push(Step::Total { tag });
    }

    /// The sink for bytes that no part makes. `own_written` must follow.
    #[inline]
    pub fn own(&mut self, client: Client) -> &mut Reply {
        self.own.protocol = client.protocol;
        &mut self.own
    }

    #[inline]
    pub fn own_written(&mut self, tag: u64, replies: u32, unblocks: bool) {
        let written = self.own.mark();
        match self.steps.last_mut() {
            Some(Step::Own { tag: same_tag, end, replies: earlier, unblocks: false })
                if *same_tag == tag && !unblocks =>
            {
                (*end, *earlier) = (written, *earlier + replies);
            }
            _ => self.steps.push(Step::Own { tag, end: written, replies, unblocks }),
        }
    }

    pub fn mark_published(&mut self) {
        self.published_steps = self.steps.len();
    }

    /// Runs the unpublished parts' commands one by one, in the order that they were pushed.
    /// Blocked clients are served wherever a reply is complete.
    pub fn run_in_order(&mut self, session: &mut Session<'_>) {
        for step in &self.steps[self.published_steps..] {
            match *step {
                Step::Ops { position, start, end, merge, .. }
                    if let Some(part) = &mut self.parts[position as usize] =>
                {
                    for _ in start..end {
                        session.run_next(part);
                        if merge == Merge::Whole {
                            session.serve_waiters();
                        }
                    }
                }
                Step::Own { replies: 1.., .. } => session.serve_waiters(),
                _ => {}
            }
        }
    }

    /// Hands over the replies of a turn whose parts are all back, and empties it.
    pub fn deliver(&mut self, deliver: &mut impl FnMut(Delivery<'_>)) {
        let (mut own_start, mut total) = (0, 0);
        for step in self.steps.drain(..) {
            match step {
                Step::Ops { tag, position, start, end, merge } => {
                    let part = self.parts[position as usize].as_ref().expect("the part is back");
                    let ops = start as usize..end as usize;
                    let each = ops.clone().map(|op| op..op + 1);
                    match merge {
                        Merge::Whole => part.deliver((ops, 0), (tag, end - start), deliver),
                        Merge::Inner => part.deliver((ops, 0), (tag, 0), deliver),
                        Merge::Element => each
                            .for_each(|op| part.deliver((op, b"*1\r\n".len()), (tag, 0), deliver)),
                        Merge::Addend => {
                            total += each
                                .map(|op| part.replies(op))
                                .filter_map(|reply| number::parse_int(&reply[1..reply.len() - 2]))
                                .sum::<i64>()
                        }
                        Merge::Dropped => {}
                    }
                }
                Step::Own { tag, end, replies, unblocks } => {
                    let range = mem::replace(&mut own_start, end)..end;
                    let last = Delivery { unblocks, ..Delivery::completing(tag, replies) };
                    last.send(&self.own, range, deliver);
                }
                Step::Total { tag } => {
                    let mark = self.own.mark();
                    self.own.int(mem::take(&mut total));
                    Delivery::completing(tag, 0).send(&self.own, mark..self.own.mark(), deliver);
                }
            }
        }
        self.steps.shrink_to(KEEP_BYTES / size_of::<Step>() * 8);
        self.own.clear(KEEP_BYTES);
        (self.published_steps, self.gate) = (0, 0);
    }
}
