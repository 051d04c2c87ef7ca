//! Writes the items of an array, or the members of an object, each of which may be taken back.

pub struct List<'a> {
    json: &'a mut String,
    start: usize,
    close: char,
}

impl<'a> List<'a> {
    pub fn array(json: &'a mut String) -> Self {
        json.push('[');
        Self { start: json.len(), json, close: ']' }
    }

    pub fn object(json: &'a mut String) -> Self {
        json.push('{');
        Self { start: json.len(), json, close: '}' }
    }

    /// Adds what `write` writes, unless it gives false. `key` is quoted, and absent in an array.
    pub fn push<E>(
        &mut self,
        key: Option<&str>,
        write: impl FnOnce(&mut String) -> Result<bool, E>,
    ) -> Result<bool, E> {
        let before = self.json.len();
        self.json.push_str(if before == self.start { "" } else { "," });
        self.json.extend(key.into_iter().flat_map(|key| [key, ":"]));
        let is_kept = write(self.json)?;
        if !is_kept {
            self.json.truncate(before);
        }
        Ok(is_kept)
    }

    pub fn close(self) {
        self.json.push(self.close);
    }
}

/// A writer for [`List::push`] that keeps `json` as it is.
pub fn copy<E>(json: &str, into: &mut String) -> Result<bool, E> {
    into.push_str(json);
    Ok(true)
}
