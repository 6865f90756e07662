//! The facts of the past behind each kind of evidence, in a reader's words.

use cross_data::{Dataset, format_time};
use cross_graph::{EventId, Link, NodeId, Past, lexical};
use rustc_hash::FxHashSet;

use super::names::node_name;

/// The kind of evidence that [`Grounds::path_events`] shows.
pub(super) const PATHS: &str = "paths through others";
/// The latest events of a node that are looked at.
const RECENT: usize = 256;
/// The latest events of a node whose texts or partners are compared with the other end.
const TEXTS: usize = 16;
/// The nodes in between, and the shared words, that are named.
const NAMED: usize = 3;
const WORDS: usize = 5;
/// The least IDF of a word that is named, which about one text in 30 has.
const RARE: f32 = 3.4;

/// A pair at one time.
pub(super) struct Grounds<'a> {
    pub dataset: &'a Dataset,
    pub past: Past<'a>,
    pub source: NodeId,
    pub destination: NodeId,
}

impl Grounds<'_> {
    /// What the past holds of the kind of evidence of this name; empty for a kind that has no short answer.
    pub fn detail(&self, kind: &str) -> String {
        let Grounds { past, source, destination, .. } = *self;
        let pair = past.between(source, destination);
        match kind {
            "the source's activity" => self.tally(past.history(source).iter(), "event"),
            "the destination's activity" => self.tally(past.history(destination).iter(), "event"),
            "earlier links to the destination" => self.tally(pair.iter().filter(|link| link.outgoing()), "link"),
            "earlier links back from it" => self.tally(pair.iter().filter(|link| !link.outgoing()), "link"),
            "the source's taste in popularity and age" => self.taste(),
            PATHS => self.paths(),
            "where others went next" => {
                past.recent(source, RECENT).iter().rfind(|link| link.outgoing()).map_or(String::new(), |link| {
                    format!("after the source's latest destinations, such as {}", self.name(link.partner()))
                })
            }
            "similar texts" => self.shared_words(),
            _ => String::new(),
        }
    }

    /// The latest event of each end with each of the first few nodes in between.
    pub fn path_events(&self) -> impl Iterator<Item = EventId> {
        let latest = move |end, between| self.past.between(end, between).last().map(|link| link.event());
        let ends = [self.source, self.destination];
        self.between().into_iter().take(NAMED).flat_map(move |node| ends.map(|end| latest(end, node))).flatten()
    }

    fn name(&self, node: NodeId) -> String {
        node_name(self.dataset, self.past, node)
    }

    fn tally<'l>(&self, links: impl Iterator<Item = &'l Link> + Clone, noun: &str) -> String {
        let when = |&link: &Link| format_time(self.past.event(link).time, self.past.clock());
        match (links.clone().count(), links.last()) {
            (_, None) => format!("no {noun} so far"),
            (1, Some(link)) => format!("one {noun}, at {}", when(link)),
            (count, Some(link)) => format!("{count} {noun}s, the last at {}", when(link)),
        }
    }

    /// How busy the source's latest destinations were when it went to them, beside this one now.
    fn taste(&self) -> String {
        let past = self.past;
        let chosen = past.recent(self.source, RECENT).iter().rev().filter(|link| link.outgoing()).take(TEXTS);
        let mut counts =
            Vec::from_iter(chosen.map(|&link| past.rewind(past.event(link).time).history(link.partner()).len()));
        counts.sort_unstable();
        let own = past.history(self.destination).len();
        counts.get(counts.len() / 2).map_or(String::new(), |median| {
            format!("its latest destinations had a median of {median} earlier events, and this one has {own}")
        })
    }

    /// The source's recent partners that have met the destination too, those with the strongest ties to both first.
    fn between(&self) -> Vec<NodeId> {
        let Grounds { past, source, destination, .. } = *self;
        let partners: FxHashSet<NodeId> = past.recent(source, RECENT).iter().map(|link| link.partner()).collect();
        let strength = |node| past.between(source, node).len().min(past.between(destination, node).len());
        let is_between = |&node: &NodeId| node != source && node != destination && strength(node) > 0;
        let mut nodes = Vec::from_iter(partners.into_iter().filter(is_between));
        nodes.sort_by_cached_key(|&node| (std::cmp::Reverse(strength(node)), past.name(node)));
        nodes
    }

    /// The nodes in between, or else the source's partners that the destination's partners have met too.
    fn paths(&self) -> String {
        let past = self.past;
        let names = |nodes: &[NodeId]| Vec::from_iter(nodes.iter().take(NAMED).map(|&node| self.name(node))).join(", ");
        let between = self.between();
        match between.len() {
            0 => {}
            1..=NAMED => return format!("both have met {}", names(&between)),
            count => return format!("both have met {count} others, most often {}", names(&between)),
        }
        let partners = |node| FxHashSet::from_iter(past.recent(node, RECENT).iter().map(|link| link.partner()));
        let theirs = partners(self.destination);
        let share = |&node: &NodeId| {
            let own = partners(node);
            own.intersection(&theirs).filter(|&&other| other != self.source).count() as f32 / (own.len() + 4) as f32
        };
        let ours = partners(self.source).into_iter().filter(|&node| node != self.destination);
        let mut shares = Vec::from_iter(ours.map(|node| (node, share(&node))).filter(|&(_, share)| share > 0.0));
        shares.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| past.name(a.0).cmp(past.name(b.0))));
        match Vec::from_iter(shares.into_iter().map(|(node, _)| node)) {
            nodes if nodes.is_empty() => "no recent path of two or three steps".to_owned(),
            nodes => format!("the destination's partners have also met the source's {}", names(&nodes)),
        }
    }

    /// The rarest words that are in the latest texts around both ends, apart from those of the pair's own events.
    fn shared_words(&self) -> String {
        let past = self.past;
        let around = |node, other| {
            let links = past.recent(node, TEXTS).iter().filter(move |link| link.partner() != other);
            let texts = links.flat_map(|&link| [past.event_text(link), past.node_text(link.partner())]);
            texts.chain([past.node_text(node)]).flat_map(lexical::words)
        };
        let theirs: FxHashSet<_> = around(self.destination, self.source).map(lexical::term).collect();
        let events = past.events();
        let background = events.iter().step_by(1 + events.len() / 2_000).flat_map(|event| {
            [
                self.dataset.graph.texts().get(event.text),
                past.node_text(event.source),
                past.node_text(event.destination),
            ]
        });
        let idf = lexical::Idf::learn(background);
        let mut seen = FxHashSet::default();
        let is_new = |word: &&str| theirs.contains(&lexical::term(word)) && seen.insert(lexical::term(word));
        let mut shared: Vec<&str> = around(self.source, self.destination)
            .filter(|word| word.len() > 2 && !cross_text::is_common(word))
            .filter(is_new)
            .collect();
        shared.sort_by(|a, b| idf.weight(lexical::term(b)).total_cmp(&idf.weight(lexical::term(a))));
        shared.retain(|word| idf.weight(lexical::term(word)) >= RARE);
        shared.truncate(WORDS);
        if shared.is_empty() { String::new() } else { format!("around both are the words {}", shared.join(", ")) }
    }
}
