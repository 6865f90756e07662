//! TGB-Seq's layout: a table with its own split, and an array of negatives for the test events.

use anyhow::{Context, Result, bail, ensure};
use cross_common::quote;
use cross_graph::{Event, EventId, NO_LABEL, Nodes, Time};

use super::{
    Bundle, ById, featured,
    npy::{FeatureFiles, read_ids},
    push,
};
use crate::{Dataset, GivenNegatives, Split, ids::without_zero_decimal};

/// Where validation and test are interleaved, the share of the training events that stays for training.
const TRAINING_SHARE: f64 = 0.85;

/// What the `split` column says of a row. A test event has its row among the negatives.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    History,
    Training,
    Validation,
    Test(u32),
}

pub(super) fn companions(stem: &str) -> [String; 3] {
    ["test_ns", "edge_feat", "node_feat"].map(|name| format!("{stem}_{name}.npy"))
}

pub(super) fn read(bundle: &Bundle, stem: &str) -> Result<Dataset> {
    let [of_negatives, of_events, of_nodes] = companions(stem);
    let mut files = FeatureFiles::read(bundle, &of_events, &of_nodes)?;
    let (mut nodes, mut ids, mut events, mut roles, mut tests) =
        (Nodes::default(), ById::default(), Vec::new(), Vec::new(), 0);
    bundle.table(&format!("{stem}.csv"), |table| {
        let (source, destination) = (table.column("src")?, table.column("dst")?);
        let (time, split) = (table.column("time")?, table.column("split")?);
        table.for_each(|row| {
            let role = match without_zero_decimal(row.get(split)) {
                "-1" | "-1.0" => Role::History,
                "0" => Role::Training,
                "1" => Role::Validation,
                "2" => Role::Test(tests),
                other => bail!("split is {}, and must be 0, 1, 2 or -1", quote(other)),
            };
            tests += u32::from(role > Role::Validation);
            let event = Event {
                time: row.get(time).parse()?,
                source: ids.node(&mut nodes, row.get(source))?,
                destination: ids.node(&mut nodes, row.get(destination))?,
                text: files.event(|| Some(events.len()))?,
                label: NO_LABEL,
            };
            roles.push((event.time, role));
            push(&mut events, event)
        })
    })?;
    // As the graph will sort its events.
    roles.sort_by_key(|&(time, _)| time);

    let Periods { split, unscored, notes } = periods(&roles, stem)?;

    let of_nodes = files.nodes(&nodes, 1)?;
    let negatives = bundle.bytes(&of_negatives, |bytes| {
        let array = read_ids(bytes)?;
        ensure!(
            array.rows == tests as usize,
            "it has {} rows for {tests} test events; download both files again",
            array.rows
        );
        let first = roles.iter().position(|own| own.1 > Role::Validation).context("there is no test event")?;
        let mut negatives = GivenNegatives::starting_at(first);
        for (_, role) in &roles[first..] {
            let row = if let Role::Test(row) = role { array.row(*row as usize) } else { None };
            negatives.push(
                row.into_iter().flatten().map(|&id| ids.numbered_node(&mut nodes, id)).collect::<Result<Vec<_>>>()?,
            );
        }
        Ok(negatives)
    })?;
    Ok(Dataset {
        split,
        negatives,
        unscored,
        notes,
        ..Dataset::new(featured(nodes, files.features, events, &of_nodes))
    })
}

/// What the `split` column comes to in time.
#[derive(Default)]
struct Periods {
    split: Option<Split>,
    unscored: Vec<EventId>,
    notes: Vec<String>,
}

/// `roles` are in order of time.
fn periods(roles: &[(Time, Role)], stem: &str) -> Result<Periods> {
    let last = |role| roles.iter().rfind(|own| own.1 == role).map(|own| own.0);
    let Some((training_end, validation_end)) = last(Role::Training).zip(last(Role::Validation)) else {
        return Ok(Periods::default());
    };
    let first_test = roles.iter().find(|own| own.1 > Role::Validation).map(|own| own.0);
    let is_interleaved = last(Role::History).is_some() && first_test.is_some_and(|time| time < validation_end);
    let mut periods = Periods { split: Some(Split { training_end, validation_end }), ..Periods::default() };
    if is_interleaved {
        // Patent divides each late patent's citations among all three roles. A model that was chosen on those would
        // have been chosen on events later than most test events.
        let training: Vec<Time> = roles.iter().filter(|own| own.1 == Role::Training).map(|own| own.0).collect();
        let cut = training[((training.len() - 1) as f64 * TRAINING_SHARE) as usize];
        periods.split = Some(Split { training_end: cut, validation_end: training_end });
        periods.notes.push(format!(
            "{stem}'s validation and test events overlap in time, so validation takes the last training events. Its \
             tested sources are new: under `protocol=tgb-seq`, add `set` protocol.events=all."
        ));
    }
    for (event, &(time, role)) in (0..).zip(roles) {
        let start = match role {
            Role::Training => continue,
            Role::Test(_) if !is_interleaved => Some(validation_end.max(training_end)),
            Role::Test(_) => Some(training_end),
            Role::Validation if !is_interleaved => Some(training_end),
            Role::Validation | Role::History => None,
        };
        ensure!(
            start.is_none_or(|start| time >= start),
            "the splits of {stem}.csv overlap in time at {time}, so a model would learn from the future: to split by \
             time, remove the column `split` and any {stem}_test_ns.npy"
        );
        // Equal times stay together, in the earlier period.
        if start.is_none_or(|start| time == start) {
            periods.unscored.push(event);
        }
    }
    Ok(periods)
}
