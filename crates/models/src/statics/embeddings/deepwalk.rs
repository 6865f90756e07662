//! DeepWalk (Perozzi et al., 2014), and role2vec (Ahmed et al., 2018), which walks over nodes' structural types.

use cross_graph::NodeId;
use cross_nn::Result;

use super::{Study, Table, skipgram::skip_gram};
use crate::blocks::Distinct;

const LENGTH: usize = 80;

fn walks(Study { view, config, random, .. }: &mut Study) -> Vec<Vec<NodeId>> {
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

pub fn deepwalk(study: &mut Study) -> Result<Table> {
    Ok(skip_gram(&walks(study), study.view.nodes.len(), study.config.width, 10, &mut study.random))
}

/// A type is ⌊log₁.₅ degree⌋, refined twice by the set of the neighbours' types.
pub fn role2vec(study: &mut Study) -> Result<Table> {
    let links = study.view.links;
    let by_degree = links.nodes().map(|node| {
        Some(links.edges(node).len() as f64).filter(|&degree| degree > 0.0).map(|degree| degree.log(1.5) as u32)
    });
    let (kinds, mut types) = Distinct::of(by_degree);
    let mut count = kinds.len();
    for _ in 0..2 {
        let mut signatures = std::collections::HashMap::new();
        let refined = links.nodes().map(|node| {
            let around = std::collections::BTreeSet::from_iter(links.partners(node).map(|other| types[other as usize]));
            let next = signatures.len();
            *signatures.entry((types[node as usize], around)).or_insert(next as u32)
        });
        types = refined.collect();
        count = signatures.len();
    }
    let mut walks = walks(study);
    walks.iter_mut().flatten().for_each(|node| *node = types[*node as usize]);
    let vectors = skip_gram(&walks, count, study.config.width, 5, &mut study.random);
    Ok(types.iter().map(|&own| vectors[own as usize].clone()).collect())
}
