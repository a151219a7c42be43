//! Reads a job's `jobReleaseTimestamp`, which may be in any of MediaWiki's formats for a time.

use jiff::{Timestamp, civil::DateTime, fmt::rfc2822, tz::TimeZone};

/// The formats without an offset, which are in UTC: MediaWiki's own, ISO 8601 and SQL's, Exif's, Oracle's, HTTP's
/// two older ones, and mail's.
const IN_UTC: [&str; 9] = [
    "%Y%m%d%H%M%S",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y%m%dT%H%M%S%.f",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y:%m:%d %H:%M:%S",
    "%d-%m-%Y %H:%M:%S%.f",
    "%A, %d-%b-%y %H:%M:%S",
    "%a %b %e %H:%M:%S %Y",
    "%e %b %Y %H:%M:%S",
];

/// Returns Unix seconds.
pub(crate) fn parse(text: &str) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = whole.strip_prefix('-').unwrap_or(whole);
    if (1..=13).contains(&digits.len())
        && digits.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
    {
        return whole.parse().ok();
    }
    let in_utc = || {
        let text = text.strip_suffix(" GMT").unwrap_or(text);
        let time = IN_UTC.iter().find_map(|format| DateTime::strptime(format, text).ok())?;
        TimeZone::UTC.to_timestamp(time).ok()
    };
    let with_offset =
        || text.parse().ok().or_else(|| rfc2822::DateTimeParser::new().parse_timestamp(text).ok());
    with_offset().or_else(in_utc).map(Timestamp::as_second)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_format_gives_the_time_that_mediawiki_reads() {
        for text in [
            "1798761600",
            "1798761600.75",
            "20270101000000",
            "2027-01-01 00:00:00",
            "2027-01-01T00:00:00Z",
            "2027-01-01T00:00:00",
            "2027-01-01T00:00:00,5Z",
            "2027-01-01T02:00:00+0200",
            "2026-12-31T18:30:00-05:30",
            "20270101T000000Z",
            "20270101T000000",
            "01-01-2027 00:00:00.000000",
            "2027-01-01 00:00:00+00",
            "2027-01-01 00:00:00.5 GMT",
            "2027:01:01 00:00:00",
            "Fri, 01 Jan 2027 00:00:00 GMT",
            "Thu, 31 Dec 2026 19:00:00 EST",
            "1 Jan 2027 00:00:00",
            "Friday, 01-Jan-27 00:00:00 GMT",
            "Fri Jan  1 00:00:00 2027",
        ] {
            assert_eq!(super::parse(text), Some(1_798_761_600), "{text}");
        }
    }

    #[test]
    fn what_is_no_time_is_not_guessed_at() {
        for text in ["tomorrow", "2027-01-01", "202701010000000", "20271301000000", "+1798761600", "."] {
            assert_eq!(super::parse(text), None, "{text}");
        }
    }
}
