//! Boosts the tools that a task needs even though they do not match the query's words.
//!
//! A boosted score moves only part of the way toward the score that boosts it, so the best match stays first.

use super::{
    links::Links,
    rank::{Matches, best_first},
};

/// How many of the best matches have their finders boosted, and how many finders for each id.
const LEADERS: usize = 10;
const FINDERS: usize = 3;
/// How many free-text search tools are boosted when the query contains a proper name.
const SEARCHERS: usize = 5;

/// The fraction of the gap to the target score that a boost closes.
const PULL: f32 = 0.5;
const PULL_TO_LOOK_UP_A_NAME: f32 = 0.85;
const PULL_TO_FOLLOW_UP: f32 = 0.15;
/// Each further candidate's boost is multiplied by this factor.
const DECAY: f32 = 0.8;

/// The scores of `matches`, with related tools boosted. A tool that is not `granted` stays at 0.
pub(super) fn raised(links: &Links, matches: &Matches, granted: &[bool]) -> Vec<f32> {
    let mut scores = matches.scores.clone();
    raise_finders(links, matches, granted, &mut scores);
    if matches.has_name {
        raise_searchers(links, granted, &mut scores);
        raise_follow_ups(links, granted, &mut scores);
    }
    scores
}

/// Boosts the finders of the best matches: "Cancel my last order" needs the tool that lists orders.
fn raise_finders(links: &Links, matches: &Matches, granted: &[bool], scores: &mut [f32]) {
    let own = &matches.scores;
    let looks_up = |tool: usize| matches.has_name && links.tools[tool].searches;
    let appeal = |tool: usize| (1.0 + own[tool]) * if looks_up(tool) { 2.0 } else { 1.0 };
    for leader in best_first(own).into_iter().take(LEADERS) {
        for need in &links.tools[leader].needs {
            let finders = links.finders_for(leader, need, |tool| granted[tool], appeal);
            for (place, finder) in (0..).zip(finders.into_iter().take(FINDERS)) {
                let pull = if looks_up(finder.tool) { PULL_TO_LOOK_UP_A_NAME } else { PULL };
                let pull = pull * finder.fit.min(1.0) * DECAY.powi(place);
                scores[finder.tool] = scores[finder.tool].max(toward(own[finder.tool], own[leader], pull));
            }
        }
    }
}

/// Boosts free-text search tools: "What did Ada buy?" needs a tool that can look up the name Ada.
fn raise_searchers(links: &Links, granted: &[bool], scores: &mut [f32]) {
    let best = scores.iter().copied().filter(|&score| score > 0.0).reduce(f32::max).unwrap_or(1.0);
    let mut searchers = Vec::from_iter(links.searchers.iter().copied().filter(|&tool| granted[tool]));
    searchers.sort_by(|&one, &other| scores[other].total_cmp(&scores[one]));
    for (place, tool) in (0..).zip(searchers.into_iter().take(SEARCHERS)) {
        scores[tool] = toward(scores[tool], best, PULL * DECAY.powi(place));
    }
}

/// Boosts the read tools that take the ids which a search returns. They rank after the good matches.
fn raise_follow_ups(links: &Links, granted: &[bool], scores: &mut [f32]) {
    let supply = Vec::from_iter(links.finders.iter().map(|finders| {
        let searchers = finders.iter().filter(|finder| links.tools[finder.tool].searches);
        searchers.map(|finder| scores[finder.tool] * finder.fit).fold(0.0, f32::max)
    }));
    for (tool, node) in links.tools.iter().enumerate().filter(|(tool, node)| node.reads && granted[*tool]) {
        if let Some(scarcest) = node.needs.iter().map(|need| supply[need.thing]).reduce(f32::min) {
            scores[tool] = toward(scores[tool], scarcest, PULL_TO_FOLLOW_UP / node.needs.len() as f32);
        }
    }
}

fn toward(score: f32, target: f32, pull: f32) -> f32 {
    score + (target - score).max(0.0) * pull
}
