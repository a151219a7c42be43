//! A time on the command line.

use jiff::Timestamp;

pub fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    text.parse().map_err(
        |_| "give a date, a time and an offset, such as 2026-12-25T09:30:00Z or 2026-12-25T10:30:00+01:00",
    )
}
