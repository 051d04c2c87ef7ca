//! jq's date functions, which follow C's, in UTC. A broken-down time is an array of the year, the month from
//! 0, the day, the hour, the minute, the second, the day of the week and the day of the year from 0.

use jiff::{
    Timestamp, Zoned,
    civil::Date,
    fmt::strtime::{self, BrokenDownTime},
    tz::TimeZone,
};

use crate::value::{Error, Result, Value};

const DAY: i64 = 24 * 60 * 60;

/// The expansions of the locale-dependent directives in the C locale.
const LOCALE: [(&str, &str); 4] =
    [("%c", "%a %b %e %H:%M:%S %Y"), ("%x", "%m/%d/%y"), ("%X", "%H:%M:%S"), ("%r", "%I:%M:%S %p")];

fn at(seconds: i64) -> Result<Zoned> {
    Ok(Timestamp::from_second(seconds).map_err(Error::str)?.to_zoned(TimeZone::UTC))
}

/// A field that is out of its range carries over into the next.
fn normalized([year, month, day, hour, minute, second]: [i64; 6]) -> Result<Zoned> {
    let year = i16::try_from(year + month.div_euclid(12)).map_err(Error::str)?;
    let first = Date::new(year, month.rem_euclid(12) as i8 + 1, 1).and_then(|it| it.to_zoned(TimeZone::UTC));
    let first = first.map_err(Error::str)?.timestamp().as_second();
    at(first + (day - 1) * DAY + hour * 3600 + minute * 60 + second)
}

fn of_array(time: &Value) -> Result<Zoned> {
    let mut fields = [1900, 0, 0, 0, 0, 0];
    for (index, item) in time.items()?.iter().take(8).enumerate() {
        let number = finite(item)?;
        fields.get_mut(index).into_iter().for_each(|field| *field = i64::from(number as i32));
    }
    normalized(fields)
}

fn finite(value: &Value) -> Result<f64> {
    Some(value.number()?).filter(|number| number.is_finite()).ok_or_else(|| value.not("a time"))
}

fn fields(time: &Zoned) -> [i64; 8] {
    let weekday = time.weekday().to_sunday_zero_offset();
    let [month, day, hour, minute, second, weekday] =
        [time.month() - 1, time.day(), time.hour(), time.minute(), time.second(), weekday].map(i64::from);
    [time.year().into(), month, day, hour, minute, second, weekday, i64::from(time.day_of_year()) - 1]
}

pub(super) fn broken_down(seconds: &Value) -> Result {
    let seconds = finite(seconds)?;
    let mut fields = fields(&at(seconds as i64)?).map(|field| field as f64);
    fields[5] += seconds - seconds.floor();
    Ok(fields.into_iter().map(Value::from).collect())
}

pub(super) fn seconds(time: &Value) -> Result {
    Ok((of_array(time)?.timestamp().as_second() as isize).into())
}

fn in_c_locale(format: &str) -> String {
    let expand = |part: &str| LOCALE.iter().fold(part.to_owned(), |part, (from, to)| part.replace(from, to));
    format.split("%%").map(expand).collect::<Vec<_>>().join("%%")
}

pub(super) fn format(time: &Value, format: &str) -> Result {
    let time = if time.items().is_ok() { of_array(time)? } else { at(finite(time)? as i64)? };
    // C does not pad a year.
    let format = in_c_locale(format);
    let format = format.split("%%").map(|part| part.replace("%Y", "%-Y")).collect::<Vec<_>>().join("%%");
    strtime::format(&format, &time).map(Value::from).map_err(Error::str)
}

/// Implements `strptime`. An offset or a time zone is parsed and ignored, and a missing field is zero.
pub(super) fn parse(text: &str, format: &str) -> Result {
    let mismatch =
        || Error::str(format_args!("cannot read {} as a date in the format {format}", Value::from(text)));
    let (read, length) = spellings(text, &in_c_locale(format))
        .find_map(|format| BrokenDownTime::parse_prefix(format, text).ok())
        .ok_or_else(mismatch)?;
    let rest = text.get(length..).filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace));
    let rest = Some(rest.ok_or_else(mismatch)?).filter(|rest| !rest.is_empty());

    let date = read.to_date().ok().filter(|_| read.day().is_none());
    let (month, day) = date.map_or((read.month(), read.day()), |it| (Some(it.month()), Some(it.day())));
    let [month_from_1, day_number, hour, minute, second] =
        [month.or(Some(1)), day, read.hour(), read.minute(), read.second()]
            .map(|it| i64::from(it.unwrap_or(0)));
    let year = i64::from(read.year().unwrap_or(1900));
    let mut all = [year, month_from_1 - 1, day_number, hour, minute, second, 8, 367];
    if let Some(timestamp) = read.timestamp() {
        all = fields(&at(timestamp.as_second())?);
    } else if read.year().is_some() || month.is_some() || day.is_some() {
        let [first, this] = [[year, 0, 1, 0, 0, 0], [year, all[1], all[2], 0, 0, 0]].map(normalized);
        let (first, this) = (first?, this?);
        (all[6], all[7]) =
            (fields(&this)[6], (this.timestamp().as_second() - first.timestamp().as_second()) / DAY);
    }
    all[6] = read.weekday().map_or(all[6], |weekday| weekday.to_sunday_zero_offset().into());
    Ok(all.into_iter().map(|field| Value::from(field as isize)).chain(rest.map(Value::from)).collect())
}

/// The jiff formats to try for `format`. One C directive accepts several spellings, and jiff's only one.
fn spellings(text: &str, format: &str) -> impl Iterator<Item = String> {
    let zone =
        text.split(|c: char| !c.is_ascii_alphabetic()).rfind(|word| !word.is_empty()).unwrap_or_default();
    let choices: [(&[&str], &[&str]); 4] = [
        (&["%b", "%B", "%h"], &["%B", "%b"]),
        (&["%a", "%A"], &["%A", "%a"]),
        (&["%z"], &["%z", "%:z", "Z", "%:::z"]),
        (&["%Z"], &[zone]),
    ];
    let mut formats = vec![format.to_owned()];
    for (directives, readings) in choices {
        if let Some(directive) = directives.iter().find(|directive| format.contains(**directive)) {
            let respelt =
                formats.iter().flat_map(|it| readings.iter().map(|reading| it.replace(directive, reading)));
            formats = respelt.collect();
        }
    }
    formats.into_iter()
}
