//! Rejects a schema that grows too large when its `$ref`s are inlined, which would stall a client.

use super::keyword::{Id, Keyword, Node, ROOT};

const MAX_EXPANDED_NODES: usize = 1_000_000;
const MAX_DEPTH: usize = 300;

#[derive(Clone, Copy)]
struct Size {
    nodes: usize,
    /// A recursive schema cannot be inlined, so a reference to it counts as one node.
    is_recursive: bool,
}

const RECURSIVE: Size = Size { nodes: 1, is_recursive: true };

pub fn check(nodes: &[Node]) -> Result<(), String> {
    let mut sizes = vec![None; nodes.len()];
    size(nodes, ROOT, 0, &mut sizes);
    if sizes.iter().flatten().any(|size| size.nodes > MAX_EXPANDED_NODES) {
        return Err(format!("schema: its $refs expand to more than {MAX_EXPANDED_NODES} subschemas"));
    }
    Ok(())
}

fn size(nodes: &[Node], id: Id, depth: usize, sizes: &mut [Option<Size>]) -> Size {
    if let Some(known) = sizes[id].or((depth > MAX_DEPTH).then_some(RECURSIVE)) {
        return known;
    }
    sizes[id] = Some(RECURSIVE);
    let mut total = Size { nodes: 1, is_recursive: false };
    for keyword in &nodes[id] {
        for child in children(keyword) {
            let child = size(nodes, child, depth + 1, sizes);
            let stays_a_reference = child.is_recursive && matches!(keyword, Keyword::Ref(_));
            total.nodes = total.nodes.saturating_add(if stays_a_reference { 1 } else { child.nodes });
            total.is_recursive |= child.is_recursive;
        }
    }
    sizes[id] = Some(total);
    total
}

fn children(keyword: &Keyword) -> Vec<Id> {
    match keyword {
        Keyword::Properties(it) => {
            it.named.values().chain(it.patterns.iter().map(|(_, id)| id)).chain(&it.others).copied().collect()
        }
        Keyword::Items { prefix, rest } => prefix.iter().chain(rest).copied().collect(),
        Keyword::AllOf(branches) | Keyword::Choice { branches, .. } => branches.to_vec(),
        Keyword::If { condition, then, otherwise } => {
            [Some(*condition), *then, *otherwise].into_iter().flatten().collect()
        }
        Keyword::PropertyNames(id)
        | Keyword::Contains { schema: id, .. }
        | Keyword::Ref(id)
        | Keyword::Not(id)
        | Keyword::Dependent(_, id)
        | Keyword::Unevaluated(_, id) => vec![*id],
        _ => Vec::new(),
    }
}
