//! The names beside addresses, as nodes' texts.

use cross_data::{Dataset, Import, Selection, extend, parse_time};
use cross_graph::Clock;
use proptest::prelude::*;

use crate::{Folder, node_text, read_with};

/// The text that a question at this time sees.
fn text_at<'a>(dataset: &'a Dataset, id: &str, time: &str) -> &'a str {
    let node = dataset.graph.nodes().find(id).unwrap();
    dataset.graph.before(parse_time(time, &Clock::Unix).unwrap()).node_text(node)
}

#[test]
fn a_name_counts_from_after_the_first_message_that_shows_it() {
    let messages = [
        ("03", "Ann Lee <ann@x.org>", "\"'bo@x.org'\" <bo@x.org>"),
        ("01", "ann@x.org", "bo@x.org"),
        ("02", "ann@x.org (Ann)", "=?utf-8?q?C=C3=BF?= <CY@x.org>, bo@x.org"),
        ("04", "bo@x.org", "Lee, Ann <ann@x.org>"),
        ("05", "Ann Ray <ann@x.org>", "bo@x.org"),
    ];
    let mailbox =
        messages.map(|(day, from, to)| format!("From - Mon Jan {day} 00:00:00 2024\nFrom: {from}\nTo: {to}\n\n"));
    let rows = messages.map(|(day, from, to)| format!("2024-01-{day},\"{from}\",\"{}\"\n", to.replace('"', "\"\"")));
    for file in [mailbox.concat(), format!("date,from,to\n{}", rows.concat())] {
        let dataset = read_with(&file, |_| {}).unwrap();
        let times = ["01-02", "01-02T00:00:01", "01-03", "01-04", "01-05", "01-06"];
        let texts = times.map(|time| text_at(&dataset, "ann@x.org", &format!("2024-{time}")));
        assert_eq!(texts, ["", "Ann", "Ann", "Ann Lee", "Ann Lee", "Ann Ray\nAnn Lee"]);
        assert_eq!(["bo@x.org", "cy@x.org"].map(|id| node_text(&dataset, id)), ["", "Cÿ"]);
        assert_eq!(dataset.graph.nodes().len(), 3);
        assert!(!read_with(&file, |import| import.mapping.text = Some(Vec::new())).unwrap().graph.has_text());
    }
}

#[test]
fn names_are_found_in_lists_and_in_columns_of_their_own() {
    for file in [
        "{\"from\": \"ann@x.org\", \"to\": [\"Lee, Bo <bo@x.org>\", \"cy@x.org\"], \"date\": \"2024-01-01\"}",
        "from,to,date\nann@x.org,\"['Lee, Bo <bo@x.org>', 'cy@x.org']\",2024-01-01",
        "from_email,to_email,to_name,date\nann@x.org,bo@x.org,\"Lee, Bo\",2024-01-01",
    ] {
        assert_eq!(node_text(&read_with(file, |_| {}).unwrap(), "bo@x.org"), "Lee, Bo", "{file}");
    }
}

#[test]
fn a_table_of_nodes_says_more_than_a_display_name() {
    let folder = Folder::new();
    let mail = |day: u32, name: &str| {
        Import::file(
            folder.write("mail.csv", format!("date,from,to\n2024-01-0{day},{name} <ann@x.org>,{name} <bo@x.org>\n")),
        )
    };
    let nodes = vec![(folder.write("people.csv", "email,name\nann@x.org,The treasurer\n"), None)];
    folder.library().import("d", &Import { nodes, ..mail(1, "One") }, false).unwrap();
    folder.library().append("d", &mail(2, "Two")).unwrap();
    let dataset = folder.library().open("d").unwrap();
    assert_eq!(["ann@x.org", "bo@x.org"].map(|id| node_text(&dataset, id)), ["The treasurer", "Two\nOne"]);
}

#[test]
fn a_name_goes_with_the_last_row_that_can_have_shown_it() {
    let folder = Folder::new();
    let rows = |days: &[(u32, &str)]| {
        let rows = days.iter().map(|(day, to)| format!("2024-01-0{day},ann@x.org,{to}\n"));
        Import::file(folder.write("in.csv", format!("date,from,to\n{}", String::from_iter(rows))))
    };
    let all = [(1, "cy@x.org"), (2, "Bo <bo@x.org>"), (3, "Wrong <cy@x.org>"), (4, "Bo <bo@x.org>")];
    folder.library().import("d", &rows(&all), false).unwrap();
    for (day, left) in [(2, vec![all[0], all[2], all[3]]), (3, vec![all[0], all[3]]), (4, vec![all[0]])] {
        let day = Some(format!("2024-01-0{day}"));
        folder
            .library()
            .delete("d", &Selection { since: day.clone(), until: day, ..Selection::default() }, false)
            .unwrap();
        assert_eq!(folder.library().open("d").unwrap().fingerprint(), rows(&left).read().unwrap().fingerprint());
    }
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 48, ..crate::seeded() })]

    #[test]
    fn appends_in_any_order_give_the_names_of_one_import(
        days in Just(Vec::from_iter(10..18)).prop_shuffle(),
        names in prop::collection::vec("(Ann|Lee|Ann Lee|Lee Ann|Ann Ray|)", 8),
        each in 1..4usize,
    ) {
        let folder = Folder::new();
        let rows = Vec::from_iter(days.iter().zip(&names).map(|(day, name)| format!("2024-01-{day},{name} <ann@x.org>,bo@x.org\n")));
        let import = |rows: &[String]| Import::file(folder.write("in.csv", format!("date,from,to\n{}", rows.concat())));
        let mut in_memory = folder.library().import("d", &import(&rows[..each]), false).unwrap();
        for rows in rows[each..].chunks(each) {
            folder.library().append("d", &import(rows)).unwrap();
            let new = import(rows).read_for(&in_memory).unwrap();
            extend(&mut in_memory, &new, false).unwrap();
        }
        let whole = import(&rows).read().unwrap();
        prop_assert_eq!(folder.library().open("d").unwrap().fingerprint(), whole.fingerprint());
        for time in (10..20).map(|day| format!("2024-01-{day}")) {
            prop_assert_eq!(text_at(&in_memory, "ann@x.org", &time), text_at(&whole, "ann@x.org", &time));
        }
        prop_assert_eq!(folder.library().append("d", &import(&rows)).unwrap().added.node_texts_changed, 0);
    }
}
