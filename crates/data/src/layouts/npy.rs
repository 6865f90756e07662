//! Tables of numbers in NumPy's array files.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use cross_graph::{Features, NodeId, Nodes, TextId};
use npyz::{NpyFile, Order};

pub(super) struct Array<T> {
    pub rows: usize,
    pub columns: usize,
    values: Vec<T>,
}

impl<T: Copy> Array<T> {
    /// An array of one dimension is one column. Objects, which would be pickled, are refused.
    fn read(bytes: &mut dyn Read, from_float: fn(f64) -> Option<T>, from_whole: fn(i64) -> T) -> Result<Array<T>> {
        let file = NpyFile::new(bytes).context("it is not a NumPy array of numbers; save it with numpy.save")?;
        let (rows, columns) = match *file.shape() {
            [rows] => (rows as usize, 1),
            [rows, columns] => (rows as usize, columns as usize),
            ref shape => bail!("it has the shape {shape:?}, and must be a table"),
        };
        let (kind, order) = (file.dtype().descr(), file.order());
        let values: Result<Option<Vec<T>>, _> = match kind.trim_matches('\'').get(1..) {
            Some("f4") => file.data::<f32>()?.map(|value| value.map(|value| from_float(value.into()))).collect(),
            Some("f8") => file.data::<f64>()?.map(|value| value.map(from_float)).collect(),
            Some("i4") => file.data::<i32>()?.map(|value| value.map(|value| Some(from_whole(value.into())))).collect(),
            Some("i8") => file.data::<i64>()?.map(|value| value.map(|value| Some(from_whole(value)))).collect(),
            _ => bail!("it holds {kind}; save it as float32, float64, int32 or int64"),
        };
        let values = values.context("it is cut short; copy it again")?;
        let mut values = values.context("it holds a number that is missing or infinite, or an id with a fraction")?;
        ensure!(Some(values.len()) == rows.checked_mul(columns) && columns > 0, "it has no values of its shape");
        if order == Order::Fortran {
            values = (0..values.len()).map(|place| values[place % columns * rows + place / columns]).collect();
        }
        Ok(Array { rows, columns, values })
    }

    pub fn row(&self, row: usize) -> Option<&[T]> {
        self.values.chunks(self.columns).nth(row)
    }
}

pub(super) fn read_numbers(bytes: &mut dyn Read) -> Result<Array<f32>> {
    Array::read(bytes, |value| Some(value as f32).filter(|value| value.is_finite()), |value| value as f32)
}

pub(super) fn read_ids(bytes: &mut dyn Read) -> Result<Array<i64>> {
    Array::read(bytes, |value| (value.fract() == 0.0).then_some(value as i64), |value| value)
}

/// A benchmark's two files of features, with their names. Either may be absent.
pub(super) struct FeatureFiles {
    pub features: Features,
    of_events: Option<(Array<f32>, String)>,
    of_nodes: Option<(Array<f32>, String)>,
}

fn add(
    features: &mut Features,
    file: &Option<(Array<f32>, String)>,
    row: impl FnOnce() -> Option<usize>,
    id: &str,
) -> Result<TextId> {
    let Some((array, name)) = file else { return Ok(cross_graph::NO_TEXT) };
    let row = row().and_then(|row| array.row(row));
    Ok(features.push(row.with_context(|| format!("{name} has {} rows, and none for {id}", array.rows))?))
}

impl FeatureFiles {
    pub fn read(bundle: &super::Bundle, of_events: &str, of_nodes: &str) -> Result<FeatureFiles> {
        let read = |name: &str| anyhow::Ok(bundle.bytes(name, read_numbers)?.map(|array| (array, name.to_owned())));
        let (of_events, of_nodes) = (read(of_events)?, read(of_nodes)?);
        let in_use =
            of_events.iter().chain(&of_nodes).filter(|(array, _)| array.values.iter().any(|&value| value != 0.0));
        let features = Features::new(in_use.map(|(array, _)| array.columns).max().unwrap_or(0));
        Ok(FeatureFiles { features, of_events, of_nodes })
    }

    pub fn event(&mut self, row: impl FnOnce() -> Option<usize>) -> Result<TextId> {
        add(&mut self.features, &self.of_events, row, "this event")
    }

    /// The node with the id `first` has the file's first row.
    pub fn nodes(&mut self, nodes: &Nodes, first: usize) -> Result<Vec<(NodeId, TextId)>> {
        let row = |node: NodeId| {
            let id = nodes.name(node);
            Ok((node, add(&mut self.features, &self.of_nodes, || id.parse::<usize>().ok()?.checked_sub(first), id)?))
        };
        (0..nodes.len() as NodeId).map(row).collect()
    }
}
