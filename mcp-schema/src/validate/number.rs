//! Numbers, compared and converted without losing a digit.

use std::{cmp::Ordering, fmt};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    Integer(i128),
    /// An integer above `i128::MAX`.
    Huge(u128),
    Float(f64),
}

impl Number {
    /// Reads a JSON number.
    #[inline]
    pub fn parse(digits: &str) -> Self {
        if let Ok(small) = digits.parse::<i64>() {
            return Self::Integer(small.into());
        }
        let float = digits.parse().unwrap_or(f64::NAN);
        // Below 2^53 a float is exact enough to compare; above it, only the digits are.
        let exact = (float.abs() >= 9e15).then(|| whole_digits(digits)).flatten();
        let wide = exact.and_then(|whole| {
            whole.parse().map(Self::Integer).or_else(|_| whole.parse().map(Self::Huge)).ok()
        });
        wide.unwrap_or(Self::Float(float))
    }

    pub fn unsigned(value: u128) -> Self {
        value.try_into().map_or(Self::Huge(value), Self::Integer)
    }

    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Huge(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    pub fn is_multiple_of(self, step: Self) -> bool {
        if let (Self::Integer(value), Self::Integer(step @ 1..)) = (self, step) {
            return value % step == 0;
        }
        // 0.3 is a multiple of 0.1 on paper, though not in binary.
        let steps = self.as_f64() / step.as_f64();
        (steps - steps.round()).abs() <= 4.0 * f64::EPSILON * steps.abs()
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(left), Self::Integer(right)) => left.partial_cmp(right),
            (Self::Huge(left), Self::Huge(right)) => left.partial_cmp(right),
            (Self::Integer(_), Self::Huge(_)) => Some(Ordering::Less),
            (Self::Huge(_), Self::Integer(_)) => Some(Ordering::Greater),
            _ => self.as_f64().partial_cmp(&other.as_f64()),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(out),
            Self::Huge(value) => value.fmt(out),
            Self::Float(value) => write!(out, "{value:?}"),
        }
    }
}

/// Whether a JSON number is written with neither a point nor an exponent.
#[inline]
pub(crate) fn is_plain(digits: &str) -> bool {
    !digits.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
}

/// Whether a whole number is written as a float, and is so large that floats skip integers.
pub(crate) fn may_be_rounded(digits: &str) -> bool {
    const TWO_TO_THE_53: f64 = 9_007_199_254_740_992.0;
    let is_large = || digits.parse().is_ok_and(|float: f64| float.abs() >= TWO_TO_THE_53);
    !is_plain(digits) && is_large() && whole_digits(digits).is_some()
}

/// A whole number such as `5.0` or `1e3` in plain digits, worked out on the text.
pub(crate) fn whole_digits(digits: &str) -> Option<String> {
    // No Rust integer has more, and a short exponent must not become a long text.
    const MOST_ZEROS: usize = 38;
    let (sign, unsigned) = digits.strip_prefix('-').map_or(("", digits), |rest| ("-", rest));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = format!("{whole}{fraction}");
    let significant = all.trim_end_matches('0');
    if significant.is_empty() {
        return Some("0".into());
    }
    let point = exponent.parse::<i64>().ok()?.checked_add(whole.len().try_into().ok()?)?;
    let zeros = usize::try_from(point).ok()?.checked_sub(significant.len())?;
    let significant = significant.trim_start_matches('0');
    (zeros <= MOST_ZEROS).then(|| format!("{sign}{significant}{}", "0".repeat(zeros)))
}

/// The Rust type that a number ends up in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum NumberType {
    F32,
    F64,
    /// An integer type, whose range is checked as a bound.
    Integer,
    /// A `serde_json::Number`.
    #[default]
    Json,
}

impl NumberType {
    /// Whether the type can hold this number, and every digit of it if it is an integer.
    #[inline]
    pub fn holds(self, digits: &str) -> bool {
        const ALWAYS_EXACT: usize = 7;
        if self == Self::Integer || (digits.len() <= ALWAYS_EXACT && is_plain(digits)) {
            return true;
        }
        // A float's shortest digits are what JavaScript writes for it, so those count as exact.
        let survives =
            |shortest: String, value: f64| shortest == digits || format!("{value:.0}") == digits;
        let narrow = || digits.parse::<f32>().unwrap_or(f32::NAN);
        let wide = || digits.parse::<f64>().unwrap_or(f64::NAN);
        match self {
            // Without an exponent, so few digits are always within range.
            _ if digits.len() < 38 && digits.contains('.') && !digits.contains(['e', 'E']) => true,
            Self::F32 if is_plain(digits) => survives(narrow().to_string(), narrow().into()),
            Self::F32 => narrow().is_finite(),
            _ if !is_plain(digits) => wide().is_finite(),
            _ if digits.len() <= 15 => true,
            Self::Json if digits.parse::<i64>().is_ok() || digits.parse::<u64>().is_ok() => true,
            _ => survives(wide().to_string(), wide()),
        }
    }
}
