//! Time zones, as a date, a column or an option names them.

use anyhow::Result;
use cross_common::{invalid_argument, quote};
use cross_graph::Time;
use jiff::{
    civil::DateTime,
    tz::{Offset, TimeZone},
};
use unicode_normalization::UnicodeNormalization;

use super::{date::unix, unit::calendar};

/// Abbreviations with their minutes from UTC. Of several meanings, the first is the one that it has in mail.
const ABBREVIATIONS: [(&str, &[i32]); 36] = [
    ("z ut utc gmt wet", &[0]),
    ("hst", &[-600]),
    ("akst", &[-540]),
    ("pst akdt", &[-480]),
    ("mst pdt", &[-420]),
    ("mdt", &[-360]),
    ("est cdt cot pet", &[-300]),
    ("edt clt vet", &[-240]),
    ("nst", &[-210]),
    ("adt art brt clst uyt", &[-180]),
    ("ndt", &[-150]),
    ("brst", &[-120]),
    ("cet met mez wat west", &[60]),
    ("cest mest mesz eet cat sast", &[120]),
    ("eest msk eat idt trt", &[180]),
    ("irst", &[210]),
    ("msd", &[240]),
    ("pkt", &[300]),
    ("npt", &[345]),
    ("ict wib", &[420]),
    ("awst hkt myt pht sgt wita", &[480]),
    ("jst kst wit", &[540]),
    ("acst", &[570]),
    ("aest", &[600]),
    ("acdt", &[630]),
    ("aedt", &[660]),
    ("nzst", &[720]),
    ("nzdt", &[780]),
    ("cst", &[-360, 480, -300, 570]),
    ("ist", &[330, 60, 120]),
    ("bst", &[60, 360]),
    ("ast", &[-240, 180]),
    ("gst", &[240, -120]),
    ("sst", &[480, -660]),
    ("amt", &[-240, 240]),
    ("ect", &[-300, 60]),
];

/// North America's zones in short and in words. Windows says "standard time" in summer too.
const REGIONS: [(&str, &str, &str); 4] = [
    ("et", "eastern", "America/New_York"),
    ("ct", "central", "America/Chicago"),
    ("mt", "mountain", "America/Denver"),
    ("pt", "pacific", "America/Los_Angeles"),
];

/// What a clock's reading is relative to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Zone {
    Clear(TimeZone),
    /// An abbreviation, with the minutes from UTC that it may stand for.
    Ambiguous(&'static [i32]),
}

fn fixed(minutes: i32) -> Option<TimeZone> {
    Offset::from_seconds(minutes * 60).ok().map(TimeZone::fixed)
}

impl Zone {
    pub const UTC: Zone = Zone::Clear(TimeZone::UTC);

    /// Reads `PST`, `+0530`, `-07:00`, `GMT +1`, `Europe/Paris` or `Pacific Time`, in any letter case.
    pub fn parse(text: &str) -> Option<Zone> {
        // Most rows of a mail log have a plain offset, which needs no search among the names.
        if let Some(minutes) = offset_minutes(text) {
            return fixed(minutes).map(Zone::Clear);
        }
        let text =
            String::from_iter(text.trim().trim_end_matches('.').nfkc()).to_ascii_lowercase().replace('\u{2212}', "-");
        if let Some((_, meanings)) = ABBREVIATIONS.iter().find(|(names, _)| names.split(' ').any(|name| name == text)) {
            return match meanings {
                [minutes] => fixed(*minutes).map(Zone::Clear),
                _ => Some(Zone::Ambiguous(meanings)),
            };
        }
        let is_meant = |short: &str, long: &str| {
            let rest = text.trim_end_matches(" (us & canada)").strip_prefix(long);
            text == short || matches!(rest, Some("" | " time" | " standard time" | " daylight time"))
        };
        let zone = match REGIONS.iter().find(|(short, long, _)| is_meant(short, long)) {
            Some((.., name)) => TimeZone::get(name).ok(),
            None if text.contains('/') => TimeZone::get(&text).ok(),
            None => offset_minutes(&text).and_then(fixed),
        };
        zone.map(Zone::Clear)
    }

    /// Reads a cell that holds only a zone. Such a column may give hours, as in `1` or `-3.5`.
    pub fn parse_cell(cell: &str) -> Option<Zone> {
        let minutes = cell.parse::<f64>().ok().map(|hours| hours * 60.0);
        match minutes.filter(|minutes| minutes.abs() <= 840.0 && minutes % 15.0 == 0.0) {
            Some(minutes) => fixed(minutes as i32).map(Zone::Clear),
            // A number such as `-300` may count minutes, or mean `-03:00`.
            None if cell.len() <= 4 && cell.parse::<i32>().is_ok_and(|number| number % 15 == 0) => None,
            None => Zone::parse(cell),
        }
    }

    /// The zone that is meant in mail.
    pub fn usual(self) -> Option<TimeZone> {
        match self {
            Zone::Clear(zone) => Some(zone),
            Zone::Ambiguous(meanings) => fixed(meanings[0]),
        }
    }

    /// The zone that is meant at `home`: of several, the one that its clocks keep in winter or in summer.
    pub fn settled(self, home: Option<&TimeZone>) -> Option<TimeZone> {
        match self {
            Zone::Clear(zone) => Some(zone),
            Zone::Ambiguous(meanings) => {
                // The first of January and of July 2024.
                let seasons = [1_704_067_200, 1_719_792_000].map(jiff::Timestamp::from_second);
                let kept = seasons.map(|season| Some(home?.to_offset(season.ok()?).seconds()));
                fixed(*meanings.iter().find(|&minutes| kept.contains(&Some(minutes * 60)))?)
            }
        }
    }
}

/// Reads `+0530`, `-500`, `-07:00`, `utc+2` or `gmt +0100`.
fn offset_minutes(text: &str) -> Option<i32> {
    let (name, offset) = text.split_at(text.find(['+', '-'])?);
    let digits = offset[1..].trim_start().replace(':', "");
    let is_offset =
        matches!(name.trim_end(), "" | "ut" | "utc" | "gmt") && digits.bytes().all(|byte| byte.is_ascii_digit());
    let number = i32::from(digits.parse::<u16>().ok().filter(|_| is_offset)?);
    let (hours, minutes) = match digits.len() {
        ..=2 => (number, 0),
        3 if number % 100 % 15 != 0 => return None,
        _ => (number / 100, number % 100),
    };
    (hours < 24 && minutes < 60).then_some((hours * 60 + minutes) * if offset.starts_with('-') { -1 } else { 1 })
}

/// The zone that the user gives for the times that leave theirs open.
pub(crate) fn home_zone(name: &str) -> Result<TimeZone> {
    Zone::parse_cell(name).and_then(|zone| zone.settled(None)).ok_or_else(|| {
        invalid_argument!("`time_zone={}` is not one zone: give a name such as Europe/Paris, or +01:00", quote(name))
    })
}

/// What a clock shows, as the time that this would be in UTC.
pub(super) fn on_the_wall(reading: DateTime) -> Option<Time> {
    unix(Offset::UTC.to_timestamp(reading).ok()?)
}

/// The moment at which the clocks of `zone` show `wall`. An hour that they show twice is taken for the first.
pub(super) fn moment(wall: Time, zone: &TimeZone) -> Option<Time> {
    unix(zone.to_timestamp(Offset::UTC.to_datetime(calendar(wall.billionths())?)).ok()?)
}
