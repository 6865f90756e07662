//! GraphMixer: Cong et al., *Do We Really Need Complicated Model Architectures for Temporal Networks?* (2023).

use cross_graph::TextId;
use cross_nn::{
    Blend, Joined, Matrix, Result, Scope,
    layers::{Linear, Mixer},
};

use crate::{
    Backbone, Batch, Facts, Fusion, ModelConfig, Shape, Subject,
    blocks::{Ends, EventReader, Sequences, TextMap},
};

/// The number of latest events whose partners' texts are averaged.
const PARTNERS: usize = 2000;

/// A link encoder, which is an MLP-Mixer over the latest events, beside a node encoder, which is a mean.
pub struct GraphMixer {
    nodes: TextMap,
    events: EventReader,
    token: Linear,
    mixers: Vec<Mixer>,
    output: Linear,
    width: usize,
    length: usize,
}

/// What the node encoder reads: a subject's own text, and the texts of its latest partners.
fn profile(Subject { node, past }: Subject) -> (TextId, impl ExactSizeIterator<Item = TextId>) {
    let partners = past.recent(node, PARTNERS).iter().map(move |&link| past.node_input(past.neighbour(link)));
    (past.node_input(node), partners)
}

impl GraphMixer {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<GraphMixer> {
        let &ModelConfig { width, neighbours: length, .. } = config;
        Ok(GraphMixer {
            nodes: TextMap::new(&scope.at("nodes"), facts, width)?,
            events: EventReader::with_fixed_time(scope, config, facts)?,
            token: Linear::new(&scope.at("token"), width + config.time_width, width)?,
            mixers: (0..config.layers)
                .map(|layer| Mixer::new(&scope.at(layer), length, width))
                .collect::<Result<_>>()?,
            output: Linear::new(&scope.at("output"), 2 * width, width)?,
            width,
            length,
        })
    }
}

impl Backbone for GraphMixer {
    /// Returns [z_source ‖ z_candidate], `[pairs, 2 × width]`.
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined> {
        let ends = Ends::of(batch);
        fusion.start(batch, &ends.subjects)?;
        let slots = Sequences::of(&ends.subjects, self.length);
        let parts = self.events.join(Joined::default(), &batch.pass, batch.inputs, &slots.texts, &slots.ages)?;
        let mut tokens = self.token.forward_joined(&parts)?.blend(&slots.padding(self.length))?; // [subjects × neighbours, width]
        let sequences = || (0..ends.subjects.len()).map(|subject| subject * self.length..(subject + 1) * self.length);
        for mixer in &self.mixers {
            tokens = mixer.forward(&tokens)?;
            if fusion.is_active() {
                let latest = || sequences().map(|sequence| sequence.end - 1);
                let mixed = fusion.mix(&tokens.gather(latest().map(|row| row as u32))?)?;
                tokens = tokens.replace_rows(latest(), &mixed)?;
            }
        }
        let links = tokens.blend(&Blend::means(sequences()))?; // [subjects, width]
        let nodes = self.nodes.of_profiles(batch, ends.subjects.iter().copied().map(profile))?; // [subjects, width]
        let z = self.output.forward(&Matrix::join(&[&links, &nodes])?)?;
        ends.join(&fusion.finish(&z)?)
    }

    fn shape(&self) -> Shape {
        Shape::of_nodes(self.width, 768 / self.length)
    }
}
