//! The values that jaq's evaluator works on. It takes jq's rules for indexing and slicing from this type.
//!
//! jaq's own type has a hash table in each object, and allocates for each copy of a string. With that type,
//! reading and dropping 1,000 records of five fields takes six times as long.

pub(crate) mod lookups;
mod number;
mod object;
#[cfg(test)]
mod tests;
mod text;

use std::{iter, rc::Rc};

use jaq_core::{ValX, path::Opt, val::Range};
use jaq_json::Num;

pub(super) use self::{number::Number, object::Object, text::Text};

/// The variants are in jq's sort order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(Text),
    Array(Rc<Vec<Value>>),
    Object(Rc<Object>),
}

pub(super) type Error = jaq_core::Error<Value>;
pub(super) type Result<T = Value> = std::result::Result<T, Error>;

impl Value {
    pub fn object<const N: usize>(members: [(&'static str, Self); N]) -> Self {
        Object::from_iter(members.map(|(name, value)| (name.into(), value))).into()
    }

    /// The type error for a value that is not of the `wanted` type.
    pub fn not(&self, wanted: &'static str) -> Error {
        Error::typ(self.clone(), wanted)
    }

    pub fn text(&self) -> Result<&str> {
        if let Self::String(text) = self { Ok(text.as_str()) } else { Err(self.not("a string")) }
    }

    pub fn number(&self) -> Result<f64> {
        if let Self::Number(number) = self { Ok(number.float()) } else { Err(self.not("a number")) }
    }

    pub fn items(&self) -> Result<&[Self]> {
        if let Self::Array(items) = self { Ok(items) } else { Err(self.not("an array")) }
    }

    /// The outputs of `.[]`.
    pub fn children(&self) -> Result<&[Self]> {
        match self {
            Self::Array(items) => Ok(items),
            Self::Object(members) => Ok(members.values()),
            _ => Err(self.not("an array or an object")),
        }
    }

    /// Like `children`, but they are moved if nothing else holds this value.
    pub fn into_children(self) -> Result<Vec<Self>> {
        match self {
            Self::Array(items) => Ok(Rc::unwrap_or_clone(items)),
            Self::Object(members) => Ok(Rc::unwrap_or_clone(members).into_values()),
            _ => Err(self.not("an array or an object")),
        }
    }

    /// `.[key]`, where the key is a name or a position.
    #[inline]
    pub fn child(&self, key: &Self) -> Result<&Self> {
        let found = match (self, key) {
            (Self::Object(members), Self::String(name)) => lookups::note(name, members.get(name)),
            (Self::Array(items), Self::Number(at)) => position(at, items.len()).and_then(|at| items.get(at)),
            (Self::Null, Self::String(_) | Self::Number(_) | Self::Object(_)) => None,
            _ => return Err(Error::index(self.clone(), key.clone())),
        };
        Ok(found.unwrap_or(&Self::Null))
    }
}

/// The bounds of a slice, which a jq path holds as a `{start, end}` object.
pub(super) fn bounds(slice: &Object) -> Option<(&Value, &Value)> {
    Some((slice.get(&"start".into())?, slice.get(&"end".into())?))
}

/// The range that a slice covers among `length` items. Fractional bounds are rounded outward.
pub(super) fn window((start, end): (&Value, &Value), length: usize) -> Result<std::ops::Range<usize>> {
    let position = |bound: &Value, open: usize, round: fn(f64) -> f64| match bound {
        Value::Null => Ok(open),
        Value::Number(number) => Ok(match number.float() {
            offset if offset.is_nan() => open,
            offset if offset < 0.0 => round(offset + length as f64) as usize,
            offset => (round(offset) as usize).min(length),
        }),
        other => Err(other.not("the bound of a slice")),
    };
    let start = position(start, 0, f64::floor)?;
    Ok(start..position(end, length, f64::ceil)?.max(start))
}

/// Resolves an index, which counts from the end if negative. The result may be past `length`.
pub(super) fn position(index: &Number, length: usize) -> Option<usize> {
    let index = Some(index.float()).filter(|index| !index.is_nan())? as isize;
    usize::try_from(index).ok().or_else(|| length.checked_add_signed(index))
}

fn slice(value: &Value, bounds: (&Value, &Value)) -> Result {
    match value {
        Value::Null => Ok(Value::Null),
        Value::Array(items) => Ok(items[window(bounds, items.len())?].to_vec().into()),
        Value::String(text) => {
            let text = text.as_str();
            let window = window(bounds, text.chars().count())?;
            let offset = |position| text.char_indices().nth(position).map_or(text.len(), |(at, _)| at);
            Ok(text[offset(window.start)..offset(window.end)].into())
        }
        _ => Err(value.not("an array or a string")),
    }
}

impl jaq_core::ValT for Value {
    fn from_num(text: &str) -> Result {
        Ok(Self::Number(Number::parse(text)))
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(members: I) -> Result {
        let members = members.into_iter().map(|(key, value)| match key {
            Self::String(name) => Ok((name, value)),
            Self::Number(_) => Ok((key.to_string().into(), value)),
            _ => Err(key.not("an object's key")),
        });
        members.collect::<Result<Object>>().map(Self::from)
    }

    fn key_values(self) -> Box<dyn Iterator<Item = Result<(Self, Self)>>> {
        match self {
            Self::Array(items) => {
                Box::new((0..items.len()).map(move |at| Ok((at.into(), items[at].clone()))))
            }
            Self::Object(members) => Box::new((0..members.len()).filter_map(move |at| {
                Some(Ok((Self::String(members.key(at)?.clone()), members.values()[at].clone())))
            })),
            _ => Box::new(iter::once(Err(self.not("an array or an object")))),
        }
    }

    fn values(self) -> Box<dyn Iterator<Item = Result>> {
        match self {
            // A shared array is not copied, since `first(.[])` or `any` may want only its start.
            Self::Array(items) if Rc::strong_count(&items) > 1 => {
                Box::new((0..items.len()).map(move |at| Ok(items[at].clone())))
            }
            _ => match self.into_children() {
                Ok(children) => Box::new(children.into_iter().map(Ok)),
                Err(error) => Box::new(iter::once(Err(error))),
            },
        }
    }

    fn index(self, key: &Self) -> Result {
        match (&self, key) {
            (Self::Array(_) | Self::String(_), Self::Object(members))
                if let Some(bounds) = bounds(members) =>
            {
                slice(&self, bounds)
            }
            (Self::Array(items), Self::Array(run)) => {
                let starts = (0..items.len()).filter(|at| !run.is_empty() && items[*at..].starts_with(run));
                Ok(starts.map(Self::from).collect())
            }
            _ => self.child(key).cloned(),
        }
    }

    fn range(self, range: Range<&Self>) -> Result {
        slice(&self, (range.start.unwrap_or(&Self::Null), range.end.unwrap_or(&Self::Null)))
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
        !matches!(self, Self::Null | Self::Bool(false))
    }

    fn into_string(self) -> Self {
        if let Self::String(_) = self { self } else { self.to_string().into() }
    }
}

/// jaq assigns through the `map_*` methods, which are never called because `lower` rewrites every assignment.
fn never_updated<'a>() -> ValX<'a, Value> {
    Err(Error::str("an assignment was not lowered").into())
}

impl jaq_std::ValT for Value {
    fn into_seq<S: FromIterator<Self>>(self) -> std::result::Result<S, Self> {
        let Self::Array(items) = self else { return Err(self) };
        Ok(Rc::unwrap_or_clone(items).into_iter().collect())
    }

    fn is_int(&self) -> bool {
        matches!(self, Self::Number(number) if number.is_int())
    }

    fn as_isize(&self) -> Option<isize> {
        if let Self::Number(number) = self { number.operand().as_isize() } else { None }
    }

    fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number.float()) } else { None }
    }

    fn is_utf8_str(&self) -> bool {
        matches!(self, Self::String(_))
    }

    fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::String(text) = self { Some(text.as_bytes()) } else { None }
    }

    fn as_sub_str(&self, part: &[u8]) -> Self {
        Self::from(&*String::from_utf8_lossy(part))
    }

    fn from_utf8_bytes(bytes: impl AsRef<[u8]> + Send + 'static) -> Self {
        Self::from(&*String::from_utf8_lossy(bytes.as_ref()))
    }
}

macro_rules! from {
    ($($plain:ty => $convert:expr,)+) => {$(
        impl From<$plain> for Value {
            fn from(plain: $plain) -> Self {
                $convert(plain)
            }
        }
    )+};
}

from! {
    bool => Self::Bool,
    Num => |number| Self::Number(Number::Other(number)),
    isize => |whole| Num::Int(whole).into(),
    usize => |whole| Num::from_integral(whole).into(),
    f64 => |float| Num::Float(float).into(),
    Text => Self::String,
    &str => |text| Text::from(text).into(),
    String => |text| Text::from(text).into(),
    Vec<Self> => |items| Self::Array(Rc::new(items)),
    Object => |members| Self::Object(Rc::new(members)),
}

impl From<Range<Self>> for Value {
    fn from(range: Range<Self>) -> Self {
        Self::object([("start", range.start.unwrap_or_default()), ("end", range.end.unwrap_or_default())])
    }
}

impl FromIterator<Self> for Value {
    fn from_iter<T: IntoIterator<Item = Self>>(items: T) -> Self {
        Vec::from_iter(items).into()
    }
}
