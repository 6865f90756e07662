//! The options of forecasts, and their figures and reasons for a person.

use cross_engine::{ForecastExplanation, NodeForecast};
use cross_report::{Table, chance, count, one_line, percent};
use cross_train::{AmountMetrics, ForecastBacktest, ForecastMetrics, GroupWorth, MethodMetrics, Results};

#[derive(clap::Args)]
pub struct ForecastArgs {
    /// With --task forecast: how far ahead, such as 30d; a bare number if the times are steps
    #[arg(long, value_name = "SPAN", allow_hyphen_values = true)]
    horizon: Option<String>,
    /// With --task forecast: count only the events of this type
    #[arg(long = "type", alias = "type", value_name = "TYPE", allow_negative_numbers = true)]
    event_type: Option<String>,
    /// With --task forecast: also forecast the sum of this column of the events
    #[arg(long, value_name = "COL")]
    sum: Option<String>,
    /// With --task forecast: whose events [default: sources]
    #[arg(long, value_parser = ["sources", "destinations"])]
    among: Option<String>,
}

impl ForecastArgs {
    /// The options as `KEY=VALUE`s of the config.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        let all = [("horizon", &self.horizon), ("type", &self.event_type), ("sum", &self.sum), ("among", &self.among)];
        all.into_iter()
            .filter_map(|(key, value)| Some(format!("forecast.{key}={}", toml::Value::from(value.as_deref()?))))
    }
}

fn with_margin(mean: Option<f64>, interval: Option<[f64; 2]>) -> String {
    match (mean, interval) {
        (Some(mean), Some([_, high])) => format!("{mean:.4} ± {:.4}", high - mean),
        _ => mean.map(|mean| format!("{mean:.4}")).unwrap_or_default(),
    }
}

/// An amount with about three digits, whatever its unit.
fn amount(value: f64) -> String {
    format!("{value:.*}", if value == 0.0 { 0.0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 9.0) } as usize)
}

/// A row for each method, of which the first is the forecaster, and then how true that one's figures were.
fn methods<'a>(rows: impl Iterator<Item = (&'a str, &'a MethodMetrics)>) -> String {
    let rows = Vec::from_iter(rows);
    let model = rows[0].1;
    let header = ["", "AUC", "forecaster's lead", "RMSE of the count"];
    let mut table = Table::new(header.into_iter().chain(model.sum.map(|_| "RMSE of the sum")));
    let rmse = |own: Option<AmountMetrics>| own.map(|own| amount(own.rmse)).unwrap_or_default();
    for (name, own) in &rows {
        let figures = [with_margin(own.auc, own.auc_interval), with_margin(own.model_lead, own.model_lead_interval)];
        let errors = [rmse(own.count)].into_iter().chain(model.sum.map(|_| rmse(own.sum)));
        table.row([name.replace('_', " ")].into_iter().chain(figures).chain(errors));
    }
    let held = [("counts", model.count), ("sums", model.sum)]
        .map(|(name, own)| Some(format!("{} of the {name}", percent(own?.coverage?))));
    let held = Vec::from_iter(held.into_iter().flatten()).join(" and ");
    let notes = [
        match (model.auc, model.auc_interval) {
            (None, _) => "In each snapshot all nodes fared alike, so there is no AUC.",
            (_, None) => "Fewer than 10 nodes had one of the two outcomes, so the AUCs say little.",
            _ => "± is a 95% interval.",
        }
        .to_owned(),
        model.ece.map(|ece| format!(" The expected calibration error is {ece:.4}.")).unwrap_or_default(),
        if held.is_empty() {
            held
        } else {
            format!("\nAmong nodes with a chance of 20% or more, the 80% intervals held {held}.")
        },
    ];
    format!("{table}\n\n{}", notes.concat())
}

pub fn page(results: &Results<ForecastMetrics>) -> String {
    let Results { dataset, data_fingerprint, llm, test, .. } = results;
    let rows =
        [(&*results.model, &test.model)].into_iter().chain(test.baselines.iter().map(|(name, own)| (&**name, own)));
    let repeated = ["count", "sum"].into_iter().zip(test.validation.repeats).filter(|own| own.1);
    let notes = (test.validation.rule.into_iter())
        .map(|rule| {
            format!(
                "\nThe rule \"{}\" won on validation, so the probabilities are that rule's, calibrated.",
                rule.name()
            )
        })
        .chain(
            repeated
                .map(|(name, _)| format!("\nThe last period's {name} won on validation, so it is what is expected.")),
        )
        .chain(
            results
                .reads_future
                .then(|| "\nThe summaries' schedule reads the future, so these figures are not leak-free.".to_owned()),
        );
    format!(
        "\nTest of {dataset} ({data_fingerprint}), summaries: {llm}\nForecast: {}\n{} forecasts at {}; {} ({}) had an event\n\n{}{}\n\nRun: {}",
        test.question,
        count(test.examples),
        Vec::from_iter(test.snapshots.iter().map(|own| &*own.time)).join(", "),
        count(test.snapshots.iter().map(|own| own.active).sum::<usize>()),
        percent(test.active),
        methods(rows),
        String::from_iter(notes),
        results.run.display()
    )
}

pub fn backtest(results: &ForecastBacktest) -> String {
    format!("\nBacktest of {}\n\n{}", results.describe(), methods(results.rows()))
}

pub fn ablation(groups: &[GroupWorth]) -> String {
    let mut table = Table::new(["without", "which reads", "AUC", "what it was worth"]);
    for own in groups {
        table.row([own.without, own.about, &with_margin(own.auc, None), &with_margin(own.gain, own.gain_interval)]);
    }
    let is_clear = |own: &&GroupWorth| own.gain_interval.is_some_and(|[low, _]| low > 0.0);
    let clear = Vec::from_iter(groups[..groups.len() - 1].iter().filter(is_clear).map(|own| own.without));
    match &clear[..] {
        [] => format!("\n{table}\n\nNo group's own part stands out from the noise."),
        _ => format!("\n{table}\n\nThese stand out from the noise: {}.", clear.join(", ")),
    }
}

pub fn reasons(explanation: &ForecastExplanation) -> String {
    let ForecastExplanation { forecast, question, typical_probability, reasons, rule, repeats } = explanation;
    let NodeForecast { id, text, probability, until, .. } = forecast;
    let amounts = [
        Some(("events", [forecast.count, forecast.count_low, forecast.count_high])),
        forecast.sum.zip(forecast.sum_low).zip(forecast.sum_high).map(|((sum, low), high)| ("sum", [sum, low, high])),
    ];
    let amounts = amounts.into_iter().flatten().map(|(name, figures)| {
        let [expected, low, high] =
            figures.map(|own| if own.fract() == 0.0 { own.to_string() } else { amount(own.into()) });
        format!("\nExpected {name}: {expected} (80% interval: {low} to {high})")
    });
    let mut moved = Table::new(["what moved the chance", "by", ""]);
    for reason in reasons {
        moved.row([reason.name, &format!("{:+.2}", reason.effect), &one_line(&reason.detail, 160)]);
    }
    format!(
        "{}\nForecast: {}\n\nChance of any event before {until}: {} (a typical node's: {}){}\n\n{moved}\n\nEffects are in logits.{}{}",
        one_line(&format!("{id} {text}"), 115),
        one_line(question, 200),
        chance((*probability).into()),
        chance((*typical_probability).into()),
        String::from_iter(amounts),
        rule.map(|rule| format!(" The chance comes from the rule \"{rule}\", which won on validation."))
            .unwrap_or_default(),
        String::from_iter(
            repeats.iter().map(|name| format!(" The {name} is the last period's, which won on validation."))
        )
    )
}
