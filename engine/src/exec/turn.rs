//! One turn of a worker: its parts, and the order in which their replies go to clients.

use std::mem;
use std::sync::Arc;

use super::part::Part;
use super::{Client, Session};
use crate::reply::Reply;
use crate::value::number;

const KEEP_BYTES: usize = 64 << 10;

/// Bytes for a client. A client's deliveries come in the order of its commands.
#[derive(Clone, Copy, Debug)]
pub struct Delivery<'a> {
    /// The [`Client::tag`] that the commands were pushed with.
    pub tag: u64,
    /// Encoded replies. The last may go on in the next delivery.
    pub bytes: &'a [u8],
    /// Set if `bytes` is all of a long stored string, so that the host can keep it without a copy.
    pub owner: Option<&'a Arc<Vec<u8>>>,
    /// How many pushes, replies or sessions these bytes complete.
    pub replies: u32,
    /// Whether they end the client's wait.
    pub unblocks: bool,
}

/// What is done with the replies of a part's commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    /// They go out as they are.
    Whole,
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
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.parts.is_empty()
    }

    #[inline]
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
    pub fn run_in_order(&mut self, session: &mut Session<'_>) {
        for step in &self.steps[self.published_steps..] {
            if let Step::Ops { position, start, end, .. } = *step
                && let Some(part) = &mut self.parts[position as usize]
            {
                (start..end).for_each(|_| session.run_next(part));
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
                    let bytes = &self.own.bytes[mem::replace(&mut own_start, end)..end];
                    deliver(Delivery { tag, bytes, owner: None, replies, unblocks });
                }
                Step::Total { tag } => {
                    let mark = self.own.mark();
                    self.own.int(mem::take(&mut total));
                    let bytes = &self.own.bytes[mark..];
                    deliver(Delivery { tag, bytes, owner: None, replies: 1, unblocks: false });
                }
            }
        }
        self.steps.shrink_to(KEEP_BYTES / size_of::<Step>() * 8);
        self.own.bytes.clear();
        self.own.bytes.shrink_to(KEEP_BYTES);
        (self.published_steps, self.gate) = (0, 0);
    }
}
