//! Graphs of any size with a few hubs and a long tail, for measuring how costs grow.

use std::{
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Result, ensure};
use cross_common::{invalid_argument, write_atomically};
use cross_graph::{Event, Graph, GraphBuilder, MAX_EVENTS, NO_LABEL, NodeId, Random, Time};

use crate::layouts::dtgb;

/// A repeated pair is one of this many latest.
const RECENT_PAIRS: usize = 4096;
const REPEAT_SHARE: f64 = 0.3;
const EVENTS_A_STEP: usize = 4;

/// The recipe of a generated graph in which the node of rank r takes part in a share r^(-2/3) of the events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeavyTailed {
    /// How many nodes there are.
    pub nodes: usize,
    /// How many events there are.
    pub events: usize,
    /// The number of distinct event texts, and of distinct node texts. With 0 the graph has no text.
    pub texts: usize,
    /// The same seed gives the same graph.
    pub seed: u64,
}

impl HeavyTailed {
    /// A node for every ten events, and no text.
    pub fn with_events(events: usize) -> HeavyTailed {
        HeavyTailed { nodes: (events / 10).max(2), events, texts: 0, seed: 0 }
    }

    /// Generates the graph in memory.
    pub fn graph(&self) -> Result<Graph> {
        self.check()?;
        let mut builder = GraphBuilder::default();
        // Interned first, so that a text's number is its `TextId`.
        for text in 1..=self.texts {
            builder.texts.intern(&event_text(text));
        }
        for node in 1..=self.nodes {
            builder.node(&node.to_string(), &self.node_text(node));
        }
        builder.events = self.draw_events().collect();
        Ok(builder.build())
    }

    /// Writes the same graph in the DTGB layout, without holding it in memory.
    pub fn write_dtgb(&self, folder: &Path) -> Result<()> {
        self.check()?;
        let taken = [dtgb::EDGES, dtgb::NODE_TEXTS, dtgb::EVENT_TEXTS].iter().any(|name| folder.join(name).exists());
        ensure!(!taken, invalid_argument!("{} already holds a dataset: choose another folder", folder.display()));
        let write = |name: &str, header: &str, rows: &mut dyn Iterator<Item = String>| {
            write_atomically(&folder.join(name), |file| {
                let mut out = BufWriter::new(file);
                writeln!(out, "{header}")?;
                for row in rows {
                    writeln!(out, "{row}")?;
                }
                Ok(out.flush()?)
            })
        };
        write(
            dtgb::NODE_TEXTS,
            "i,text",
            &mut (1..=self.nodes).map(|node| format!("{node},{}", self.node_text(node))),
        )?;
        if self.texts > 0 {
            write(
                dtgb::EVENT_TEXTS,
                "i,text",
                &mut (1..=self.texts).map(|text| format!("{text},{}", event_text(text))),
            )?;
        }
        let row =
            |event: Event| format!("{},{},{},{}", event.source + 1, event.text, event.destination + 1, event.time);
        write(dtgb::EDGES, "u,r,i,ts", &mut self.draw_events().map(row))
    }

    fn check(&self) -> Result<()> {
        let fits = (1..=MAX_EVENTS).contains(&self.events) && (2..=MAX_EVENTS).contains(&self.nodes);
        ensure!(
            fits && self.texts <= MAX_EVENTS,
            invalid_argument!(
                "a graph needs an event and two nodes, and has at most {MAX_EVENTS} events, nodes and texts"
            )
        );
        Ok(())
    }

    fn node_text(&self, node: usize) -> String {
        node.checked_rem(self.texts).map_or_else(String::new, |kind| format!("generated node of kind {kind}"))
    }

    fn draw_events(&self) -> impl Iterator<Item = Event> {
        let (HeavyTailed { nodes, texts, .. }, mut random) = (*self, Random::new(self.seed));
        let mut recent: Vec<(NodeId, NodeId)> = Vec::new();
        // Multiplying by a prime above any node count scatters the hubs over the ids, as in real data.
        let node_of = move |rank: usize| (rank as u64 * 4_294_967_291 % nodes as u64) as NodeId;
        (0..self.events).map(move |at| {
            let (source, destination) = if at > 0 && random.unit() < REPEAT_SHARE {
                *random.pick(&recent)
            } else {
                let [first, second] =
                    [random.unit(), random.unit()].map(|unit| (unit * unit * unit * nodes as f64) as usize);
                (node_of(first), node_of(if first == second { second + 1 } else { second }))
            };
            match recent.get_mut(at % RECENT_PAIRS) {
                Some(oldest) => *oldest = (source, destination),
                None => recent.push((source, destination)),
            }
            let text = (random.below(texts) + texts.min(1)) as u32;
            Event { time: Time::from((at / EVENTS_A_STEP) as i64), source, destination, text, label: NO_LABEL }
        })
    }
}

fn event_text(number: usize) -> String {
    format!("generated message number {number}")
}
