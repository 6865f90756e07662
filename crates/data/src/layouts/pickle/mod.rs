//! Python's pickles, read as data. A call is written down with its arguments, and never made.

mod machine;
mod numbers;

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    None,
    Whole(i64),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// A place among the objects. They lie side by side, so that no nesting or cycle can exhaust the stack.
    Object(usize),
}

enum Object<'a> {
    /// A tuple or a list.
    Items(Vec<Value<'a>>),
    /// Keys and values in turn.
    Entries(Vec<Value<'a>>),
    /// A class or function, without its module.
    Name(&'a str),
    Call {
        callee: Value<'a>,
        arguments: Value<'a>,
        state: Value<'a>,
    },
}

pub(super) struct Pickle<'a> {
    pub root: Value<'a>,
    objects: Vec<Object<'a>>,
    /// The bytes after its end.
    rest: &'a [u8],
}

impl<'a> Pickle<'a> {
    fn object(&self, value: Value) -> Option<&Object<'a>> {
        if let Value::Object(place) = value { self.objects.get(place) } else { None }
    }

    pub fn items(&self, value: Value) -> Option<&[Value<'a>]> {
        if let Object::Items(items) = self.object(value)? { Some(items) } else { None }
    }

    pub fn entries(&self, value: Value) -> Option<impl Iterator<Item = (Value<'a>, Value<'a>)>> {
        let Object::Entries(values) = self.object(value)? else { return None };
        Some(values.chunks_exact(2).map(|two| (two[0], two[1])))
    }

    /// An entry of a dictionary, or a field of an object.
    pub fn attribute(&self, value: Value, name: &str) -> Option<Value<'a>> {
        let fields = if let Object::Call { state, .. } = self.object(value)? { *state } else { value };
        self.entries(fields)?.find(|(key, _)| matches!(key, Value::Text(key) if *key == name)).map(|(_, value)| value)
    }

    /// The callee's name, its arguments, and the items of the state that the result was given.
    fn call(&self, value: Value) -> Option<(&'a str, &[Value<'a>], &[Value<'a>])> {
        let &Object::Call { callee, arguments, state } = self.object(value)? else { return None };
        let &Object::Name(name) = self.object(callee)? else { return None };
        Some((name, self.items(arguments)?, self.items(state).unwrap_or_default()))
    }
}
