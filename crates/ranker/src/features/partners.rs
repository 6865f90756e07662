//! Whether a node's latest partners are busy, or going quiet.

use cross_data::format_span;
use cross_graph::{EventId, Link, NodeId, Past};
use cross_models::amount;

use crate::{Explained, FeatureGroup, Features, Kind, Outlook, Role, Rows, Support, node_name};

/// The partners that are read are the latest few among this many events.
const PARTNERS: usize = 8;
const WINDOW: usize = 64;
/// The latest events of a partner in which its own last act is sought, and the first that tell whether it acts at all.
const ACTS: usize = 128;
/// A partner's last horizon is compared with this many before it.
const EARLIER: f32 = 3.0;
const EACH: usize = 6;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "partners",
    role: Role::Forecast,
    shared: 0,
    kinds: &[Kind { name: "whether its partners are going quiet", columns: 2 * EACH + 2, support }],
    rule: &[],
    prepare: |query, _| Some(Box::new(Partners::new(query.past, query.outlook?))),
};

struct Partners<'a> {
    past: Past<'a>,
    outlook: Outlook,
    /// The first event of the last horizon, and that of the earlier ones.
    starts: [EventId; 2],
}

/// A node's latest act, or if that lies too far back, an event since which it has not acted.
fn last_act(history: &[Link]) -> Option<&Link> {
    let (earlier, latest) = history.split_at(history.len().saturating_sub(ACTS));
    let has_acted = || earlier.iter().take(ACTS).any(|link| link.outgoing());
    latest.iter().rfind(|link| link.outgoing()).or_else(|| earlier.last().filter(|_| has_acted()))
}

impl<'a> Partners<'a> {
    fn new(past: Past<'a>, outlook: Outlook) -> Partners<'a> {
        let start = |back: f32| past.rewind(past.now().shifted(-f64::from(back) * outlook.horizon)).events().len();
        Partners { past, outlook, starts: [1.0, 1.0 + EARLIER].map(|back| start(back) as EventId) }
    }

    /// Fills in the node's latest distinct partners, and returns the number of its events that it took to find them.
    fn find(&self, node: NodeId, partners: &mut Vec<NodeId>) -> usize {
        partners.clear();
        let mut read = 0;
        for partner in self.past.recent(node, WINDOW).iter().rev().map(|link| link.partner()) {
            if partners.len() == PARTNERS {
                break;
            }
            read += 1;
            partners.extend((partner != node && !partners.contains(&partner)).then_some(partner));
        }
        read
    }

    /// The horizons since a partner last acted. One that only receives, as an item does, goes by what it receives.
    fn silence(&self, history: &[Link]) -> f32 {
        last_act(history).or(history.last()).map_or(0.0, |&link| self.outlook.age(self.past, link))
    }

    fn of_partner(&self, partner: NodeId) -> [f32; EACH] {
        let history = self.past.history(partner);
        let [lately, longer] =
            self.starts.map(|start| (history.len() - history.partition_point(|link| link.event() < start)) as f32);
        let (silence, trend) = (self.silence(history), amount(lately) - amount((longer - lately) / EARLIER));
        let acts = f32::from(last_act(history).is_some());
        [
            amount(history.len() as f32),
            amount(lately),
            trend,
            amount(30.0 * silence.min(1e3)),
            f32::from(silence > 1.0),
            acts,
        ]
    }
}

impl Features for Partners<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        let mut partners = Vec::new();
        for (&node, mut row) in candidates.iter().zip(rows) {
            let (read, mut mean) = (self.find(node, &mut partners), [0.0; EACH]);
            let mut latest = None;
            for own in partners.iter().map(|&partner| self.of_partner(partner)) {
                latest.get_or_insert(own);
                (0..EACH).for_each(|column| mean[column] += own[column] / partners.len() as f32);
            }
            row.write([mean, latest.unwrap_or_default()].as_flattened());
            row.write([amount(partners.len() as f32), 2.0 * partners.len() as f32 / (read + 1) as f32]);
        }
    }
}

fn support(&Explained { dataset, past, source: node, outlook, .. }: &Explained) -> Support {
    let Some(outlook) = outlook else { return Support::default() };
    let (reader, mut partners) = (Partners::new(past, outlook), Vec::new());
    reader.find(node, &mut partners);
    let quiet = Vec::from_iter(partners.iter().filter(|&&partner| reader.silence(past.history(partner)) > 1.0));
    let span = format_span(outlook.horizon, past.clock());
    Support::from(match (&quiet[..], partners.len()) {
        (_, 0) => "it has no partner so far".to_owned(),
        ([], 1) => format!("its one late partner has been active in the last {span}"),
        ([], count) => format!("its last {count} partners have all been active in the last {span}"),
        ([only], 1) => {
            format!("its one late partner, {}, has been silent for over {span}", node_name(dataset, past, **only))
        }
        ([first, ..], count) => {
            let name = node_name(dataset, past, **first);
            format!("{} of its last {count} partners silent for over {span}, such as {name}", quiet.len())
        }
    })
}
