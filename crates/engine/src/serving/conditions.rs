//! Filters on the nodes' columns, such as `category=bags` and `price<5`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument, quote};
use cross_graph::{Column, ColumnKind, Graph, NodeId, Past, Time, Value};

/// Each operator with the outcomes that it accepts. One that starts with another comes before it.
const OPERATORS: [(&str, &[Ordering]); 7] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("!=", &[Less, Greater]),
    ("==", &[Equal]),
    ("=", &[Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

/// A comparison of a node's column with a value. A node that lacks the value passes none.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    column: String,
    accepted: &'static [Ordering],
    value: Compared,
}

#[derive(Clone, Debug, PartialEq)]
enum Compared {
    Number(f64),
    Category(String),
}

impl Condition {
    /// Reads a column's name, an operator and a value. A number takes `=`, `!=`, `<`, `<=`, `>` and `>=`, and a category
    /// the first two. A category that no node has in that letter case is taken as the nodes spell it.
    pub fn parse(text: &str, graph: &Graph) -> Result<Condition> {
        let columns = graph.schema().node_columns();
        ensure_argument!(
            !columns.is_empty(),
            "`where` filters on the nodes' columns, and the dataset has none: import it with `node_feature`"
        );
        let shown = quote(text);
        // A column's name may hold an operator's signs itself, so the name is matched first.
        let read = |column: &Column| {
            let (name, rest) = text.trim().split_at_checked(column.name.len())?;
            let rest = Some(rest.trim_start()).filter(|_| name.eq_ignore_ascii_case(&column.name))?;
            OPERATORS.iter().find_map(|&(sign, accepted)| Some((accepted, rest.strip_prefix(sign)?.trim())))
        };
        let found = columns.iter().filter_map(|column| Some((column, read(column)?)));
        let exactness = |column: &Column| (column.name.len(), text.trim().starts_with(&column.name));
        let (column, (accepted, value)) = found.max_by_key(|(column, _)| exactness(column)).ok_or_else(|| {
            let names = Vec::from_iter(columns.iter().map(|column| quote(&column.name))).join(", ");
            invalid_argument!("`where` takes a column, one of = != < <= > >= and a value, and not {shown}; the nodes' columns are {names}")
        })?;
        let value = ['"', '\''].iter().find_map(|&mark| value.strip_prefix(mark)?.strip_suffix(mark)).unwrap_or(value);
        ensure_argument!(!value.is_empty(), "`where`: {shown} has no value to compare with");
        let name = quote(&column.name);
        let value = match column.kind {
            ColumnKind::Number => Compared::Number(
                (value.parse().ok().filter(|number: &f64| number.is_finite()))
                    .ok_or_else(|| invalid_argument!("`where`: {name} holds numbers, and {} is none", quote(value)))?,
            ),
            ColumnKind::Category => {
                let is_symmetric = accepted.contains(&Less) == accepted.contains(&Greater);
                ensure_argument!(is_symmetric, "`where`: {name} holds categories, which take only = and !=");
                let (latest, index) =
                    (graph.before(Time::MAX), columns.iter().position(|own| own == column).unwrap_or(0));
                let mut known =
                    (0..graph.nodes().len() as NodeId).filter_map(|node| match latest.node_value(node, index) {
                        Value::Category(own) => Some(own),
                        _ => None,
                    });
                let lower = value.to_lowercase();
                let spelled =
                    known.clone().find(|&own| own == value).or_else(|| known.find(|own| own.to_lowercase() == lower));
                Compared::Category(spelled.unwrap_or(value).to_owned())
            }
        };
        Ok(Condition { column: column.name.clone(), accepted, value })
    }

    /// Whether a node passes, by the value that it has at `past.now()`.
    pub fn test<'a>(&'a self, past: Past<'a>) -> impl Fn(NodeId) -> bool + Sync + 'a {
        let column = past.schema().node_columns().iter().position(|column| column.name == self.column);
        move |node| {
            let outcome = match (column.map(|column| past.node_value(node, column)), &self.value) {
                (Some(Value::Number(own)), Compared::Number(value)) => own.partial_cmp(value),
                (Some(Value::Category(own)), Compared::Category(value)) => Some(own.cmp(value)),
                _ => None,
            };
            outcome.is_some_and(|outcome| self.accepted.contains(&outcome))
        }
    }
}
