//! Wraps jaq's value type to index and slice as jq does. jaq's evaluator takes those rules from this type.

use std::fmt;

use bytes::Bytes;
use jaq_core::{ValX, path::Opt, val::Range};
use jaq_json::{Num, Rc, Val};

use super::print;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Value(pub Val);

pub(super) type Error = jaq_core::Error<Value>;
pub(super) type Result<T = Value> = std::result::Result<T, Error>;

impl Value {
    pub const NULL: Self = Self(Val::Null);

    pub fn object<const N: usize>(members: [(&'static str, Self); N]) -> Self {
        Self(Val::obj(members.into_iter().map(|(name, value)| (Val::utf8_str(name), value.0)).collect()))
    }

    /// The type error for a value that is not of the `wanted` type.
    pub fn not(&self, wanted: &'static str) -> Error {
        Error::typ(self.clone(), wanted)
    }

    pub fn text(&self) -> Result<&str> {
        let bytes = jaq_std::ValT::as_bytes(&self.0);
        bytes.and_then(|bytes| str::from_utf8(bytes).ok()).ok_or_else(|| self.not("a string"))
    }

    pub fn number(&self) -> Result<f64> {
        jaq_std::ValT::as_f64(&self.0).ok_or_else(|| self.not("a number"))
    }

    pub fn items(&self) -> Result<&[Val]> {
        if let Val::Arr(items) = &self.0 { Ok(items) } else { Err(self.not("an array")) }
    }
}

pub(super) fn float(number: &Num) -> f64 {
    jaq_std::ValT::as_f64(&Val::Num(number.clone())).unwrap_or(f64::NAN)
}

/// The bounds of a slice, which a jq path holds as a `{start, end}` object.
pub(super) fn bounds(slice: &jaq_json::Map) -> Option<(&Val, &Val)> {
    Some((slice.get(&Val::utf8_str("start"))?, slice.get(&Val::utf8_str("end"))?))
}

/// The range that a slice covers among `length` items. Fractional bounds are rounded outward.
pub(super) fn window((start, end): (&Val, &Val), length: usize) -> Result<std::ops::Range<usize>> {
    let position = |bound: &Val, open: usize, round: fn(f64) -> f64| match bound {
        Val::Null => Ok(open),
        Val::Num(number) => Ok(match float(number) {
            offset if offset.is_nan() => open,
            offset if offset < 0.0 => round(offset + length as f64) as usize,
            offset => (round(offset) as usize).min(length),
        }),
        other => Err(Value(other.clone()).not("the bound of a slice")),
    };
    let start = position(start, 0, f64::floor)?;
    Ok(start..position(end, length, f64::ceil)?.max(start))
}

/// Resolves an index, which counts from the end if negative. The result may be past `length`.
pub(super) fn position(index: &Num, length: usize) -> Option<usize> {
    let index = Some(float(index)).filter(|index| !index.is_nan())? as isize;
    usize::try_from(index).ok().or_else(|| length.checked_add_signed(index))
}

fn slice(value: Value, bounds: (&Val, &Val)) -> Result {
    match &value.0 {
        Val::Null => Ok(value),
        Val::Arr(items) => Ok(Value(items[window(bounds, items.len())?].iter().cloned().collect())),
        Val::TStr(_) | Val::BStr(_) => {
            let text = value.text()?;
            let window = window(bounds, text.chars().count())?;
            let offset = |position| text.char_indices().nth(position).map_or(text.len(), |(at, _)| at);
            Ok(jaq_std::ValT::as_sub_str(&value, &text.as_bytes()[offset(window.start)..offset(window.end)]))
        }
        _ => Err(value.not("an array or a string")),
    }
}

impl jaq_core::ValT for Value {
    fn from_num(text: &str) -> Result {
        Ok(Self(Val::Num(Num::from_str_radix(text, 10).unwrap_or_else(|| Num::Dec(Rc::new(text.into()))))))
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(members: I) -> Result {
        let members = members.into_iter().map(|(key, value)| match key.0 {
            Val::TStr(_) | Val::Num(_) => Ok((key.into_string().0, value.0)),
            _ => Err(key.not("an object's key")),
        });
        Ok(Self(Val::obj(members.collect::<Result<_>>()?)))
    }

    fn key_values(self) -> Box<dyn Iterator<Item = Result<(Self, Self)>>> {
        match self.0 {
            Val::Arr(_) | Val::Obj(_) => {
                Box::new(self.0.key_values().flatten().map(|(key, value)| Ok((Self(key), Self(value)))))
            }
            _ => Box::new(std::iter::once(Err(self.not("an array or an object")))),
        }
    }

    fn values(self) -> Box<dyn Iterator<Item = Result>> {
        match self.0 {
            Val::Arr(items) => Box::new(Rc::unwrap_or_clone(items).into_iter().map(|item| Ok(Self(item)))),
            _ => Box::new(self.key_values().map(|member| member.map(|(_, value)| value))),
        }
    }

    fn index(self, key: &Self) -> Result {
        let found = match (&self.0, &key.0) {
            (Val::Obj(members), Val::TStr(_)) => members.get(&key.0),
            (Val::Arr(items), Val::Num(index)) => position(index, items.len()).and_then(|at| items.get(at)),
            (Val::Null, Val::TStr(_) | Val::Num(_) | Val::Obj(_)) => None,
            (Val::Arr(_) | Val::TStr(_), Val::Obj(members)) if let Some(bounds) = bounds(members) => {
                return slice(self, bounds);
            }
            (Val::Arr(items), Val::Arr(run)) => {
                let starts = (0..items.len()).filter(|at| !run.is_empty() && items[*at..].starts_with(run));
                return Ok(starts.map(Self::from).collect());
            }
            _ => return Err(Error::index(self, key.clone())),
        };
        Ok(Self(found.cloned().unwrap_or_default()))
    }

    fn range(self, range: Range<&Self>) -> Result {
        let [start, end] = [range.start, range.end].map(|bound| bound.map_or(Val::Null, |it| it.0.clone()));
        slice(self, (&start, &end))
    }

    fn map_values<'a, I>(self, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        never_updated()
    }

    fn map_index<'a, I>(self, _: &Self, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        never_updated()
    }

    fn map_range<'a, I>(self, _: Range<&Self>, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        never_updated()
    }

    fn as_bool(&self) -> bool {
        self.0.as_bool()
    }

    fn into_string(self) -> Self {
        match self.0 {
            Val::TStr(text) | Val::BStr(text) => Self(Val::TStr(text)),
            _ => self.to_string().into(),
        }
    }
}

/// jaq assigns through the `map_*` methods, which are never called because `lower` rewrites every assignment.
fn never_updated<'a>() -> ValX<'a, Value> {
    Err(Error::str("an assignment was not lowered").into())
}

impl jaq_std::ValT for Value {
    fn into_seq<S: FromIterator<Self>>(self) -> std::result::Result<S, Self> {
        let Val::Arr(items) = self.0 else { return Err(self) };
        Ok(Rc::unwrap_or_clone(items).into_iter().map(Self).collect())
    }

    fn is_int(&self) -> bool {
        self.0.is_int()
    }

    fn as_isize(&self) -> Option<isize> {
        self.0.as_isize()
    }

    fn as_f64(&self) -> Option<f64> {
        self.0.as_f64()
    }

    fn is_utf8_str(&self) -> bool {
        self.0.is_utf8_str()
    }

    fn as_bytes(&self) -> Option<&[u8]> {
        self.0.as_bytes()
    }

    fn as_sub_str(&self, part: &[u8]) -> Self {
        Self(self.0.as_sub_str(part))
    }

    fn from_utf8_bytes(bytes: impl AsRef<[u8]> + Send + 'static) -> Self {
        Self(Val::utf8_str(Bytes::from_owner(bytes)))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&print::as_jq(&self.0))
    }
}

macro_rules! from {
    ($($plain:ty),+) => {$(
        impl From<$plain> for Value {
            fn from(plain: $plain) -> Self {
                Self(plain.into())
            }
        }
    )+};
}

from!(bool, isize, usize, f64);

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self(Val::utf8_str(text))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Range<Self>> for Value {
    fn from(range: Range<Self>) -> Self {
        Self::object([("start", range.start.unwrap_or_default()), ("end", range.end.unwrap_or_default())])
    }
}

impl FromIterator<Self> for Value {
    fn from_iter<T: IntoIterator<Item = Self>>(items: T) -> Self {
        Self(items.into_iter().map(|item| item.0).collect())
    }
}
