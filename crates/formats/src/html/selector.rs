//! Parses a CSS selector.

const MAX_BYTES: usize = 1024;

/// Alternatives, each a chain of steps.
pub struct Selector(pub(super) Vec<Vec<Step>>);

pub(super) struct Step {
    /// How its element stands to that of the step before.
    pub combinator: Combinator,
    pub tests: Vec<Test>,
}

#[derive(Clone, Copy)]
pub(super) enum Combinator {
    Descendant,
    Child,
    Next,
    Later,
}

pub(super) enum Test {
    Name(String),
    /// The operator is the first character of `=`, `~=`, `|=`, `^=`, `$=` or `*=`.
    Attribute {
        name: String,
        operator: Option<char>,
        value: String,
        ignores_case: bool,
    },
    /// `:nth-child(step n + offset)` and its kin.
    Rank {
        from_last: bool,
        of_type: bool,
        step: i64,
        offset: i64,
    },
    Is(Selector),
    Not(Selector),
    Has(Selector),
    Contains(String),
}

impl Selector {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("a selector has at most {MAX_BYTES} bytes"));
        }
        let mut parser = Parser(text);
        parser.list().filter(|_| parser.0.is_empty()).ok_or_else(|| {
            let position = text[..text.len() - parser.0.len()].chars().count() + 1;
            format!("the selector {text:?} is not valid or not supported, near character {position}")
        })
    }
}

/// The text that is left.
struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn eat(&mut self, wanted: &str) -> bool {
        self.0.strip_prefix(wanted).inspect(|rest| self.0 = rest).is_some()
    }

    fn space(&mut self) -> &mut Self {
        self.0 = self.0.trim_start();
        self
    }

    fn next(&mut self) -> Option<char> {
        self.0.chars().next().inspect(|first| self.0 = &self.0[first.len_utf8()..])
    }

    fn list(&mut self) -> Option<Selector> {
        let mut chains = vec![self.chain()?];
        while self.eat(",") {
            chains.push(self.chain()?);
        }
        Some(Selector(chains))
    }

    fn chain(&mut self) -> Option<Vec<Step>> {
        let mut steps = vec![self.space().step(Combinator::Descendant)?];
        while !(self.space().0.is_empty() || self.0.starts_with([',', ')'])) {
            let signs = [(">", Combinator::Child), ("+", Combinator::Next), ("~", Combinator::Later)];
            let combinator =
                signs.iter().find(|(sign, _)| self.eat(sign)).map_or(Combinator::Descendant, |it| it.1);
            steps.push(self.space().step(combinator)?);
        }
        Some(steps)
    }

    fn step(&mut self, combinator: Combinator) -> Option<Step> {
        let before = self.0.len();
        let mut tests = Vec::from_iter(if self.eat("*") { None } else { self.word().map(Test::Name) });
        loop {
            tests.push(match () {
                () if self.eat("#") => attribute("id", Some('='), self.word()?),
                () if self.eat(".") => attribute("class", Some('~'), self.word()?),
                () if self.eat("[") => self.attribute().filter(|_| self.space().eat("]"))?,
                () if self.eat(":") => self.pseudo_class()?,
                () => return (self.0.len() < before).then_some(Step { combinator, tests }),
            });
        }
    }

    fn attribute(&mut self) -> Option<Test> {
        let name = self.space().word()?;
        let operator = ["=", "~=", "|=", "^=", "$=", "*="].iter().find(|it| self.space().eat(it));
        let Some(operator) = operator else { return Some(attribute(&name, None, String::new())) };
        let value = self.space().value()?;
        Some(Test::Attribute {
            name,
            operator: operator.chars().next(),
            value,
            ignores_case: self.space().eat("i"),
        })
    }

    fn pseudo_class(&mut self) -> Option<Test> {
        let name = self.word()?.to_ascii_lowercase();
        let rank = |(step, offset)| Test::Rank {
            from_last: name.contains("last"),
            of_type: name.ends_with("type"),
            step,
            offset,
        };
        if !self.eat("(") {
            return Some(match &*name {
                "first-child" | "last-child" | "first-of-type" | "last-of-type" => rank((0, 1)),
                "only-child" => Test::Is(Parser(":first-child:last-child").list()?),
                "checked" => Test::Is(Parser("input[checked], option[selected]").list()?),
                "disabled" => attribute("disabled", None, String::new()),
                _ => return None,
            });
        }
        let test = match &*name {
            "nth-child" | "nth-last-child" | "nth-of-type" | "nth-last-of-type" => rank(self.formula()?),
            "is" | "where" => Test::Is(self.list()?),
            "not" => Test::Not(self.list()?),
            // A chain would have to be held to this element's descendants.
            "has" => Test::Has(self.list().filter(|it| it.0.iter().all(|steps| steps.len() == 1))?),
            "contains" => Test::Contains(self.space().value()?),
            _ => return None,
        };
        self.space().eat(")").then_some(test)
    }

    /// `2n+1`, `odd` or `3`, as its step and offset.
    fn formula(&mut self) -> Option<(i64, i64)> {
        let (text, rest) = self.0.split_at(self.0.find(')')?);
        self.0 = rest;
        let text = text.replace(' ', "").replace("odd", "2n+1").replace("even", "2n");
        let (step, offset) = text.split_once('n').unwrap_or(("0", &text));
        let number = |text: &str| text.parse::<i32>().ok().map(i64::from);
        let step = number(step).or_else(|| number(&format!("{step}1")))?;
        Some((step, if offset.is_empty() && !text.is_empty() { 0 } else { number(offset)? }))
    }

    fn value(&mut self) -> Option<String> {
        let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eat(quote)) else { return self.word() };
        self.run(|c| !quote.contains(c)).filter(|_| self.eat(quote))
    }

    fn word(&mut self) -> Option<String> {
        self.run(|c| c.is_alphanumeric() || matches!(c, '-' | '_')).filter(|word| !word.is_empty())
    }

    /// The characters that `belong`, and any that a backslash escapes. An escape by number is refused.
    fn run(&mut self, belong: impl Fn(char) -> bool) -> Option<String> {
        let mut text = String::new();
        while self.0.starts_with(|c| c == '\\' || belong(c)) {
            let is_escaped = self.eat("\\");
            text.push(self.next().filter(|c| !(is_escaped && c.is_ascii_hexdigit()))?);
        }
        Some(text)
    }
}

fn attribute(name: &str, operator: Option<char>, value: String) -> Test {
    Test::Attribute { name: name.into(), operator, value, ignores_case: false }
}
