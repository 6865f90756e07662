//! Takes a language model's answers as they come, and stores each text at once.

use std::{ops::ControlFlow, time::Instant};

use anyhow::Result;
use cross_common::Progress;

use super::{
    recipe::Recipe,
    replies::{Call, Replies, StoredReply, Tally, Variant, unanswered},
};
use crate::{
    Cache, Usage,
    llm::{Answer, Outcome},
};

/// Bounds the memory that rendered prompts take.
const PROMPTS_AT_ONCE: usize = 4096;
/// After this many failures in a row, the rest would fail too, and a server would charge for them.
const MAX_FAILURES_IN_A_ROW: usize = 32;
/// A server refuses wholesale if it has this many refusals for each text, and at least this many in all.
const WHOLESALE: usize = 8;

pub(super) type OnOutcome<'a> = dyn FnMut(usize, Outcome) -> ControlFlow<()> + 'a;

/// The calls of a job that brought no answer.
#[derive(Default)]
pub(super) struct Failures {
    /// Why the job stopped, or else why the first of them failed.
    pub reason: Option<String>,
    /// What they were billed for all the same.
    pub usage: Usage,
}

/// Has `generate` answer the calls that lack a reply. `prompt` renders a call by its index.
pub(super) fn collect(
    cache: &Cache,
    recipe: &Recipe,
    calls: &mut [Call],
    prompt: impl Fn(usize) -> Result<String>,
    progress: &dyn Progress,
    generate: impl Fn(&[String], &mut OnOutcome) -> Result<()>,
) -> Result<Failures> {
    let replies = Replies::new(cache, recipe);
    let missing = unanswered(calls);
    progress.start(&format!("Summarising with {}", recipe.writer.name()), missing.len() as u64);
    let mut failures = Failures::default();
    let mut failures_in_a_row = 0;
    // Refusals are stored only at the end, once they are known to be about their prompts.
    let (mut refusals, mut refusals_in_a_row) = (Vec::new(), 0);
    let mut stored = Ok(());
    let mut is_stopped = false;
    let mut last_reply = Instant::now();
    for indices in missing.chunks(PROMPTS_AT_ONCE) {
        let prompts: Vec<String> = indices.iter().map(|&call| prompt(call)).collect::<Result<_>>()?;
        generate(&prompts, &mut |index, Outcome { answer, usage, is_fatal }| {
            match answer {
                Ok(answer) => {
                    let usage = Usage { seconds: last_reply.elapsed().as_secs_f64(), ..usage };
                    last_reply = Instant::now();
                    failures_in_a_row = 0;
                    let reply = to_store(answer, usage, recipe, &replies);
                    let call = &mut calls[indices[index]];
                    if reply.is_refusal {
                        refusals_in_a_row += 1;
                        refusals.push((indices[index], reply));
                    } else {
                        refusals_in_a_row = 0;
                        if let Err(error) = replies.keep(&[(call.key, reply.clone())]) {
                            stored = Err(error);
                        }
                        call.reply = Some(reply);
                    }
                }
                Err(error) => {
                    failures_in_a_row += 1;
                    failures.usage += usage;
                    if failures.reason.is_none() && !is_fatal {
                        progress.note(&format!("A call failed: {error:#}"));
                    }
                    if failures.reason.is_none() || is_fatal {
                        failures.reason = Some(format!("{error:#}"));
                    }
                }
            }
            progress.advance(1);
            is_stopped |= is_fatal || stored.is_err() || failures_in_a_row >= MAX_FAILURES_IN_A_ROW;
            if is_stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if is_stopped {
            break;
        }
    }
    stored?;
    let Some((_, first)) = refusals.first() else { return Ok(failures) };
    if is_wholesale(refusals.len(), refusals_in_a_row, calls, replies.tally()?) {
        let (name, count, reason) = (recipe.writer.name(), refusals.len(), &first.text);
        failures.reason.get_or_insert(format!(
            "{name} refused {count} of the {} prompts that it was sent, so check the model, the account and the prompt. \
             It said: {reason}",
            missing.len()
        ));
        refusals.iter().for_each(|(_, refusal)| failures.usage += refusal.usage);
    } else {
        replies.keep(&Vec::from_iter(refusals.iter().map(|(call, refusal)| (calls[*call].key, refusal.clone()))))?;
        refusals.into_iter().for_each(|(call, refusal)| calls[call].reply = Some(refusal));
    }
    Ok(failures)
}

/// Whether a job's refusals say more of the server than of the prompts: it has never answered, it refuses nearly all, or
/// it ended the job with a long `streak` of them. Prompts that it refused before are no sign of that.
fn is_wholesale(refusals: usize, streak: usize, calls: &[Call], tally: Tally) -> bool {
    let texts = calls.iter().filter_map(Call::text).count();
    tally.texts == 0
        || refusals >= WHOLESALE * texts.max(1)
        || streak >= MAX_FAILURES_IN_A_ROW + tally.reopened as usize
}

fn to_store(answer: Answer, usage: Usage, recipe: &Recipe, replies: &Replies) -> StoredReply {
    let (text, is_refusal, own_temperature) = match answer {
        Answer::Text { text, own_temperature } => (text, false, own_temperature),
        Answer::Refusal(reason) if reason.is_empty() => ("no reason was given".to_owned(), true, false),
        Answer::Refusal(reason) => (reason, true, false),
    };
    let variant = if own_temperature {
        Variant::OwnTemperature
    } else if recipe.skips_thinking || replies.may_be_thinking(&text, usage.reply_tokens) {
        Variant::Vetted
    } else {
        Variant::Plain
    };
    StoredReply { text, usage, is_refusal, variant, other_server: None }
}
