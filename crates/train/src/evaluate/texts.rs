//! Writing an event's text from its two ends, as in DTGB.

use anyhow::{Result, ensure};
use cross_common::Progress;
use cross_engine::{Run, Scorer, Workspace};
use cross_eval::{ByDegree, Evaluator, Overlap, Request, TextMetrics, bert_score, has_tail, rouge_l};
use cross_graph::{Event, NO_TEXT};
use cross_text::{Encoder, EncoderSettings, Hub, Precision};
use rayon::prelude::*;

/// With the metrics of repeating the source's last text. Events whose pair has met are asked about, if there are any.
pub(crate) fn test_texts(
    run: &Run,
    workspace: &Workspace,
    evaluator: &Evaluator,
    scorer: Scorer,
    progress: &dyn Progress,
) -> Result<[ByDegree<TextMetrics>; 2]> {
    let (graph, scorer) = (&evaluator.dataset.graph, scorer.within(evaluator.cutoff()));
    let has_met = |event: &Event| graph.before(event.time).has_met(event.source, event.destination);
    let has_text = |event: &Event| !graph.texts().get(event.text).is_empty();
    let mut asked = evaluator.test_events(|event| has_text(event) && has_met(event));
    if asked.is_empty() {
        asked = evaluator.test_events(has_text);
    }
    ensure!(!asked.is_empty(), "no test event of {} has a text", evaluator.dataset.name);
    // A metric is worked out in floats, as its reference is.
    let settings = EncoderSettings { precision: Precision::F32, ..run.config.encoder.clone() };
    let encoder = Encoder::load(&settings, &Hub::new(workspace.offline), &workspace.device, progress)?;
    let requests: Vec<_> = asked.iter().map(|&event| Request::of(&graph.events()[event])).collect();
    let written = scorer.write(&requests, progress)?;

    let last_text = |request: &Request| {
        let past = scorer.query(request, Vec::new()).past;
        let links = past.history(request.source).iter().chain(past.between(request.source, request.candidates[0]));
        graph.texts().get(links.rev().find(|link| link.outgoing()).map_or(NO_TEXT, |&link| past.event(link).text))
    };
    let tails: Vec<_> = requests.iter().map(|own| has_tail(graph, own.time, [own.source, own.candidates[0]])).collect();
    let measure = |texts: Vec<&str>| -> Result<ByDegree<TextMetrics>> {
        let compare = |(text, &event): (&&str, &usize)| {
            let real = graph.texts().get(graph.events()[event].text);
            Ok((
                rouge_l(text, real),
                bert_score(&encoder.token_states(text)?, &encoder.token_states(real)?, encoder.width()),
            ))
        };
        let (rouge, bert): (Vec<_>, Vec<_>) = texts.par_iter().zip(&asked).map(compare).collect::<Result<_>>()?;
        Ok(ByDegree::of(&tails, |indices| {
            let [rouge_l, bert_score] =
                [&rouge, &bert].map(|all| Overlap::mean(&indices.iter().map(|&index| all[index]).collect::<Vec<_>>()));
            TextMetrics { queries: indices.len(), rouge_l, bert_score }
        }))
    };
    Ok([measure(written.iter().map(String::as_str).collect())?, measure(requests.iter().map(last_text).collect())?])
}
