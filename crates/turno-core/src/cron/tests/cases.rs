use crate::CronDialect::{Hangfire, Quartz, Unix};
use crate::{Cron, CronDialect, Zone};

/// The next times, on the wall clock of the expression's zone.
fn times(cron: &Cron, after: &str, count: usize, format: &str) -> String {
    let local = |time: crate::Timestamp| {
        time.to_zoned_datetime(cron.zone().rules().clone()).strftime(format).to_string()
    };
    cron.times_after(after.parse().unwrap()).take(count).map(local).collect::<Vec<_>>().join(", ")
}

/// The first four days on which it fires in 2031, which begins on a Wednesday.
fn days(expression: &str, dialect: CronDialect) -> String {
    let cron = Cron::in_dialect(expression, "UTC", dialect).unwrap();
    times(&cron, "2030-12-31T23:59:59Z", 4, "%a %-d %b")
}

fn refusal(expression: &str) -> String {
    Cron::new(expression, "UTC").unwrap_err().to_string()
}

#[test]
fn each_dialect_keeps_its_own_meaning() {
    for (expression, dialect, expected) in [
        ("7 4 10 * 1", Unix, "Mon 6 Jan, Fri 10 Jan, Mon 13 Jan, Mon 20 Jan"),
        ("7 4 10 * 1", Hangfire, "Mon 10 Feb, Mon 10 Mar, Mon 10 Nov, Mon 10 May"),
        ("7 4 */10 * 6", Unix, "Sat 11 Jan, Sat 1 Feb, Sat 1 Mar, Sat 31 May"),
        ("0 7 4 ? * 3", Hangfire, "Wed 1 Jan, Wed 8 Jan, Wed 15 Jan, Wed 22 Jan"),
        ("0 7 4 ? * 3", Quartz, "Tue 7 Jan, Tue 14 Jan, Tue 21 Jan, Tue 28 Jan"),
        ("7 4 * * 6-7", Unix, "Sat 4 Jan, Sun 5 Jan, Sat 11 Jan, Sun 12 Jan"),
        ("0 7 4 ? * 6-7", Quartz, "Fri 3 Jan, Sat 4 Jan, Fri 10 Jan, Sat 11 Jan"),
        ("0 7 4 ? * L", Quartz, "Sat 4 Jan, Sat 11 Jan, Sat 18 Jan, Sat 25 Jan"),
        ("0 7 4 9 /5 ? 2031", Quartz, "Thu 9 Jan, Mon 9 Jun, Sun 9 Nov"),
    ] {
        assert_eq!(days(expression, dialect), expected, "{expression} in {dialect}");
    }
}

#[test]
fn the_day_fields_know_the_shape_of_each_month() {
    for (expression, expected) in [
        ("7 4 L * *", "Fri 31 Jan, Fri 28 Feb, Mon 31 Mar, Wed 30 Apr"),
        ("7 4 L-29 * *", "Thu 2 Jan, Sun 2 Mar, Tue 1 Apr, Fri 2 May"),
        ("7 4 1W 2,3,6,7 *", "Mon 3 Feb, Mon 3 Mar, Mon 2 Jun, Tue 1 Jul"),
        ("7 4 lw 5,8,11,12 *", "Fri 30 May, Fri 29 Aug, Fri 28 Nov, Wed 31 Dec"),
        ("7 4 31W 2-8 *", "Mon 31 Mar, Fri 30 May, Thu 31 Jul, Fri 29 Aug"),
        ("7 4 * * wed#5", "Wed 29 Jan, Wed 30 Apr, Wed 30 Jul, Wed 29 Oct"),
        ("7 4 * * 5L,Monday#1", "Mon 6 Jan, Fri 31 Jan, Mon 3 Feb, Fri 28 Feb"),
        ("7 4 * * FRI-MON/2", "Fri 3 Jan, Sun 5 Jan, Fri 10 Jan, Sun 12 Jan"),
        ("7 4 2 november-Feb *", "Thu 2 Jan, Sun 2 Feb, Sun 2 Nov, Tue 2 Dec"),
        (" @Weekly\r\n", "Sun 5 Jan, Sun 12 Jan, Sun 19 Jan, Sun 26 Jan"),
    ] {
        assert_eq!(days(expression, Unix), expected, "{expression}");
    }
}

#[test]
fn an_expression_that_dialects_read_differently_is_refused_with_both_readings() {
    let weekday = refusal("0 45 6 ? * 4");
    assert!(weekday.contains("hangfire dialect it fires on Thursday"), "{weekday}");
    assert!(weekday.contains("quartz dialect it fires on Wednesday"), "{weekday}");

    let both = refusal("45 6 13 * FRI");
    assert!(both.contains("unix dialect it fires on day 13, and also Friday"), "{both}");
    assert!(both.contains("day 13, but only if that is Friday"), "{both}");
}

#[test]
fn an_expression_that_dialects_agree_on_needs_none() {
    for expression in [
        "45 6 * * 1-5",
        "45 6 */2 * 3",
        "0 45 6 ? * THU",
        "0 45 6 ? * */2",
        "0 45 6 ? * 0",
        "0 45 6 13 * 5",
    ] {
        assert!(Cron::new(expression, "UTC").is_ok(), "{expression}");
    }
    assert_eq!(Cron::new("0 45 6 ? * 4 *", "UTC").unwrap().dialect(), Quartz);
}

#[test]
fn a_refusal_names_the_field_and_the_fault() {
    for (expression, expected) in [
        ("0 24 * * *", r#"in the hour field "24", 24 is out of range; use 0 to 23"#),
        ("*/90 * * * *", r#"in the minute field "*/90", a step of 90 does not fit"#),
        ("0 0 1,,2 * *", r#"in the day-of-month field "1,,2", a value is missing"#),
        ("0 0 3-9W * *", "W follows a single day"),
        ("0 0 * Juli *", r#""JULI" is not a value; use 1 to 12, or a name such as JAN"#),
        ("0 0 * * TUE#7", r#"in the day-of-week field "TUE#7", after #, 7 is out of range"#),
        ("+5 0 * * *", r#""+5" is not a value"#),
        ("0 0 0 1 * ? 2040-2035", "2040 comes after 2035"),
        ("0 0 0 1 * MON 2040", "put ? in one of them"),
        ("0 0 0 ? * MON/2 *", "a step after a name"),
        ("0 3 * *", "it has 4 fields"),
        ("", "it has 0 fields"),
        ("@reboot", "the macros are @yearly"),
        ("0 0 * * é\u{1b}", r#""é\u{1b}" is not a value"#),
        (&format!("{}1 * * * *", "1,".repeat(600)), "longer than 1000 bytes"),
    ] {
        let refusal = refusal(expression);
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn a_skipped_time_fires_once_at_the_end_of_the_gap() {
    let cron = Cron::new("10,40 1 * * *", "Europe/Lisbon").unwrap();
    assert_eq!(
        times(&cron, "2024-03-30T01:20:00Z", 3, "%d %R%:z"),
        "30 01:40+00:00, 31 02:00+01:00, 01 01:10+01:00"
    );
    let samoa = Cron::new("0 12 * * *", "Pacific/Apia").unwrap();
    assert_eq!(
        times(&samoa, "2011-12-29T00:00:00-10:00", 3, "%d %R"),
        "29 12:00, 31 00:00, 31 12:00"
    );
}

#[test]
fn in_a_repeated_hour_only_an_interval_fires_twice() {
    let next = |expression| {
        let cron = Cron::new(expression, "Europe/Lisbon").unwrap();
        times(&cron, "2024-10-27T00:00:00+01:00", 3, "%d %R%:z")
    };
    assert_eq!(next("20 1 * * *"), "27 01:20+01:00, 28 01:20+00:00, 29 01:20+00:00");
    assert_eq!(next("20 1-2 * * *"), "27 01:20+01:00, 27 01:20+00:00, 27 02:20+00:00");
    assert_eq!(next("0 20/60 1 27 10 ? 2024"), "27 01:20+01:00, 27 01:20+00:00");
}

#[test]
fn rare_days_are_found_and_impossible_ones_are_not() {
    let next = |expression, after: &str| {
        Cron::in_dialect(expression, "Europe/Lisbon", Hangfire)
            .unwrap()
            .next_after(after.parse().unwrap())
    };
    assert_eq!(next("0 0 29 2 WED", "2073-01-01T00:00:00Z"), "2096-02-29T00:00:00Z".parse().ok());
    assert_eq!(next("0 0 29 2 *", "2096-03-01T00:00:00Z"), "2104-02-29T00:00:00Z".parse().ok());
    assert_eq!(next("0 0 31 APR,JUN *", "2030-01-01T00:00:00Z"), None);
    assert_eq!(next("0 0 20 * THU#1", "2030-01-01T00:00:00Z"), None);
}

#[test]
fn the_next_time_is_a_whole_second_even_at_the_ends_of_time() {
    let cron = Cron::new("@every_second", "Asia/Tokyo").unwrap();
    let next = |after: &str| cron.next_after(after.parse().unwrap()).unwrap().to_string();
    assert_eq!(next("2030-01-01T00:00:00.999Z"), "2030-01-01T00:00:01Z");
    assert_eq!(next("1960-01-01T00:00:00.5Z"), "1960-01-01T00:00:01Z");
    assert_eq!(cron.next_after(crate::Timestamp::MAX), None);
    assert!(cron.next_after(crate::Timestamp::MIN).is_some());
}

#[test]
fn an_unknown_zone_suggests_the_nearest_name() {
    for (wrong, expected) in [
        ("America/Sao_Paolo", "America/Sao_Paulo"),
        ("são paulo", "America/Sao_Paulo"),
        ("Europe/New_York", "America/New_York"),
        ("Eurpoe/Berlin", "Europe/Berlin"),
    ] {
        let refusal = Zone::new(wrong).unwrap_err().to_string();
        assert!(refusal.ends_with(&format!("did you mean {expected:?}?")), "{refusal}");
    }
    for wrong in ["localtime", "est", "Etc/Unknown", "+03:00", "", "Eastern Standard Time"] {
        assert!(Zone::new(wrong).is_err(), "{wrong}");
    }
    assert_eq!(Zone::new(" europe/lisbon ").unwrap().name(), "Europe/Lisbon");
}

#[test]
fn zones_are_bundled_for_machines_without_a_database() {
    assert!(jiff::tz::TimeZoneDatabase::bundled().get("America/Sao_Paulo").is_ok());
}

#[test]
fn a_stored_expression_keeps_its_dialect() {
    let cron = Cron::in_dialect("0  45 6 ? * 4", "Asia/Tokyo", Quartz).unwrap();
    let stored = serde_json::to_string(&cron).unwrap();
    assert_eq!(stored, r#"{"expression":"0 45 6 ? * 4","dialect":"quartz","zone":"Asia/Tokyo"}"#);
    assert_eq!(serde_json::from_str::<Cron>(&stored).unwrap(), cron);
}
