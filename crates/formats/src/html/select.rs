//! Finds the elements that a selector names. The time that it takes is bounded only by its caller.

use super::{
    selector::{Combinator, Selector, Step, Test},
    tree::{Document, Id, ROOT},
};

pub struct Element<'a> {
    page: &'a Document,
    id: Id,
}

impl Element<'_> {
    pub fn text(&self) -> String {
        self.page.text_of(self.id)
    }

    pub fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.page.nodes[self.id].attributes()
    }
}

/// A page, with each element's place among its siblings.
struct Matcher<'a> {
    page: &'a Document,
    places: Vec<Place>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    previous: Option<Id>,
    /// Counted from 1 at the first and at the last: among all elements, and among those of its name.
    ranks: [[usize; 2]; 2],
}

impl Document {
    pub fn select(&self, selector: &Selector) -> impl Iterator<Item = Element<'_>> {
        let matcher = Matcher::new(self);
        self.descendants(ROOT)
            .filter(move |id| matcher.any(selector, *id))
            .map(|id| Element { page: self, id })
    }
}

impl<'a> Matcher<'a> {
    fn new(page: &'a Document) -> Self {
        let mut places = vec![Place::default(); page.nodes.len()];
        for parent in &page.nodes {
            let mut elements: Vec<_> =
                parent.children.iter().filter_map(|id| Some((*id, page.nodes[*id].name()?))).collect();
            elements.windows(2).for_each(|pair| places[pair[1].0].previous = Some(pair[0].0));
            for end in 0..2 {
                let mut seen = std::collections::HashMap::new();
                for (index, (id, name)) in elements.iter().enumerate() {
                    places[*id].ranks[end] =
                        [index + 1, *seen.entry(*name).and_modify(|n| *n += 1).or_insert(1)];
                }
                elements.reverse();
            }
        }
        Self { page, places }
    }

    fn any(&self, selector: &Selector, id: Id) -> bool {
        selector.0.iter().any(|steps| self.ends_at(steps, id))
    }

    fn ends_at(&self, steps: &[Step], id: Id) -> bool {
        let Some((Step { combinator, tests }, earlier)) = steps.split_last() else { return true };
        if self.page.nodes[id].name().is_none() || !tests.iter().all(|test| self.passes(test, id)) {
            return false;
        }
        let neighbour = |id: &Id| match combinator {
            Combinator::Child | Combinator::Descendant => self.page.nodes[*id].parent,
            Combinator::Next | Combinator::Later => self.places[*id].previous,
        };
        let in_scope =
            if matches!(combinator, Combinator::Child | Combinator::Next) { 1 } else { usize::MAX };
        let mut candidates = std::iter::successors(neighbour(&id), neighbour).take(in_scope);
        earlier.is_empty() || candidates.any(|candidate| self.ends_at(earlier, candidate))
    }

    fn passes(&self, test: &Test, id: Id) -> bool {
        let node = &self.page.nodes[id];
        match test {
            Test::Name(name) => node.name().is_some_and(|own| own.eq_ignore_ascii_case(name)),
            Test::Attribute { name, operator, value, ignores_case } => {
                node.attribute(name).is_some_and(|own| {
                    if *ignores_case {
                        compares(&own.to_ascii_lowercase(), *operator, &value.to_ascii_lowercase())
                    } else {
                        compares(own, *operator, value)
                    }
                })
            }
            Test::Rank { from_last, of_type, step, offset } => {
                let distance =
                    self.places[id].ranks[usize::from(*from_last)][usize::from(*of_type)] as i64 - offset;
                distance == 0 || (*step != 0 && distance % step == 0 && distance / step > 0)
            }
            Test::Is(selector) => self.any(selector, id),
            Test::Not(selector) => !self.any(selector, id),
            Test::Has(selector) => self.page.descendants(id).any(|inner| self.any(selector, inner)),
            Test::Contains(text) => self.page.text_of(id).contains(text),
        }
    }
}

fn compares(own: &str, operator: Option<char>, wanted: &str) -> bool {
    match operator {
        None => true,
        Some('=') => own == wanted,
        Some('~') => own.split_ascii_whitespace().any(|word| word == wanted),
        Some('|') => own.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('-')),
        _ if wanted.is_empty() => false,
        Some('^') => own.starts_with(wanted),
        Some('$') => own.ends_with(wanted),
        Some(_) => own.contains(wanted),
    }
}
