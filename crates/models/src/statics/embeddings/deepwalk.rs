//! DeepWalk: Perozzi et al., *Online Learning of Social Representations* (2014).

use cross_graph::NodeId;
use cross_nn::Result;

use super::{Study, Table, skipgram::skip_gram};

const LENGTH: usize = 80;
const WINDOW: usize = 10;

/// Draws `model.walks` uniform random walks from each node that has an edge, in shuffled order.
pub(super) fn walks(Study { view, config, random, .. }: &mut Study) -> Vec<Vec<NodeId>> {
    let starts = view.links.nodes().filter(|&node| !view.links.edges(node).is_empty());
    let mut starts: Vec<_> = starts.flat_map(|node| std::iter::repeat_n(node, config.walks)).collect();
    random.shuffle(&mut starts);
    let walk = |start| {
        std::iter::successors(Some(start), |&node| Some(random.pick(view.links.edges(node)).partner))
            .take(LENGTH)
            .collect()
    };
    starts.into_iter().map(walk).collect()
}

/// Learns a vector for each node by skip-gram over the walks.
pub fn deepwalk(study: &mut Study) -> Result<Table> {
    let identities = [Vec::from_iter(0..study.view.nodes.len() as u32)];
    Ok(skip_gram(&walks(study), &identities, study.config.width, WINDOW, &mut study.random))
}
