//! Builds trees from JSON, whose strings may hold characters that a YAML parser refuses.

use std::{fmt, rc::Rc};

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{MAX_VALUES, Node, Slips, node::Strings};

/// With `arbitrary_precision`, serde_json presents a number that is not a 64-bit integer as a map with
/// this key.
const NUMBER_KEY: &str = "$serde_json::private::Number";

/// `None` unless `text` is one valid JSON value within the limits.
pub fn read(text: &str, slips: Slips) -> Option<Node> {
    crate::json::check_keys(text.as_bytes()).ok()?;
    let mut input = serde_json::Deserializer::from_str(text);
    let node = Reader { slips, strings: Strings::default(), values: 0 }.deserialize(&mut input).ok()?;
    input.end().ok().map(|()| node)
}

struct Reader {
    slips: Slips,
    strings: Strings,
    values: usize,
}

impl<'de> DeserializeSeed<'de> for &mut Reader {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Node, D::Error> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(de::Error::custom("too many values"));
        }
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Node, E> {
        Ok(Node::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Node, E> {
        Ok(Node::Number(self.strings.share(&number.to_string())))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Node, E> {
        Ok(Node::Number(self.strings.share(&number.to_string())))
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(Node::Text(self.strings.share(text)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| input.next_element_seed(&mut *self).transpose());
        Ok(Node::List(items.collect::<Result<_, _>>()?))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Node, A::Error> {
        let mut members = IndexMap::<Rc<str>, Node>::new();
        while let Some(key) = input.next_key::<String>()? {
            if key == NUMBER_KEY && members.is_empty() {
                return Ok(Node::Number(self.strings.share(&input.next_value::<String>()?)));
            }
            let value = input.next_value_seed(&mut *self)?;
            if members.insert(self.strings.share(&key), value).is_some() && self.slips == Slips::Refuse {
                return Err(de::Error::custom("duplicate key"));
            }
        }
        Ok(members.into())
    }
}
