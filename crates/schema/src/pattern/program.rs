//! Compiles a syntax tree into instructions for the matcher.

use std::sync::Arc;

use super::{
    class::Class,
    tree::{Assertion, Expr, Look, Tree, UNBOUNDED},
};

#[derive(Debug, Default)]
pub struct Program {
    pub instructions: Vec<Instruction>,
    pub splits: usize,
    /// The number of saved offsets: two for each capture, then one for each loop's current iteration.
    pub slots: usize,
    pub has_captures: bool,
}

#[derive(Debug)]
pub enum Instruction {
    /// Greedily matches `min` to `max` characters of a class. The count must be a multiple of `stride`.
    Run {
        class: Arc<Class>,
        min: usize,
        max: usize,
        stride: usize,
    },
    Assert(Assertion),
    /// Continues with the next instruction, and backtracks to `other`. `number` is the memoization index.
    Split {
        other: usize,
        number: usize,
    },
    Jump(usize),
    Save(usize),
    /// Fails if the offset equals the one saved in this slot, which stops a loop on an empty iteration.
    Progress(usize),
    /// A look-around or atomic group. Its body is the instructions from here to `next`, and matches at most
    /// `width` characters.
    Look {
        kind: Look,
        width: usize,
        next: usize,
    },
    Backreference {
        slot: usize,
        any_case: bool,
    },
    Match,
}

impl Program {
    /// A program for texts of at most `length` bytes.
    pub fn new(tree: &Tree, length: usize) -> Self {
        let mut program =
            Self { slots: 2 * tree.captures, has_captures: tree.captures > 0, ..Self::default() };
        program.add(tree, &tree.root, length);
        program.push(Instruction::Match);
        program.instructions.shrink_to_fit();
        program
    }

    fn push(&mut self, instruction: Instruction) -> usize {
        self.instructions.push(instruction);
        self.instructions.len() - 1
    }

    fn split(&mut self) -> usize {
        self.splits += 1;
        self.push(Instruction::Split { other: 0, number: self.splits - 1 })
    }

    /// Adds the branch that exits a loop, which a lazy loop tries first. Returns the instruction to `land`.
    fn exit(&mut self, is_lazy: bool) -> usize {
        let split = self.split();
        if !is_lazy {
            return split;
        }
        let jump = self.push(Instruction::Jump(0));
        self.land(split);
        jump
    }

    /// Backpatches the instruction `from`, so that its target is the next instruction to be added.
    fn land(&mut self, from: usize) {
        let here = self.instructions.len();
        if let Instruction::Split { other: to, .. }
        | Instruction::Jump(to)
        | Instruction::Look { next: to, .. } = &mut self.instructions[from]
        {
            *to = here;
        }
    }

    fn add(&mut self, tree: &Tree, expr: &Expr, length: usize) {
        match expr {
            Expr::Char(class) => {
                self.push(Instruction::Run { class: class.clone(), min: 1, max: 1, stride: 1 });
            }
            Expr::Assert(assertion) => self.instructions.push(Instruction::Assert(*assertion)),
            Expr::Backreference { group, any_case } => {
                self.push(Instruction::Backreference { slot: 2 * group - 2, any_case: *any_case });
            }
            Expr::Sequence(parts) => parts.iter().for_each(|part| self.add(tree, part, length)),
            Expr::Either(branches) => {
                let Some((last, others)) = branches.split_last() else { return };
                let mut exits = Vec::new();
                for branch in others {
                    let split = self.split();
                    self.add(tree, branch, length);
                    exits.push(self.push(Instruction::Jump(0)));
                    self.land(split);
                }
                self.add(tree, last, length);
                exits.into_iter().for_each(|exit| self.land(exit));
            }
            Expr::Capture(_, body) if !self.has_captures => self.add(tree, body, length),
            Expr::Capture(group, body) => {
                self.push(Instruction::Save(2 * group - 2));
                self.add(tree, body, length);
                self.push(Instruction::Save(2 * group - 1));
            }
            Expr::Look(kind, body) => {
                let width = if matches!(kind, Look::Behind { .. }) { body.width().1 } else { UNBOUNDED };
                let look = self.push(Instruction::Look { kind: *kind, width, next: 0 });
                self.add(tree, body, length);
                self.push(Instruction::Match);
                self.land(look);
            }
            Expr::Repeat { body, min, max, is_lazy: true } if tree.is_ordered => {
                self.repeat(tree, body, (*min, *max), true, length)
            }
            Expr::Repeat { body, min, max, .. } => match tree.as_run(body) {
                Some((class, stride)) => {
                    let (min, max) = (min.saturating_mul(stride), max.saturating_mul(stride));
                    self.push(Instruction::Run { class: class.clone(), min, max, stride });
                }
                None => self.repeat(tree, body, (*min, *max), false, length),
            },
        }
    }

    fn repeat(&mut self, tree: &Tree, body: &Expr, (min, max): (usize, usize), is_lazy: bool, length: usize) {
        (0..min).for_each(|_| self.add(tree, body, length));
        // The text is too short to exceed `max`, so emit an unbounded loop instead of unrolling it.
        if max >= length {
            let (start, slot) = (self.instructions.len(), self.slots);
            let exit = self.exit(is_lazy);
            self.slots += 1;
            self.push(Instruction::Save(slot));
            self.add(tree, body, length);
            self.push(Instruction::Progress(slot));
            self.push(Instruction::Jump(start));
            return self.land(exit);
        }
        let mut exits = Vec::new();
        for _ in min..max {
            exits.push(self.exit(is_lazy));
            self.add(tree, body, length);
        }
        exits.into_iter().for_each(|exit| self.land(exit));
    }
}
