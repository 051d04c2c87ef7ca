//! Parses and formats Kubernetes quantities, which are held as thousandths of their unit.

pub type Amount = i128;

pub const ONE: Amount = 1000;
pub const MEBIBYTE: Amount = ONE << 20;

pub fn parse(text: &str) -> Option<Amount> {
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip((1..).map(|power| 1024f64.powi(power)));
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter();
    let mut units = binary.chain(decimal.zip((-3..).map(|power| 1000f64.powi(power))));
    let value =
        units.find_map(|(suffix, scale)| Some(text.strip_suffix(suffix)?.parse::<f64>().ok()? * scale))?;
    // The API server caps a quantity at 2^63, and sums of such quantities still fit in an `i128`.
    (0.0..=2f64.powi(63)).contains(&value).then(|| (value * 1000.0).round() as Amount)
}

pub fn format(amount: Amount) -> String {
    match amount {
        0 => "0".into(),
        _ if amount % MEBIBYTE == 0 => format!("{}Mi", amount / MEBIBYTE),
        _ if amount % ONE == 0 => (amount / ONE).to_string(),
        _ => format!("{amount}m"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_notation() {
        for (text, expected) in [
            ("1Gi", "1024Mi"),
            ("1.5Mi", "1572864"),
            ("512M", "512000000"),
            ("1e3", "1000"),
            ("2k", "2000"),
            ("0.1", "100m"),
            ("1500m", "1500m"),
            ("0", "0"),
        ] {
            assert_eq!(parse(text).map(format).as_deref(), Some(expected), "{text}");
        }
        for text in ["", "Mi", "-1", "1e99", "NaN", "1GB"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
