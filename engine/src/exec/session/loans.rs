//! The shards that a session has borrowed.

use crate::exec::Shared;
use crate::exec::order::Held;
use crate::exec::seat::Seat;
use crate::record::Records;
use crate::shard::Shard;
use crate::tx::Lender;

pub struct Loan<'a> {
    pub number: usize,
    pub seat: Held<'a, Seat>,
    pub changes_before: u64,
}

pub struct Loans<'a> {
    pub shared: &'a Shared,
    pub held: smallvec::SmallVec<[Loan<'a>; 4]>,
}

impl Lender for Loans<'_> {
    #[inline]
    fn borrow(&mut self, number: usize, records: &mut Records) -> &mut Shard {
        let position =
            self.held.iter().position(|loan| loan.number == number).unwrap_or_else(|| {
                let mut seat = self.shared.order.hold(number);
                if !seat.context.records.is_empty() {
                    records.extend(&std::mem::take(&mut seat.context.records));
                }
                self.held.push(Loan { number, changes_before: seat.shard.changes, seat });
                self.held.len() - 1
            });
        &mut self.held[position].seat.shard
    }

    #[inline]
    fn held(&self, number: usize) -> &Shard {
        &self
            .held
            .iter()
            .find(|loan| loan.number == number)
            .expect("the shard is borrowed")
            .seat
            .shard
    }
}
