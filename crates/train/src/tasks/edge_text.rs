//! Writing an event's text from its two ends, as in DTGB.

use anyhow::{Context, Result, ensure};
use cross_common::Progress;
use cross_graph::{Event, NO_TEXT};
use cross_text::{Encoder, Hub};
use rayon::prelude::*;

use super::{Overlap, TextMetrics, bert_score, rouge_l};
use crate::{ByDegree, Request, Run, Scorer, Workspace, examiner::Examiner, metrics::has_tail, questions::AT_ONCE};

impl Scorer<'_> {
    /// A text for each candidate of each request.
    pub(crate) fn write(&self, requests: &[Request], progress: &dyn Progress) -> Result<Vec<String>> {
        let (questions, mut texts) =
            (self.scene.questions.as_ref().context("the run has no language model")?, Vec::new());
        progress.start("Writing", requests.len() as u64);
        for requests in requests.chunks(AT_ONCE) {
            let queries: Vec<_> =
                requests.iter().map(|request| self.query(request, request.candidates.clone())).collect();
            texts.extend(questions.ask(&queries)?);
            progress.advance(requests.len() as u64);
        }
        Ok(texts)
    }
}

impl Run {
    /// With the metrics of repeating the source's last text. Events whose pair has met are asked about, if there are any.
    pub(crate) fn test_texts(
        &self,
        workspace: &Workspace,
        examiner: &Examiner,
        progress: &dyn Progress,
    ) -> Result<[ByDegree<TextMetrics>; 2]> {
        let (graph, scorer) = (&examiner.dataset.graph, self.scorer(examiner.scene)?.within(examiner.horizon()));
        let has_met = |event: &Event| graph.before(event.time).has_met(event.source, event.destination);
        let has_text = |event: &Event| !graph.texts().get(event.text).is_empty();
        let mut asked = examiner.test_events(|event| has_text(event) && has_met(event));
        if asked.is_empty() {
            asked = examiner.test_events(has_text);
        }
        ensure!(!asked.is_empty(), "no test event of {} has a text", examiner.dataset.name);
        let encoder = Encoder::load(&self.config.encoder, &Hub::new(workspace.offline), &workspace.device)?;
        let requests: Vec<_> = asked.iter().map(|&event| Request::of(&graph.events()[event])).collect();
        let written = scorer.write(&requests, progress)?;

        let last_text = |request: &Request| {
            let past = scorer.query(request, Vec::new()).past;
            let links = past.history(request.source).iter().chain(past.between(request.source, request.candidates[0]));
            graph.texts().get(links.rev().find(|link| link.outgoing()).map_or(NO_TEXT, |&link| past.event(link).text))
        };
        let tails: Vec<_> =
            requests.iter().map(|own| has_tail(graph, own.time, [own.source, own.candidates[0]])).collect();
        let measure = |texts: Vec<&str>| -> Result<ByDegree<TextMetrics>> {
            let compare = |(text, &event): (&&str, &usize)| {
                let real = graph.texts().get(graph.events()[event].text);
                Ok((
                    rouge_l(text, real),
                    bert_score(&encoder.token_states(text)?, &encoder.token_states(real)?, encoder.width()),
                ))
            };
            let (rouge, bert): (Vec<_>, Vec<_>) = texts.par_iter().zip(&asked).map(compare).collect::<Result<_>>()?;
            Ok(ByDegree::of(&tails, |places| {
                let [rouge_l, bert_score] = [&rouge, &bert]
                    .map(|all| Overlap::mean(&places.iter().map(|&place| all[place]).collect::<Vec<_>>()));
                TextMetrics { queries: places.len(), rouge_l, bert_score }
            }))
        };
        Ok([measure(written.iter().map(String::as_str).collect())?, measure(requests.iter().map(last_text).collect())?])
    }
}
