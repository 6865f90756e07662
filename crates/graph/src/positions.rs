//! A graph whose times are positions in its sources' sequences, as sequential recommenders see their data.

use crate::{Clock, Event, Graph, NodeId, Nodes, Time};

impl Graph {
    /// A copy in which each source's last event is at the step 0, the one before it at -1, and so on. Its nodes always
    /// have their latest texts and values. A past of it therefore holds events that really came later.
    pub fn by_position(&self) -> Graph {
        let (mut later, mut events) = (vec![0; self.nodes().len()], self.events().to_vec());
        for Event { time, source, .. } in events.iter_mut().rev() {
            *time = Time::from(-later[*source as usize]);
            later[*source as usize] += 1;
        }
        let mut nodes = Nodes::default();
        for node in 0..self.nodes().len() as NodeId {
            nodes.intern(self.nodes().name(node));
            nodes.set_text(node, self.nodes().text(node));
            for column in 0..self.schema().node_columns().len() {
                nodes.set_value(node, column, None, self.nodes().value_at(node, column, Time::MAX));
            }
        }
        if self.features().width() > 0 {
            return Graph::with_features(nodes, self.features().clone(), events, Clock::Steps);
        }
        let (rows, columns) = (self.rows_of(0..events.len()), self.schema().columns().clone());
        Graph::with_rows(nodes, self.texts().clone(), events, Clock::Steps, rows, columns)
    }
}
