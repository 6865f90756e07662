//! Temporal knowledge graphs as RE-GCN publishes them: a file of numbered facts for each period, and two lists of names.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader},
};

use anyhow::{Context, Result, bail, ensure};
use cross_graph::{Clock, GraphBuilder, MAX_EVENTS, MAX_TYPES};

use super::Bundle;
use crate::{Dataset, read::periods};

pub(crate) const PERIODS: [&str; 3] = ["train.txt", "valid.txt", "test.txt"];
pub(crate) const NAMES: [&str; 2] = ["entity2id.txt", "relation2id.txt"];

/// Hands `visit` the number and the text of each line that is not blank. A file that is absent has none.
fn each_line(bundle: &Bundle, name: &str, mut visit: impl FnMut(usize, &str) -> Result<()>) -> Result<()> {
    let read = bundle.bytes(name, |file| {
        for (number, line) in (1..).zip(BufReader::new(file).lines()) {
            let visited = line.map_err(Into::into).and_then(|line| match line.trim_start_matches('\u{feff}').trim() {
                "" => Ok(()),
                line => visit(number, line),
            });
            visited.map_err(|error| cross_common::invalid_data!("line {number}: {error:#}"))?;
        }
        Ok(())
    });
    read.map(drop)
}

/// Each number with its name, which is written as `<Some_name>` in YAGO.
fn names(bundle: &Bundle, file: &str) -> Result<Vec<(u32, String)>> {
    let mut names = Vec::new();
    each_line(bundle, file, |_, line| {
        let mut cells = line.split('\t');
        let found = cells.next().zip(cells.next().and_then(|number| number.trim().parse().ok()));
        let (name, number) = found.context("write a name, a tab and its number")?;
        names.push((number, name.trim_matches(['<', '>']).replace('_', " ")));
        Ok(())
    })?;
    Ok(names)
}

pub(super) fn read(bundle: &Bundle) -> Result<Dataset> {
    let (mut builder, mut rows) = (GraphBuilder::default(), Vec::new());
    names(bundle, NAMES[0])?.iter().for_each(|(number, name)| _ = builder.node(&number.to_string(), name));
    let mut relations = HashMap::<u32, String>::from_iter(names(bundle, NAMES[1])?);
    for (period, file) in (0..).zip(PERIODS) {
        each_line(bundle, file, |number, line| {
            let cells = line.split_whitespace().take(4).map(str::parse).collect::<Result<Vec<u32>, _>>();
            let Ok(&[subject, relation, object, time]) = cells.as_deref() else {
                bail!("write four whole numbers: the subject, the relation, the object and the time")
            };
            ensure!(builder.events.len() < MAX_EVENTS, "there are more than the limit of {MAX_EVENTS} events");
            let name = relations.entry(relation).or_insert_with(|| relation.to_string());
            builder.typed_event(&subject.to_string(), &object.to_string(), i64::from(time).into(), "", name, &[]);
            ensure!(relations.len() <= MAX_TYPES, "there are more than the limit of {MAX_TYPES} relations");
            rows.push((period, number));
            Ok(())
        })?;
    }
    let events = builder.events.iter().enumerate().map(|(index, event)| (index, event, rows[index].0));
    let location = |index: usize| format!("{}, line {}", PERIODS[usize::from(rows[index].0)], rows[index].1);
    let split = periods::split(events, &Clock::Steps, location).with_context(|| bundle.path.display().to_string())?;
    Ok(Dataset { split: Some(split), domain: Some("events".to_owned()), ..Dataset::new(builder.build()) })
}
