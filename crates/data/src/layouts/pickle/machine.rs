//! The instructions of a pickle, as far as they build data.

use anyhow::{Context, Result, bail};

use super::{Object, Pickle, Value};

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    stack: Vec<Value<'a>>,
    marks: Vec<usize>,
    memo: Vec<Value<'a>>,
    objects: Vec<Object<'a>>,
}

impl<'a> Machine<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    /// An unsigned little-endian number.
    fn number(&mut self, bytes: usize) -> Option<usize> {
        Some(self.take(bytes)?.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// Bytes after their count, which takes `bytes` bytes.
    fn counted(&mut self, bytes: usize) -> Option<&'a [u8]> {
        self.number(bytes).and_then(|count| self.take(count))
    }

    fn line(&mut self) -> Option<&'a str> {
        Some(str::from_utf8(self.take(self.rest.iter().position(|&byte| byte == b'\n')? + 1)?).ok()?.trim_end())
    }

    fn last(&mut self, count: usize) -> Option<Vec<Value<'a>>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }

    fn since_mark(&mut self) -> Option<Vec<Value<'a>>> {
        self.marks.pop().and_then(|mark| self.last(self.stack.len().checked_sub(mark)?))
    }

    fn top(&mut self) -> Option<&mut Object<'a>> {
        let &Value::Object(place) = self.stack.last()? else { return None };
        self.objects.get_mut(place)
    }

    fn remember(&mut self, place: usize) -> Option<()> {
        (place == self.memo.len()).then_some(())?;
        self.memo.push(*self.stack.last()?);
        Some(())
    }

    /// Carries out an instruction that makes no value. `None` if it is another, or cannot be carried out.
    fn arrange(&mut self, code: u8) -> Option<()> {
        match code {
            0x80 => drop(self.take(1)?),
            0x95 => drop(self.take(8)?),
            b'(' => self.marks.push(self.stack.len()),
            0x94 => self.remember(self.memo.len())?,
            b'q' | b'r' => self.number(if code == b'q' { 1 } else { 4 }).and_then(|place| self.remember(place))?,
            b'b' => {
                let given = self.stack.pop()?;
                let Object::Call { state, .. } = self.top()? else { return None };
                *state = given;
            }
            b'a' | b'e' | b's' | b'u' => {
                let more = match code {
                    b'a' => self.last(1),
                    b's' => self.last(2),
                    _ => self.since_mark(),
                }?;
                let (Object::Items(values) | Object::Entries(values)) = self.top()? else { return None };
                values.extend(more);
            }
            _ => return None,
        }
        Some(())
    }

    /// Carries out an instruction that makes a value.
    fn make(&mut self, code: u8) -> Option<Value<'a>> {
        let size = |codes: &[u8]| Some([1, 4, 8, 8][codes.iter().position(|&known| known == code)?]);
        let object = match code {
            b'N' => return Some(Value::None),
            0x88 | 0x89 => return Some(Value::Whole((code == 0x88).into())),
            b'K' | b'M' => return Some(Value::Whole(self.number(if code == b'K' { 1 } else { 2 })? as i64)),
            b'J' => return signed(self.take(4)?).map(Value::Whole),
            0x8a => return Some(signed(self.counted(1)?).map_or(Value::None, Value::Whole)),
            // A persistent id stands for itself.
            b'Q' => return self.stack.pop(),
            b'G' => return Some(Value::Float(f64::from_be_bytes(self.take(8)?.try_into().ok()?))),
            0x8c | b'X' | 0x8d => {
                return self
                    .counted(size(b"\x8cX\x8d")?)
                    .map(|bytes| str::from_utf8(bytes).map_or(Value::Bytes(bytes), Value::Text));
            }
            b'C' | b'B' | 0x8e | 0x96 => return self.counted(size(b"CB\x8e\x96")?).map(Value::Bytes),
            b'h' | b'j' => return self.number(size(b"hj")?).and_then(|place| self.memo.get(place).copied()),
            b'}' => Object::Entries(Vec::new()),
            b']' | b')' => Object::Items(Vec::new()),
            b't' => Object::Items(self.since_mark()?),
            0x85..=0x87 => Object::Items(self.last(usize::from(code - 0x84))?),
            b'c' => Object::Name(self.line().and_then(|_| self.line())?),
            0x93 => match self.last(2)?[1] {
                Value::Text(name) => Object::Name(name),
                _ => return None,
            },
            b'R' | 0x81 => {
                self.last(2).map(|two| Object::Call { callee: two[0], arguments: two[1], state: Value::None })?
            }
            _ => return None,
        };
        self.objects.push(object);
        Some(Value::Object(self.objects.len() - 1))
    }
}

/// A little-endian number in two's complement, of up to 64 bits.
fn signed(bytes: &[u8]) -> Option<i64> {
    let sign = -i64::from(bytes.last().is_some_and(|&byte| byte >= 0x80));
    (bytes.len() <= 8).then(|| bytes.iter().rfold(sign, |number, &byte| number << 8 | i64::from(byte)))
}

impl<'a> Pickle<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Pickle<'a>> {
        const ARRANGING: &[u8] = b"\x80\x95(\x94qrbaesu";
        let mut machine = Machine { rest: bytes, ..Machine::default() };
        loop {
            let code = machine.take(1).context("the pickle is cut short; copy it again")?[0];
            let done = match code {
                b'.' => {
                    return Ok(Pickle {
                        root: machine.stack.pop().unwrap_or(Value::None),
                        objects: machine.objects,
                        rest: machine.rest,
                    });
                }
                _ if ARRANGING.contains(&code) => machine.arrange(code),
                _ => machine.make(code).map(|value| machine.stack.push(value)),
            };
            if done.is_none() {
                bail!(
                    "near byte {}, it is not a pickle of plain data in protocol 3 to 5; copy it again",
                    bytes.len() - machine.rest.len()
                );
            }
        }
    }
}
