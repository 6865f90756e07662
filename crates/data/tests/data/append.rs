use cross_data::{Import, Kinds, LabelOf, Mapping};
use cross_graph::Random;

use crate::{
    Folder, assert_asks, assert_fails, brief, by_position, dtgb::write_sample, events, store::assert_identical,
};

#[test]
fn parts_in_any_order_give_what_one_import_gives() {
    let folder = Folder::new();
    let library = folder.library();
    for seed in 0..8 {
        let mut random = Random::new(seed);
        let mut rows: Vec<String> =
            (0..60).map(|_| [6, 9, 4, 3, 12].map(|bound| random.below(bound).to_string()).join(",") + "\n").collect();
        rows.sort();
        rows.dedup();
        let mapping = Mapping { label: Some(("class".into(), LabelOf::Edge)), ..Mapping::default() };
        let file = |rows: &[String]| {
            Import::file(folder.write("in.csv", format!("user,item,time,text,class\n{}", rows.concat())))
        };
        let whole = Import { mapping: mapping.clone(), ..file(&rows) }.read().unwrap();

        random.shuffle(&mut rows);
        library.import("d", &Import { mapping, ..file(&rows[..10]) }, true).unwrap();
        library.append("d", &file(&rows[30..])).unwrap();
        let overlapping = library.append("d", &file(&rows[5..40])).unwrap();
        assert_eq!((overlapping.added.events_added, overlapping.added.events_present), (20, 15));
        assert_identical(&library.open("d").unwrap(), &whole);
    }
}

#[test]
fn true_repeats_are_kept_and_the_same_file_adds_nothing() {
    let folder = Folder::new();
    let library = folder.library();
    library.import("d", &Import::file(folder.write("a.csv", "src,dst,time\na,b,1\na,b,1\n")), false).unwrap();
    let more = Import::file(folder.write("b.csv", "src,dst,time\na,b,1\na,b,1\na,b,1\nc,a,0\n"));
    let added = [false, false, true]
        .map(|keep_repeats| library.append("d", &Import { keep_repeats, ..more.clone() }).unwrap().added.events_added);
    assert_eq!(added, [2, 0, 4]);
}

#[test]
fn an_append_that_fails_changes_nothing() {
    let folder = Folder::new();
    let library = folder.library();
    library.import("d", &Import::file(folder.write("a.csv", "src,dst,time,text\na,b,2024-01-01,hi\n")), false).unwrap();
    let stored = || std::fs::read(folder.path("home/data/d.graph")).unwrap();
    let before = stored();
    let append = |text: &str, kinds| {
        let mapping = Mapping { kinds, ..Mapping::default() };
        library.append("d", &Import { mapping, ..Import::file(folder.write("b.csv", text)) })
    };
    assert_fails(append("src,dst,time,text\na,c,2024-01-02,\na,c,5,\n", None), &["b.csv, line 3"]);
    assert_fails(append("src,dst,time,words\na,c,2024-01-02,hi\n", None), &["no column \"text\"", "`no_text`"]);
    assert_fails(append("src,dst,time,text\na,c,2024-01-02,\n", Some(Kinds::Two)), &["kinds of node"]);
    assert_eq!(append("src,dst,time,text\n", None).unwrap().added.events_added, 0);
    assert_eq!(stored(), before);
    folder.write("datasets/theirs.csv", "src,dst,time\na,b,1\n");
    for name in ["demo", "theirs", folder.path("a.csv").to_str().unwrap()] {
        assert_asks(library.append(name, &Import::file(folder.path("a.csv"))), &["cross data import"]);
    }
}

#[test]
fn the_order_of_day_and_month_is_remembered() {
    let folder = Folder::new();
    let library = folder.library();
    library.import("d", &Import::file(folder.write("a.csv", "src,dst,date\na,b,01/31/2024\n")), false).unwrap();
    let reference = library.open("d").unwrap().reference;
    library.append(&reference, &Import::file(folder.write("b.csv", "src,dst,date\na,b,02/01/2024\n"))).unwrap();
    assert_eq!(events(&library.open("d").unwrap())[1], "a>b@2024-02-01T00:00:00Z:");
}

#[test]
fn an_installed_benchmark_keeps_its_own_order() {
    let folder = Folder::new();
    write_sample(&folder, "mail");
    folder.library().import("d", &Import::file(folder.path("mail")), false).unwrap();
    let more = Import::file(folder.write("more.csv", "source,destination,time,text\n1,2,7,late\n"));
    folder.library().append("d", &more).unwrap();
    assert_eq!(folder.library().append("d", &more).unwrap().added.events_present, 1);
    assert_eq!(events(&folder.library().open("d").unwrap())[2..], ["3>1@7:budget\rplan", "1>2@7:late"]);
}

/// The oracle counts each distinct event in each file, and keeps the largest count.
#[test]
fn files_give_the_same_events_in_any_order_and_grouping() {
    let folder = Folder::new();
    let library = folder.library();
    for seed in 0..24 {
        let mut random = Random::new(seed);
        let mut expected = std::collections::BTreeMap::<String, usize>::new();
        let mut files = Vec::new();
        for file in 0..4 {
            let mut columns = vec!["from", "to", "date"];
            columns.extend(["cc", "subject"].into_iter().filter(|_| random.below(2) == 0));
            random.shuffle(&mut columns);
            let is_epoch = random.below(2) == 0;
            let mut counts = std::collections::BTreeMap::<String, usize>::new();
            let mut text = columns.join(",");
            for _ in 0..8 {
                let [from, to, cc, day, subject] = [2, 2, 3, 2, 2].map(|bound| random.below(bound));
                let subject = if columns.contains(&"subject") { ["", "hi"][subject] } else { "" };
                let cell = |&column: &&str| match column {
                    "from" => format!("p{from}"),
                    "to" => format!("p{to}"),
                    "cc" => ["p0", "p2", "NULL"][cc].to_owned(),
                    "date" if is_epoch => (1_704_067_200 + 86_400 * day).to_string(),
                    "date" => format!("2024-01-0{}", day + 1),
                    _ => subject.to_owned(),
                };
                text += &format!("\n{}", Vec::from_iter(columns.iter().map(cell)).join(","));
                let copy = [0, 2].get(cc).copied().filter(|&copy| columns.contains(&"cc") && copy != to);
                for to in [to].into_iter().chain(copy) {
                    *counts.entry(format!("p{from}>p{to}@2024-01-0{}T00:00:00Z:{subject}", day + 1)).or_default() += 1;
                }
            }
            counts.into_iter().for_each(|(event, count)| {
                _ = expected.entry(event).and_modify(|max| *max = count.max(*max)).or_insert(count)
            });
            files.push(folder.write(&format!("{file}.csv"), text));
        }
        let together = |files: &[_]| Import { files: files.to_vec(), ..Import::default() };
        let whole = together(&files).read().unwrap();
        let mut found = events(&whole);
        found.sort();
        assert_eq!(found, Vec::from_iter(expected.into_iter().flat_map(|(event, count)| vec![event; count])));

        random.shuffle(&mut files);
        let (first, rest) = files.split_at(1 + random.below(3));
        library.import("d", &together(first), true).unwrap();
        rest.chunks(1 + random.below(3)).for_each(|group| _ = library.append("d", &together(group)).unwrap());
        assert_identical(&library.open("d").unwrap(), &whole);
    }
}

#[test]
fn an_option_holds_for_one_append_and_the_imports_for_all() {
    let folder = Folder::new();
    let library = folder.library();
    let file = |text: &str| Import::file(folder.write("in.csv", text));
    let mut first = file("from,to,cc,time,subject\na,b,x,1,one\n");
    first.mapping.destination = vec!["to".into()];
    library.import("d", &first, false).unwrap();
    let mut reversed = file("from,to,time,subject\na,b,2,two\n");
    by_position(&mut reversed, "to from time");
    reversed.mapping.text = Some(Vec::new());
    library.append("d", &reversed).unwrap();
    library.append("d", &file("from,to,cc,time,subject\na,b,x,3,three\n")).unwrap();
    library.append("d", &file("source,destination,time\na,b,4\n")).unwrap();
    assert_eq!(brief(&library.open("d").unwrap()), ["a>b@1:one", "b>a@2", "a>b@3:three", "a>b@4"]);
}

#[test]
fn positions_are_remembered_only_for_files_without_a_header() {
    let folder = Folder::new();
    let library = folder.library();
    let file = |text: &str| Import::file(folder.write("in.csv", text));
    let mut first = file("1,b,a\n");
    by_position(&mut first, "3 2 1");
    library.import("d", &first, false).unwrap();
    library.append("d", &file("2,d,c\n")).unwrap();
    library.append("d", &file("from,to,time\ne,f,3\n")).unwrap();
    assert_asks(library.append("d", &file("wann,wer,wem\n4,g,h\n")), &["`source=COLUMN`"]);
    assert_eq!(brief(&library.open("d").unwrap()), ["a>b@1", "c>d@2", "e>f@3"]);

    // Nothing has said yet whether `b` as a source is the `b` that was a destination.
    library.import("d", &Import { mapping: first.mapping, ..file("1,b,a\n") }, true).unwrap();
    let mut both_ends = file("5,a,b\n");
    assert_asks(library.append("d", &both_ends), &["`kinds=one`", "`kinds=two`"]);
    both_ends.mapping.kinds = Some(Kinds::One);
    library.append("d", &both_ends).unwrap();
    library.append("d", &file("6,a,b\n")).unwrap();
}

#[test]
fn events_with_and_without_times_are_never_mixed() {
    let folder = Folder::new();
    let library = folder.library();
    let timed = folder.write("timed.csv", "src,dst,time\na,b,5\n");
    let timeless = folder.write("timeless.csv", "src,dst\nb,c\n");
    for files in [[timed.clone(), timeless.clone()], [timeless, timed.clone()]] {
        assert_asks(Import { files: files.to_vec(), ..Import::default() }.read(), &["times"]);
        library.import("d", &Import::file(&files[0]), true).unwrap();
        assert_asks(library.append("d", &Import::file(&files[1])), &["times"]);
    }
    let mut without = Import::file(&timed);
    without.mapping.timeless = true;
    assert_eq!(library.append("d", &without).unwrap().totals.timestamps, 1);
    library.import("d", &Import::file(&timed), true).unwrap();
    assert_asks(library.append("d", &without), &["would have no times"]);
    let dated = Import::file(folder.write("dated.csv", "src,dst,time\na,b,1704067200\n"));
    assert_asks(library.append("d", &dated), &["looks like a date", "`time_unit`"]);
}
