//! Glob matching for operation paths.
//!
//! wildmatch has no notion of path segments, and file glob crates treat `{id}` or `[0]` in a path as syntax.

/// `*` stays within a segment and `**` crosses them. `/a/**` covers `/a` too, `/a/**/b` covers `/a/b`, and
/// a final slash makes no difference.
#[derive(Clone, Debug)]
pub(super) struct PathGlob(Vec<Piece>);

#[derive(Clone, Copy, Debug)]
enum Piece {
    Byte(u8),
    WithinSegment,
    Anything,
    /// `/**` as a whole segment. It matches the empty string, or a slash followed by anything.
    Segments,
}

impl PathGlob {
    pub fn new(glob: &str) -> Self {
        let (mut pieces, mut rest) = (Vec::new(), glob.trim_end_matches('/').as_bytes());
        loop {
            let (piece, length) = match rest {
                [] => return Self(pieces),
                [b'/', b'*', b'*'] | [b'/', b'*', b'*', b'/', ..] => (Piece::Segments, 3),
                [b'*', b'*', ..] => (Piece::Anything, 2),
                [b'*', ..] => (Piece::WithinSegment, 1),
                [byte, ..] => (Piece::Byte(*byte), 1),
            };
            pieces.push(piece);
            rest = &rest[length..];
        }
    }

    pub fn matches(&self, path: &str) -> bool {
        let path = path.trim_end_matches('/').as_bytes();
        // `reached[n]` is whether the pieces so far can match the first `n` bytes of the path.
        let mut reached: Vec<bool> = (0..=path.len()).map(|length| length == 0).collect();
        for piece in &self.0 {
            let (mut was_reached, mut running) = (false, false);
            for (length, here) in reached.iter_mut().enumerate() {
                let last = length.checked_sub(1).map(|index| path[index]);
                let (before, was_before) = (*here, was_reached);
                running = match piece {
                    Piece::Byte(byte) => was_before && last == Some(*byte),
                    Piece::WithinSegment => before || (running && last != Some(b'/')),
                    Piece::Anything => before || running,
                    Piece::Segments => running || (was_before && last == Some(b'/')),
                };
                (*here, was_reached) = (running || (before && matches!(piece, Piece::Segments)), before);
            }
        }
        reached[path.len()]
    }
}
