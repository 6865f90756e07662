//! Training a classifier: of nodes on a frozen link predictor, as DyGLib does, and of edges end to end, as DTGB does.

use std::cell::OnceCell;

use anyhow::Result;
use cross_common::{Progress, Silent};
use cross_engine::{ClassifierHead, PreparedGraph, Scorer, TrainSettings};
use cross_eval::{ClassMetrics, Request, log_odds, sample};
use cross_graph::{NO_LABEL, Random, mix};
use cross_models::Part;
use cross_nn::{Adam, Gradients, Losses, Matrix, Pass};

use super::{
    epoch::EpochRunner,
    links::LinkTraining,
    step::{Objective, Step},
    trainer::{Stage, Trainable, Validation},
};

/// Rare classes need many events to be measured at all, and each costs a single pair.
pub(crate) const VALIDATED: usize = 50_000;
/// An epoch over stored vectors takes a moment, so early stopping alone ends this stage.
const FROZEN_EPOCHS: usize = 50;

pub(crate) struct ClassifierTraining<'a> {
    links: LinkTraining<'a>,
    labelled: Labelled<'a>,
    /// The labelled validation events.
    validation: Vec<usize>,
    /// Once the encoder is frozen: the training events, and the validation events.
    frozen: OnceCell<[Examples; 2]>,
}

#[derive(Clone, Copy)]
struct Labelled<'a> {
    classes: &'a ClassifierHead,
    class_of: &'a [usize],
}

struct Examples {
    rows: Vec<Vec<f32>>,
    truths: Vec<usize>,
}

/// The summed loss, and `scale` times its gradients.
fn cross_entropy(logits: &Matrix, truths: &[usize], scale: f32) -> Result<(f64, Gradients)> {
    let mut losses = Losses::default();
    losses.cross_entropy(logits, truths, scale * truths.len() as f32)?;
    Ok((losses.total / f64::from(scale), losses.backward()?))
}

impl Labelled<'_> {
    /// The requests and the classes of those events that have a label.
    fn of(&self, prepared: &PreparedGraph, events: &[usize]) -> (Vec<Request>, Vec<usize>) {
        let events =
            events.iter().map(|&event| &prepared.graph.events()[event]).filter(|event| event.label != NO_LABEL);
        events.map(|event| (Request::of(event), self.class_of[event.label as usize])).unzip()
    }
}

impl Objective for Labelled<'_> {
    fn pairs(&self, _: &TrainSettings) -> usize {
        1
    }

    fn learn(&self, step: &Step) -> Result<(f64, Gradients)> {
        let (scorer, (requests, truths)) = (step.scorer, self.of(step.scorer.prepared, step.events));
        if requests.is_empty() {
            return Ok(Default::default());
        }
        let queries: Vec<_> =
            requests.iter().map(|request| scorer.query(request, request.candidates.clone())).collect();
        cross_entropy(&self.classes.logits(scorer.model, &scorer.batch(step.pass(), &queries))?, &truths, step.scale)
    }
}

impl<'a> ClassifierTraining<'a> {
    /// `class_of` gives the class of each of the dataset's labels.
    pub fn new(
        links: LinkTraining<'a>,
        classes: &'a ClassifierHead,
        class_of: &'a [usize],
        validation: Vec<usize>,
    ) -> ClassifierTraining<'a> {
        ClassifierTraining { links, labelled: Labelled { classes, class_of }, validation, frozen: OnceCell::new() }
    }

    fn is_end_to_end(&self) -> bool {
        self.labelled.classes.part == Part::Pair
    }

    fn is_linking(&self, stage: usize) -> bool {
        stage + 1 < self.stages().len()
    }

    fn frozen(&self, progress: &dyn Progress) -> Result<&[Examples; 2]> {
        if let Some(frozen) = self.frozen.get() {
            return Ok(frozen);
        }
        let EpochRunner { model, device, prepared, events, .. } = self.links.runner;
        let examples = |prepared, events: &[usize]| -> Result<Examples> {
            let ((requests, truths), part) = (self.labelled.of(prepared, events), self.labelled.classes.part);
            let rows = Scorer::new(model, prepared, device).rows(
                &requests,
                |batch| model.represent(batch, part),
                "Embedding events",
                progress,
            )?;
            Ok(Examples { rows, truths })
        };
        let labelled: Vec<_> = (0..events).filter(|&event| prepared.graph.events()[event].label != NO_LABEL).collect();
        let training =
            sample(0..labelled.len(), 20 * VALIDATED, &mut Random::new(0)).into_iter().map(|index| labelled[index]);
        let both =
            [examples(prepared, &training.collect::<Vec<_>>())?, examples(self.links.prepared, &self.validation)?];
        Ok(self.frozen.get_or_init(|| both))
    }

    fn classify(&self, pass: &Pass, rows: &[&[f32]]) -> Result<Matrix> {
        Ok(self.labelled.classes.classifier.forward(&pass.constant(rows.concat(), rows.len(), rows[0].len())?)?)
    }

    fn frozen_epoch(&self, adam: &mut Adam, epoch: usize, progress: &dyn Progress) -> Result<f64> {
        let ([Examples { rows, truths }, _], EpochRunner { settings, device, .. }) =
            (self.frozen(progress)?, &self.links.runner);
        let (mut order, mut random, mut total) =
            (Vec::from_iter(0..rows.len()), Random::new(mix(settings.seed, !(epoch as u64))), 0.0);
        random.shuffle(&mut order);
        for batch in order.chunks(settings.batch) {
            let (rows, truths): (Vec<_>, Vec<_>) = batch.iter().map(|&index| (&rows[index][..], truths[index])).unzip();
            let logits = self.classify(&Pass::training(device, settings.dropout as f32, random.bits()), &rows)?;
            let (loss, gradients) = cross_entropy(&logits, &truths, 1.0 / batch.len() as f32)?;
            total += loss;
            adam.step(&gradients, settings.learning_rate as f32)?;
        }
        Ok(total / rows.len() as f64)
    }
}

impl Trainable for ClassifierTraining<'_> {
    fn stages(&self) -> Vec<Stage> {
        let mut stages = self.links.stages();
        if self.is_end_to_end() {
            return stages.split_off(stages.len() - 1);
        }
        stages.push(Stage { name: "classifier", max_epochs: FROZEN_EPOCHS, events: 0 });
        stages
    }

    fn epoch(&self, adam: &mut Adam, stage: usize, epoch: usize, progress: &dyn Progress) -> Result<f64> {
        if self.is_linking(stage) {
            self.links.epoch(adam, stage, epoch, progress)
        } else if self.is_end_to_end() {
            self.links.runner.towards(self.labelled).epoch(adam, stage, epoch, progress)
        } else {
            self.frozen_epoch(adam, epoch, progress)
        }
    }

    fn validate(&self, stage: usize) -> Result<Validation> {
        let EpochRunner { model, device, .. } = self.links.runner;
        if self.is_linking(stage) {
            return self.links.validate(stage);
        }
        if self.is_end_to_end() {
            let ((requests, truths), mut scorer) = (
                self.labelled.of(self.links.prepared, &self.validation),
                Scorer::new(model, self.links.prepared, device),
            );
            return Ok((
                "F1",
                ClassMetrics::of(&truths, &self.labelled.classes.scores(&mut scorer, &requests, "", &Silent)?, 0).f1,
            ));
        }
        let [_, Examples { rows, truths }] = self.frozen(&Silent)?;
        let logits = self.classify(&Pass::inference(device), &rows.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        let metrics =
            ClassMetrics::of(truths, &logits.to_vec()?.chunks(logits.cols()).map(log_odds).collect::<Vec<_>>(), 0);
        Ok(metrics.auc.map_or(("accuracy", metrics.accuracy), |auc| ("AUC", auc)))
    }
}
