//! Six bits a register, least significant first: four registers in every three bytes.

use super::{REGISTERS, Registers};

pub(super) const BYTES: usize = REGISTERS * 6 / 8;

fn group(body: &[u8], register: usize) -> u32 {
    let [low, middle, high] = body.as_chunks().0[register / 4];
    u32::from_le_bytes([low, middle, high, 0])
}

pub(super) fn get(body: &[u8], register: usize) -> u8 {
    (group(body, register) >> (register % 4 * 6)) as u8 & 63
}

pub(super) fn set(body: &mut [u8], register: usize, rank: u8) {
    let shift = register % 4 * 6;
    let group = group(body, register) & !(63 << shift) | u32::from(rank) << shift;
    body[register / 4 * 3..][..3].copy_from_slice(&group.to_le_bytes()[..3]);
}

/// Raises each of `registers` to its rank in `body`.
#[inline(always)]
pub(super) fn merge_into(body: &[u8], registers: &mut Registers) {
    // In blocks, so that the maximum is taken over whole vectors.
    for (packed, registers) in
        body.as_chunks::<48>().0.iter().zip(registers.as_chunks_mut::<64>().0)
    {
        let mut ranks = [0; 64];
        for (&[a, b, c, d, e, f], ranks) in packed.as_chunks().0.iter().zip(ranks.as_chunks_mut().0)
        {
            *ranks = spread(u64::from_le_bytes([a, b, c, d, e, f, 0, 0])).to_le_bytes();
        }
        registers
            .iter_mut()
            .zip(ranks)
            .for_each(|(register, rank)| *register = rank.max(*register));
    }
}

/// Moves eight ranks of six bits into a byte each, halving the groups three times.
#[inline(always)]
fn spread(bits: u64) -> u64 {
    let bits = bits & 0x00ff_ffff | bits << 8 & 0x00ff_ffff_0000_0000;
    let bits = bits & 0x0000_0fff_0000_0fff | bits << 4 & 0x0fff_0000_0fff_0000;
    bits & 0x003f_003f_003f_003f | bits << 2 & 0x3f00_3f00_3f00_3f00
}

pub(super) fn encode(registers: &Registers, body: &mut [u8]) {
    for (&[a, b, c, d], group) in registers.as_chunks().0.iter().zip(body.as_chunks_mut().0) {
        *group = [a | b << 6, b >> 2 | c << 4, c >> 4 | d << 2];
    }
}
