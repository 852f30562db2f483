//! Times, which results keep as text in RFC 3339.

use std::time::SystemTime;

use crate::text_type::count;

pub fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

/// Returns the date of a time that is in RFC 3339.
pub fn day(time: &str) -> &str {
    time.split_once('T').map_or(time, |(date, _)| date)
}

/// Says how old something from `time` is at the time `at`, such as `3 days old`.
pub fn age(time: &str, at: &str) -> String {
    let (Ok(then), Ok(at)) = (humantime::parse_rfc3339(time), humantime::parse_rfc3339(at)) else {
        return format!("from {time}");
    };
    match at.duration_since(then).unwrap_or_default().as_secs() as usize / 3600 {
        0 => "under an hour old".to_owned(),
        hours @ 1..48 => format!("{} old", count(hours, "hour")),
        hours => format!("{} old", count((hours + 12) / 24, "day")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_in_hours_and_then_in_the_nearest_number_of_days() {
        for (time, words) in [
            ("2027-01-10T03:00:00Z", "under an hour old"),
            ("2027-01-10T00:30:00Z", "1 hour old"),
            ("2027-01-09T03:00:00Z", "23 hours old"),
            ("2027-01-07T05:00:00Z", "3 days old"),
            ("yesterday", "from yesterday"),
        ] {
            assert_eq!(age(time, "2027-01-10T02:00:00Z"), words);
        }
    }
}
