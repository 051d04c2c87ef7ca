//! A backtracking matcher. Where it can, it memoizes the splits tried at each position, which prevents
//! exponential backtracking.

use super::{
    class::{Class, Flavor, Set, cases},
    program::{Instruction, Program},
    tree::{Assertion, Look},
};
use crate::budget::{Budget, Metered, OverBudget};

const MAX_STACK: usize = 1 << 18;
const MAX_VISITED_BITS: usize = 16 << 20;
const UNSET: usize = usize::MAX;

pub fn search(program: &Program, text: &str, flavor: Flavor, budget: &mut Budget) -> Metered<bool> {
    // Memoization is off with back-references, since the outcome of a split then depends on the captures.
    let bits = program.splits.saturating_mul(text.len() + 1);
    let words = if program.has_captures || bits > MAX_VISITED_BITS { 0 } else { bits.div_ceil(64) };
    budget.spend(4 + (words + program.slots) / 16)?;
    let (visited, slots) = (vec![0; words], vec![UNSET; program.slots]);
    let mut matcher =
        Matcher { program: &program.instructions, text, flavor, budget, visited, slots, stack: Vec::new() };
    let is_anchored = matches!(program.instructions[0], Instruction::Assert(Assertion::Start));
    for start in (0..=if is_anchored { 0 } else { text.len() }).filter(|at| text.is_char_boundary(*at)) {
        if matcher.run(0, start, None)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

struct Matcher<'m> {
    program: &'m [Instruction],
    text: &'m str,
    flavor: Flavor,
    budget: &'m mut Budget,
    /// One bit for each split at each text position. Empty if memoization is off.
    visited: Vec<u64>,
    slots: Vec<usize>,
    stack: Vec<Undo>,
}

/// An entry on the backtracking stack.
enum Undo {
    Try {
        pc: u32,
        at: usize,
    },
    /// The greedy `Run` at `pc` ended at `at`. Backtracking may move its end back as far as `floor`.
    Shorten {
        pc: u32,
        at: usize,
        floor: usize,
    },
    Restore {
        slot: usize,
        value: usize,
    },
}

impl Matcher<'_> {
    /// Runs the program from instruction `pc` at byte offset `at`, and returns the offset where the match
    /// ends. If `end` is given, only a match that ends there counts.
    fn run(&mut self, mut pc: usize, mut at: usize, end: Option<usize>) -> Metered<Option<usize>> {
        // Only the top level is memoized. Each run of a look-around is a separate search.
        let remembers = pc == 0 && !self.visited.is_empty();
        let base = self.stack.len();
        loop {
            self.budget.spend(1)?;
            if self.stack.len() >= MAX_STACK {
                return Err(OverBudget);
            }
            let program = self.program;
            let next = match program[pc] {
                Instruction::Match if end.is_none_or(|end| end == at) => {
                    self.stack.truncate(base);
                    return Ok(Some(at));
                }
                Instruction::Save(_) | Instruction::Progress(_) if remembers => Some((pc + 1, at)),
                Instruction::Split { number, .. } if remembers && self.was_visited(number, at) => None,
                _ => self.step(pc, at)?,
            };
            let Some(next) = next.map_or_else(|| self.backtrack(base), |next| Ok(Some(next)))? else {
                return Ok(None);
            };
            (pc, at) = next;
        }
    }

    fn was_visited(&mut self, split: usize, at: usize) -> bool {
        let index = split * (self.text.len() + 1) + at;
        let (word, bit) = (&mut self.visited[index / 64], 1 << (index % 64));
        std::mem::replace(word, *word | bit) & bit != 0
    }

    /// Executes one instruction. Returns the next instruction and offset, or `None` if it fails.
    fn step(&mut self, pc: usize, at: usize) -> Metered<Option<(usize, usize)>> {
        let after = match self.program[pc] {
            Instruction::Run { ref class, min, max, stride } => {
                let ends = self.scan(class, at, (min, max), stride)?;
                if let Some((floor, at)) = ends.filter(|(floor, at)| floor < at) {
                    self.stack.push(Undo::Shorten { pc: pc as u32, at, floor });
                }
                ends.map(|(_, at)| at)
            }
            Instruction::Assert(assertion) => self.is_at(assertion, at).then_some(at),
            Instruction::Split { other, .. } => {
                self.stack.push(Undo::Try { pc: other as u32, at });
                Some(at)
            }
            Instruction::Jump(to) => return Ok(Some((to, at))),
            Instruction::Save(slot) => {
                self.stack.push(Undo::Restore { slot, value: std::mem::replace(&mut self.slots[slot], at) });
                Some(at)
            }
            Instruction::Progress(slot) => (self.slots[slot] != at).then_some(at),
            Instruction::Look { kind, width, next } => {
                return Ok(self.look(kind, pc + 1, at, width)?.map(|at| (next, at)));
            }
            Instruction::Backreference { slot, any_case } => self.backreference(slot, any_case, at)?,
            Instruction::Match => None,
        };
        Ok(after.map(|at| (pc + 1, at)))
    }

    fn backtrack(&mut self, base: usize) -> Metered<Option<(usize, usize)>> {
        while self.stack.len() > base {
            match self.stack.pop() {
                Some(Undo::Try { pc, at }) => return Ok(Some((pc as usize, at))),
                Some(Undo::Shorten { pc, at, floor }) => {
                    let Instruction::Run { stride, .. } = self.program[pc as usize] else { continue };
                    self.budget.spend(1 + stride / 4)?;
                    let at = self.text[..at].char_indices().nth_back(stride - 1).map_or(floor, |(at, _)| at);
                    if at > floor {
                        self.stack.push(Undo::Shorten { pc, at, floor });
                    }
                    return Ok(Some((pc as usize + 1, at)));
                }
                Some(Undo::Restore { slot, value }) => self.slots[slot] = value,
                None => {}
            }
        }
        Ok(None)
    }

    /// Matches a `Run` at `start`. Returns the end offsets of its shortest and its longest match.
    fn scan(
        &mut self,
        class: &Class,
        start: usize,
        (min, max): (usize, usize),
        stride: usize,
    ) -> Metered<Option<(usize, usize)>> {
        let (mut floor, mut longest) = ((min == 0).then_some(start), start);
        // A bitmap of the ASCII characters already found in the class, so that each is looked up only once.
        let mut known = [0_u64; 2];
        let (mut count, mut until_stride) = (0, stride);
        for (offset, c) in self.text[start..].char_indices().take(max) {
            let (word, bit) = (c as usize / 64, 1 << (c as u32 % 64));
            if known.get(word).is_none_or(|word| word & bit == 0) {
                self.budget.spend(class.steps)?;
                if !class.set.contains(c, self.flavor) {
                    break;
                }
                known.get_mut(word).into_iter().for_each(|word| *word |= bit);
            }
            (count, until_stride) = (count + 1, until_stride - 1);
            if until_stride == 0 {
                (longest, until_stride) = (start + offset + c.len_utf8(), stride);
                floor = floor.or((count == min).then_some(longest));
            }
        }
        self.budget.spend(count / 3)?;
        Ok(floor.map(|floor| (floor, longest)))
    }

    fn is_at(&self, assertion: Assertion, at: usize) -> bool {
        let (before, after) = self.text.split_at(at);
        let is_in = |set: Set, c: Option<char>| c.is_some_and(|c| set.contains(c, self.flavor));
        match assertion {
            Assertion::Start => before.is_empty(),
            Assertion::End => after.is_empty(),
            Assertion::Dollar if self.flavor == Flavor::Ecma => after.is_empty(),
            Assertion::Dollar | Assertion::LastLineEnd => matches!(after, "" | "\n"),
            Assertion::LineStart => before.is_empty() || is_in(Set::LineBreak, before.chars().next_back()),
            Assertion::LineEnd => after.is_empty() || is_in(Set::LineBreak, after.chars().next()),
            Assertion::WordBoundary { is_negated } => {
                (is_in(Set::Word, before.chars().next_back()) == is_in(Set::Word, after.chars().next()))
                    == is_negated
            }
        }
    }

    fn look(&mut self, kind: Look, body: usize, at: usize, width: usize) -> Metered<Option<usize>> {
        let (is_found, is_negated) = match kind {
            Look::Atomic => return self.run(body, at, None),
            Look::Ahead { is_negated } => (self.run(body, at, None)?.is_some(), is_negated),
            Look::Behind { is_negated } => {
                let earlier = self.text[..at].char_indices().rev().take(width).map(|(start, _)| start);
                let mut tries = [at].into_iter().chain(earlier).map(|start| self.run(body, start, Some(at)));
                (tries.find(|found| *found != Ok(None)).transpose()?.is_some(), is_negated)
            }
        };
        Ok((is_found != is_negated).then_some(at))
    }

    /// Matches a back-reference. If its group is unset, it matches the empty string, as in ECMA-262.
    fn backreference(&mut self, slot: usize, any_case: bool, at: usize) -> Metered<Option<usize>> {
        let captured = self.text.get(self.slots[slot]..self.slots[slot + 1]).unwrap_or_default();
        self.budget.spend(captured.len() * if any_case { 4 } else { 1 })?;
        let mut rest = self.text[at..].chars();
        let is_same = |c| rest.next().is_some_and(|next| next == c || (any_case && cases(next).contains(&c)));
        Ok(captured.chars().all(is_same).then(|| self.text.len() - rest.as_str().len()))
    }
}
