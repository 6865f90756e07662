//! A new backbone: a node is its own text beside the mean text of its latest partners. Registering it is enough to
//! train it alone or under the co-encoder, and to audit it.
//!
//! `cargo run --release --example backbone`

use cross::{
    engine::{Choice, Destination, ModelChoice, Run},
    models::{Backbone, Batch, Entry, Facts, Fusion, Make, ModelConfig, Shape, Subject, TextKind, TextMap, register},
    nn::{Blend, Joined, Matrix, Result, Scope, layers::Mlp},
    text::Silent,
    train::Experiment,
};

static MEAN: Entry = Entry {
    name: "mean",
    about: "the mean text of a node's latest partners",
    keys: &["width", "layers", "heads", "neighbours"],
    make: Make::Backbone(|scope, config, facts| Ok(Box::new(Mean::new(scope, config, facts)?))),
};

struct Mean {
    texts: TextMap,
    layers: Vec<Mlp>,
    width: usize,
    neighbours: usize,
}

impl Mean {
    fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<Mean> {
        let &ModelConfig { width, neighbours, .. } = config;
        let layers = (0..config.layers).map(|layer| Mlp::new(&scope.at(layer), 2 * width, width, width));
        let texts = TextMap::new(&scope.at("texts"), facts, width)?;
        Ok(Mean { texts, layers: layers.collect::<Result<_>>()?, width, neighbours })
    }
}

impl Backbone for Mean {
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined> {
        let subjects = batch.ends();
        fusion.start(batch, &subjects)?;

        // A `Past` ends at its query's time, so nothing here can read the future.
        let mut texts: Vec<_> = subjects.iter().map(|subject| subject.past.node_input(subject.node)).collect();
        let mut partners = Vec::new();
        for Subject { node, past } in &subjects {
            let start = texts.len();
            texts.extend(past.recent(*node, self.neighbours).iter().map(|link| past.node_input(link.partner())));
            partners.push(start..texts.len());
        }
        let (distinct, rows) = self.texts.forward(&batch.pass, batch.inputs, TextKind::Node, texts)?;
        let vectors = distinct.gather(rows)?;
        let around = vectors.blend(&Blend::means(partners))?;

        let mut states = vectors.slice_rows(0..subjects.len())?;
        let mut structural = states.clone();
        for layer in &self.layers {
            structural = layer.forward(&Matrix::join(&[&states, &around])?)?;
            states = fusion.mix(&structural)?;
        }
        let z = fusion.finish(&structural)?;
        let side = |first| z.gather((first..subjects.len() as u32).step_by(2));
        let (source, candidate) = (side(0)?, side(1)?);
        Ok(Joined::from(source.clone()).with(source.multiply(&candidate)?))
    }

    fn shape(&self) -> Shape {
        Shape { end: 0, ..Shape::of_nodes(self.width, 128) }
    }
}

fn main() -> anyhow::Result<()> {
    register(&MEAN)?;
    let home = tempfile::tempdir()?;
    let workspace = cross::workspace(home.path());
    let demo = workspace.dataset(Some("demo"))?;
    for model in [ModelChoice::Plain("mean".into()), ModelChoice::Backbone("mean".into())] {
        let config = workspace.choose(&Choice { model, ..Choice::default() })?;
        let results = Experiment::new(&workspace, &demo, config)?.run(&Destination::Workspace, &Silent)?.links()?;
        let audit = Run::open(&workspace, &results.run)?.audit(&workspace, &demo, 4, &Silent)?;
        anyhow::ensure!(audit.passed, "{} reads the future: {:?}", results.model, audit.checks);
        println!("{}: test MRR {:.3}, and its audit passed", results.model, results.test.all.mrr);
    }
    Ok(())
}
