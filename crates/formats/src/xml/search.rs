//! Finds the next of a few bytes, where it is likely to be near.
//!
//! Most names and values are a few bytes long. `memchr` is made for longer searches: with it, 1,000 records
//! of five fields take 430 µs to convert instead of 350.

/// Where the first of the `wanted` bytes is, or else the length. Looks at eight bytes at once.
#[inline(always)]
pub(super) fn find<const N: usize>(bytes: &[u8], wanted: [u8; N]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    // Sets the top bit of the lowest byte that is zero, and no bit below that.
    let first_zero = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);

    let mut rest = bytes;
    while let Some((word, after)) = rest.split_first_chunk() {
        let word = u64::from_le_bytes(*word);
        let found = wanted.iter().fold(0, |found, byte| found | first_zero(word ^ (ONES * u64::from(*byte))));
        if found != 0 {
            return bytes.len() - rest.len() + found.trailing_zeros() as usize / 8;
        }
        rest = after;
    }
    bytes.len() - rest.len() + rest.iter().take_while(|byte| !wanted.contains(byte)).count()
}

#[cfg(test)]
mod tests {
    use outrigger_testing::seeded;
    use proptest::{collection::vec, prelude::*};

    #[test]
    fn finds_what_memchr_finds() {
        let checked =
            seeded(2000).run(&(vec(any::<u8>(), 0..100), any::<[u8; 3]>()), |(bytes, [a, b, c])| {
                let expected = memchr::memchr3(a, b, c, &bytes).unwrap_or(bytes.len());
                prop_assert_eq!(super::find(&bytes, [a, b, c]), expected);
                Ok(())
            });
        checked.unwrap();
    }
}
