//! The arrays of NumPy and PyTorch, as they are pickled.

use cross_graph::Time;

use super::{Object, Pickle, Value};

fn exact(number: f64) -> Option<Time> {
    if number.fract() == 0.0 && number.abs() < 9e18 {
        Some((number as i64).into())
    } else {
        number.to_string().parse().ok()
    }
}

impl Pickle<'_> {
    /// The numbers of a tuple, a list, an array or a tensor, row by row and as exactly as a time holds them.
    pub fn numbers(&self, value: Value) -> Option<Vec<Time>> {
        match self.items(value) {
            Some(items) => items.iter().map(|&item| self.number(item)).collect(),
            None => match self.call(value)? {
                ("_frombuffer", &[Value::Bytes(bytes), kind, ..], _)
                | ("_reconstruct", _, &[_, _, kind, _, Value::Bytes(bytes)]) => self.decode(kind, bytes),
                ("_rebuild_tensor_v2", &[storage, Value::Whole(first), shape, strides, ..], _) => {
                    self.tensor(storage, first, shape, strides)
                }
                _ => None,
            },
        }
    }

    /// Reads a tensor of one or two dimensions.
    fn tensor(&self, storage: Value, first: i64, shape: Value, strides: Value) -> Option<Vec<Time>> {
        let ("_load_from_bytes", &[Value::Bytes(bytes)], _) = self.call(storage)? else { return None };
        // What `torch.save` once wrote: three pickles about the format, one with the kind of number, one with keys, and a count.
        let described = (0..3).try_fold(Pickle::parse(bytes).ok()?, |before, _| Pickle::parse(before.rest).ok())?;
        let kind = match described.object(*described.items(described.root)?.get(1)?)? {
            Object::Name("LongStorage") => "i8",
            Object::Name("IntStorage") => "i4",
            Object::Name("DoubleStorage") => "f8",
            Object::Name("FloatStorage") => "f4",
            _ => return None,
        };
        let stored = decode(kind, Pickle::parse(described.rest).ok()?.rest.get(8..)?)?;
        let both = |value, lacking| match *self.items(value)? {
            [Value::Whole(only)] => Some([lacking, only]),
            [Value::Whole(rows), Value::Whole(columns)] => Some([rows, columns]),
            _ => None,
        };
        let ([rows, columns], [down, right]) = (both(shape, 1)?, both(strides, 0)?);
        let at = |place: i64| {
            let place = i128::from(first)
                + i128::from(place / columns) * i128::from(down)
                + i128::from(place % columns) * i128::from(right);
            stored.get(usize::try_from(place).ok()?).copied()
        };
        (0..rows.checked_mul(columns).filter(|&count| count <= stored.len() as i64)?).map(at).collect()
    }

    pub fn number(&self, value: Value) -> Option<Time> {
        match value {
            Value::Whole(number) => Some(number.into()),
            Value::Float(number) => exact(number),
            _ => match self.call(value)? {
                ("scalar", &[kind, Value::Bytes(bytes)], _) if bytes.len() <= 8 => self.decode(kind, bytes)?.pop(),
                _ => None,
            },
        }
    }

    fn decode(&self, kind: Value, bytes: &[u8]) -> Option<Vec<Time>> {
        let ("dtype", &[Value::Text(kind), ..], &[_, Value::Text("<"), ..]) = self.call(kind)? else { return None };
        decode(kind, bytes)
    }
}

fn decode(kind: &str, bytes: &[u8]) -> Option<Vec<Time>> {
    match kind {
        "i8" => bytes.as_chunks().0.iter().map(|&bytes| Some(i64::from_le_bytes(bytes).into())).collect(),
        "i4" => bytes.as_chunks().0.iter().map(|&bytes| Some(i64::from(i32::from_le_bytes(bytes)).into())).collect(),
        "f8" => bytes.as_chunks().0.iter().map(|&bytes| exact(f64::from_le_bytes(bytes))).collect(),
        "f4" => bytes.as_chunks().0.iter().map(|&bytes| exact(f32::from_le_bytes(bytes).into())).collect(),
        _ => None,
    }
}
