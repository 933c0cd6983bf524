//! Durations, counted in buckets that are at most an eighth as wide as they are far from zero.

const STEP_BITS: u32 = 3;
const STEPS: usize = 1 << STEP_BITS;
/// The last one takes all that lasts over an hour.
pub(super) const BUCKETS: usize = 40 * STEPS;

pub(super) fn bucket_of(ns: u64) -> usize {
    let shift = (ns | STEPS as u64).ilog2() - STEP_BITS;
    (shift as usize * STEPS + (ns >> shift) as usize).min(BUCKETS - 1)
}

fn longest_ns(bucket: usize) -> u64 {
    let shift = (bucket / STEPS).saturating_sub(1);
    (((bucket - shift * STEPS + 1) as u64) << shift) - 1
}

/// How many calls took how long.
#[derive(Clone, Debug, Default)]
pub struct Histogram(pub(super) Vec<u64>);

impl Histogram {
    /// Each bucket that has calls, shortest first: its longest time in nanoseconds, and its calls.
    pub fn buckets(&self) -> impl Iterator<Item = (u64, u64)> {
        let used = self.0.iter().enumerate().filter(|(_, calls)| **calls > 0);
        used.map(|(bucket, calls)| (longest_ns(bucket), *calls))
    }

    /// The time that so many percent of the calls stayed within, if any was timed.
    pub fn percentile_ns(&self, percent: f64) -> Option<u64> {
        let (wanted, mut seen) = (self.0.iter().sum::<u64>() as f64 * percent / 100.0, 0);
        self.buckets().find_map(|(ns, calls)| {
            seen += calls;
            (seen as f64 >= wanted).then_some(ns)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_meet_without_gaps() {
        for bucket in 0..BUCKETS - 1 {
            assert_eq!(bucket_of(longest_ns(bucket)), bucket);
            assert_eq!(bucket_of(longest_ns(bucket) + 1), bucket + 1);
        }
        assert_eq!(bucket_of(u64::MAX), BUCKETS - 1);
    }
}
