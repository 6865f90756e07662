//! The link datasets of the Temporal Graph Benchmark: a table by position, and pickles of negatives.

use std::{collections::HashMap, io::Read, ops::Range};

use anyhow::{Context, Result, ensure};
use cross_graph::{Event, NO_LABEL, NO_TEXT, NodeId, Nodes, Time};

use super::{Bundle, jodie, pickle::Pickle, push};
use crate::{Dataset, End, GivenNegatives, Split, ids};

/// The datasets whose rows start with the time. The others are in JODIE's order.
const TIME_FIRST: [&str; 4] = ["tgbl-review", "tgbl-coin", "tgbl-comment", "tgbl-flight"];
const QUANTILES: [f64; 2] = [0.70, 0.85];

pub(super) fn companions(stem: &str) -> [String; 2] {
    ["val_ns", "test_ns"].map(|name| format!("{}.pkl", stem.replace("edgelist", name)))
}

fn read_time_first(bundle: &Bundle, stem: &str) -> Result<jodie::Read> {
    let mut read = jodie::Read::default();
    bundle.table(&format!("{stem}.csv"), |mut table| {
        // TGB reads by position, and the header of `tgbl-comment` names a column that its rows lack.
        table.columns.iter_mut().skip(3).for_each(String::clear);
        table.with_open_end().for_each(|row| {
            let (source, destination) =
                (read.nodes.intern(&ids::clean(row.get(1))?), read.nodes.intern(&ids::clean(row.get(2))?));
            // A flight's last cells are codes.
            let text = if stem.starts_with("tgbl-flight") { NO_TEXT } else { read.features(row, 3)? };
            push(&mut read.events, Event { time: row.get(0).parse()?, source, destination, text, label: NO_LABEL })
        })
    })?;
    Ok(read)
}

/// The numbers that TGB's loader gives the nodes, which the negatives are written in.
enum Numbering {
    /// In order of appearance, as ours are.
    AsRead,
    /// Users keep their ids, and items follow the last user.
    ItemsFrom(i64),
}

impl Numbering {
    fn of(read: &jodie::Read) -> Numbering {
        let users =
            read.nodes.parts().0.iter().filter_map(|name| name.strip_prefix(End::Source.prefix())?.parse::<i64>().ok());
        users
            .max()
            .filter(|_| read.two_kinds)
            .map_or(Numbering::AsRead, |last| Numbering::ItemsFrom(last.saturating_add(1)))
    }

    /// Negatives come from a range of ids, so some are nodes without events.
    fn node(&self, nodes: &mut Nodes, number: i64) -> Result<NodeId> {
        match *self {
            Numbering::AsRead => NodeId::try_from(number).ok().filter(|&node| (node as usize) < nodes.len()),
            Numbering::ItemsFrom(_) if number < 0 => None,
            Numbering::ItemsFrom(first) if number < first => {
                Some(nodes.intern(&format!("{}{number}", End::Source.prefix())))
            }
            Numbering::ItemsFrom(first) => {
                Some(nodes.intern(&format!("{}{}", End::Destination.prefix(), number - first)))
            }
        }
        .with_context(|| format!("it names the node {number}, which the table lacks; download both again"))
    }
}

type Lists = HashMap<(NodeId, NodeId, Time), Vec<NodeId>>;

fn read_negatives(file: &mut dyn Read, numbering: &Numbering, nodes: &mut Nodes) -> Result<Lists> {
    const FORM: &str =
        "it is not a dictionary from (source, destination, time) to arrays of ids, as TGB's negatives are";
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let (pickle, mut known, mut lists, mut total) = (Pickle::parse(&bytes)?, HashMap::new(), Lists::new(), 0);
    let mut node = |number: Time| {
        let number = number.whole().context(FORM)?;
        known
            .get(&number)
            .copied()
            .map_or_else(|| numbering.node(nodes, number).map(|node| *known.entry(number).or_insert(node)), Ok)
    };
    for (key, value) in pickle.entries(pickle.root).context(FORM)? {
        let (key, ids) = pickle.numbers(key).zip(pickle.numbers(value)).context(FORM)?;
        let [source, destination, time] = key.try_into().ok().context(FORM)?;
        // One long array under many keys would otherwise fill the memory.
        total += ids.len();
        ensure!(total <= bytes.len(), FORM);
        lists.insert((node(source)?, node(destination)?, time), ids.into_iter().map(&mut node).collect::<Result<_>>()?);
    }
    Ok(lists)
}

pub(super) fn read(bundle: &Bundle, stem: &str) -> Result<Dataset> {
    let time_first = TIME_FIRST.iter().any(|name| stem.starts_with(name));
    let mut read = if time_first { read_time_first(bundle, stem)? } else { jodie::read(bundle, stem)? };
    let (numbering, names) = (Numbering::of(&read), companions(stem));
    let mut lists = |name: &String| bundle.bytes(name, |file| read_negatives(file, &numbering, &mut read.nodes));
    let lists = [lists(&names[0])?, lists(&names[1])?];
    let dataset = read.finish();
    if lists.iter().all(Option::is_none) {
        return Ok(dataset);
    }

    let graph = &dataset.graph;
    let [training_end, validation_end] = QUANTILES.map(|share| graph.time_quantile(share).unwrap_or_default());
    let [first, middle] = [training_end, validation_end].map(|time| graph.count_through(time));
    let periods: [Range<usize>; 2] = [first..middle, middle..graph.events().len()];
    let mut negatives = GivenNegatives::starting_at(first);
    for ((lists, name), period) in lists.iter().zip(&names).zip(periods) {
        for &Event { source, destination, time, .. } in &graph.events()[period] {
            let missing = || {
                let [source, destination] = [source, destination].map(|node| dataset.id(node));
                format!(
                    "{name} lacks the event from {source} to {destination} at {time}: it is of another version of the table"
                )
            };
            let list = lists.as_ref().map(|lists| lists.get(&(source, destination, time)).with_context(missing));
            negatives.push(list.transpose()?.into_iter().flatten().copied());
        }
    }
    Ok(Dataset { split: Some(Split { training_end, validation_end }), negatives: Some(negatives), ..dataset })
}
