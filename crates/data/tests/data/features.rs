//! Events' types, and the numbers and categories of events and nodes.

use std::fs;

use cross_data::{
    Dataset, Decimal, Import, Kinds, Selection, batch, count_array, extend, flag_array, nodes_path, number_array,
    text_array,
};
use cross_graph::{ColumnKind, Random, Time, Value};

use crate::{Folder, assert_asks, assert_fails, by_position, read_with, store::contents};

const HEADER: &str = "user,item,time,action,amount,till\n";

fn names(list: &str) -> Vec<String> {
    list.split_whitespace().map(String::from).collect()
}

fn typed(import: &mut Import) {
    import.mapping.event_type = Some("action".into());
    import.mapping.features = Some(names("amount till"));
}

fn file(folder: &Folder, name: &str, text: &str, options: impl FnOnce(&mut Import)) -> Import {
    let mut import = Import::file(folder.write(name, text));
    options(&mut import);
    import
}

/// Each event as the row that it came from.
fn rows(dataset: &Dataset) -> Vec<String> {
    let (graph, schema) = (&dataset.graph, dataset.graph.schema());
    let row = |(index, event): (usize, &cross_graph::Event)| {
        let values = (0..schema.event_columns().len()).map(|column| format!(",{}", graph.event_value(index, column)));
        let ([user, item], action) =
            ([event.source, event.destination].map(|node| dataset.id(node)), schema.type_name(graph.event_type(index)));
        format!("{user},{item},{},{action}{}", event.time, String::from_iter(values))
    };
    graph.events().iter().enumerate().map(row).collect()
}

fn sorted(mut rows: Vec<String>) -> Vec<String> {
    rows.sort();
    rows
}

/// The amounts of a file with these cells, each in quotes.
fn amounts(separator: char, cells: &[&str], options: impl FnOnce(&mut Import)) -> anyhow::Result<Vec<String>> {
    let lines =
        cells.iter().zip(1..).map(|(cell, time)| format!("a{separator}x{separator}{time}{separator}\"{cell}\"\n"));
    let text = "user,item,time,amount\n".replace(',', &separator.to_string()) + &String::from_iter(lines);
    let dataset = read_with(text, |import| {
        import.mapping.features = Some(names("amount"));
        options(import);
    })?;
    Ok((0..cells.len()).map(|event| format!("{:?}", dataset.graph.event_value(event, 0))).collect())
}

#[test]
fn in_any_parts_and_through_any_export_a_dataset_holds_the_rows_that_were_written() {
    let folder = Folder::new();
    let library = folder.library();
    for seed in 0..6 {
        let mut random = Random::new(seed);
        let mut line = || {
            let [user, item, time] = [3, 2, 4].map(|bound| random.below(bound));
            let cells = [["", "view", "buy", "=a"], ["", "0.1", "-2", "1e300"], ["", "Köln", "json:x", "'b"]];
            format!("u{user},i{item},{time},{}", cells.map(|choices| *random.pick(&choices)).join(","))
        };
        let mut lines = sorted((0..120).map(|_| line()).collect());
        lines.dedup();
        lines.sort_by_cached_key(|line| Random::named(seed, line).bits());
        let part = |name, lines: &[String]| file(&folder, name, &format!("{HEADER}{}\n", lines.join("\n")), |_| {});
        let with_options = |mut import: Import| {
            typed(&mut import);
            import
        };
        let whole = with_options(part("whole.csv", &lines)).read().unwrap();
        assert_eq!(sorted(rows(&whole)), sorted(lines.clone()));

        let parts = [part("a.csv", &lines[..50]), part("b.csv", &lines[30..90]), part("c.csv", &lines[80..])];
        let files = parts.iter().flat_map(|part| part.files.clone()).collect();
        let together = with_options(Import { files, ..Import::default() }).read().unwrap();
        let mut extended = library.import("d", &with_options(parts[0].clone()), true).unwrap();
        let first_types = Vec::from_iter(
            (0..50)
                .map(|event| extended.graph.event_type(event))
                .map(|id| (id, extended.graph.schema().type_name(id).to_owned())),
        );
        for part in &parts[1..] {
            let new = part.read_for(&extended).unwrap();
            let added = extend(&mut extended, &new, false).unwrap();
            let appended = library.append("d", part).unwrap();
            assert_eq!((appended.added, appended.types), (added, extended.graph.type_counts()));
        }
        assert!(first_types.iter().all(|(id, name)| extended.graph.schema().type_name(*id) == name));
        let mut all = vec![together, extended, library.open("d").unwrap()];
        for name in ["out.csv", "out.json", "out.jsonl", "out.parquet"] {
            all.push(Import::file(whole.export(&folder.path(name)).unwrap().path).read().unwrap());
        }
        for dataset in &all {
            assert_eq!((rows(dataset), dataset.fingerprint()), (rows(&whole), whole.fingerprint()));
            assert_eq!(dataset.graph.schema().columns(), whole.graph.schema().columns());
        }

        library.undo("d", false).unwrap();
        assert_eq!(sorted(rows(&library.open("d").unwrap())), sorted(lines[..90].to_vec()));
        library.delete("d", &Selection { source: Some("u1".into()), ..Selection::default() }, false).unwrap();
        let rest = Vec::from_iter(lines[..90].iter().filter(|line| !line.starts_with("u1")).cloned());
        assert_eq!(
            library.open("d").unwrap().fingerprint(),
            with_options(part("rest.csv", &rest)).read().unwrap().fingerprint()
        );
    }
}

#[test]
fn numbers_are_read_as_people_save_them_or_asked_about() {
    let plain = amounts(',', &["1234.5", "", "", "0.25", "-1234"], |_| {}).unwrap();
    assert_eq!(plain, ["Number(1234.5)", "Missing", "Missing", "Number(0.25)", "Number(-1234.0)"]);
    assert_eq!(amounts(',', &["$1,234.50", "NA", "NaN", "25%", "(1,234)"], |_| {}).unwrap(), plain);
    assert_eq!(amounts(';', &["1.234,5", "null", "#N/A", "0,25", "-1.234"], |_| {}).unwrap(), plain);
    assert_eq!(amounts('\t', &["1 234,50 €", "-", "?", "0,250", "−1 234"], |_| {}).unwrap(), plain);

    for (separator, cell) in [(',', "1,234"), (';', "1,234"), (';', "1.234")] {
        assert_asks(amounts(separator, &["7", cell], |_| {}), &["line 3", "\"amount\"", "`decimal=comma`"]);
    }
    assert_eq!(amounts(',', &["1.234"], |_| {}).unwrap(), ["Number(1.234)"]);
    let with_commas = |import: &mut Import| import.options.decimal = Some(Decimal::Comma);
    assert_eq!(amounts(';', &["1.234", "1,234"], with_commas).unwrap(), ["Number(1234.0)", "Number(1.234)"]);
    // The first rows do not show the mark, and a later one contradicts the usual one.
    assert_asks(amounts(',', &[vec!["1.234"; 120], vec!["1.234,5"]].concat(), |_| {}), &["line 122", "decimal point"]);
    assert_fails(amounts(',', &["$3", "4 €"], |_| {}), &["line 3", "one currency"]);
}

#[test]
fn a_mixed_column_is_named_and_codes_can_be_categories() {
    let parts = ["in.csv, line 4", "\"amount\" mixes", "line 2 has \"12\"", "`as_category=\"amount\"`"];
    assert_asks(amounts(',', &["12", "", "many"], |import| import.skip_bad_rows = true), &parts);
    assert_asks(amounts(',', &["12", "", "01067"], |_| {}), &parts);
    let codes = amounts(',', &["12.0", "01067", "TRUE"], |import| import.mapping.as_category = names("Amount"));
    assert_eq!(codes.unwrap(), ["12", "01067", "true"].map(|name| format!("Category({name:?})")));
    assert_asks(amounts(',', &["12"], |import| import.mapping.as_category = names("user")), &["needs that column"]);
    assert_asks(amounts(',', &["a"], |import| import.options.decimal = Some(Decimal::Point)), &["`decimal` applies"]);
    for role in ["user", "item", "time"] {
        assert_asks(amounts(',', &["1"], |import| import.mapping.event_type = Some(role.into())), &[role, "cannot be"]);
        assert_asks(amounts(',', &["1"], |import| import.mapping.features = Some(names(role))), &[role, "cannot be"]);
    }
}

#[test]
fn the_limit_on_types_holds_for_imports_and_appends() {
    let folder = Folder::new();
    let table = |types: std::ops::Range<usize>| {
        HEADER.to_owned() + &String::from_iter(types.map(|at| format!("a,x,1,t{at},1,b\n")))
    };
    assert_asks(read_with(table(0..4097), typed), &["line 4098", "\"action\"", "4096 types"]);
    let full = folder.library().import("d", &file(&folder, "a.csv", &table(0..4096), typed), false).unwrap();
    assert_eq!(full.graph.schema().type_count(), 4096);
    let more = file(&folder, "b.csv", &table(4095..4097), |_| {});
    assert_asks(folder.library().append("d", &more), &["\"t4096\"", "4096 types"]);
    assert_asks(extend(&mut full.clone(), &more.read_for(&full).unwrap(), false), &["4096 types"]);
}

#[test]
fn an_append_follows_the_datasets_columns_and_may_add_one() {
    let folder = Folder::new();
    let library = folder.library();
    let keyed = |import: &mut Import| {
        typed(import);
        import.mapping.key = Some("line".into());
    };
    library
        .import(
            "d",
            &file(&folder, "a.csv", "line,user,item,time,action,amount,till\n1,a,x,1,view,2,north\n", keyed),
            false,
        )
        .unwrap();
    let append = |text, options: fn(&mut Import)| library.append("d", &file(&folder, "b.csv", text, options));
    let replaced = append("Till,Amount,Action,user,item,time,line\n7,3,buy,a,x,1,1\n", |_| {}).unwrap();
    assert_eq!((replaced.added.events_replaced, Vec::from_iter(replaced.types)), (1, vec![("buy".into(), 1)]));
    assert_fails(append("user,item,time,amount\na,x,2,few\n", |_| {}), &["line 2", "\"amount\" holds numbers"]);
    let renamed = "line,user,item,time,action,sum,till\n2,a,x,2,buy,5,\n";
    assert_asks(append(renamed, |_| {}), &["no column \"amount\"", "`no_features`"]);
    append(renamed, |import| import.mapping.features = Some(names("sum"))).unwrap();
    append("user,item,time,sum\na,x,3,6\n", |_| {}).unwrap();
    let dataset = library.open("d").unwrap();
    assert_eq!(rows(&dataset), ["a,x,1,buy,3,7,", "a,x,2,buy,,,5", "a,x,3,,,,6"]);
    assert_eq!(dataset.graph.schema().event_columns()[1].kind, ColumnKind::Category);
}

#[test]
fn a_feature_that_goes_by_its_position_is_found_in_a_header_only_by_that_name() {
    let folder = Folder::new();
    let library = folder.library();
    let first = file(&folder, "a.csv", "1,10,4,881250949\n2,10,3,881250950\n", |import| {
        by_position(import, "1 2 4");
        import.mapping.kinds = Some(Kinds::Two);
        import.mapping.features = Some(names("3"));
    });
    library.import("d", &first, false).unwrap();
    let append = |text| library.append("d", &file(&folder, "b.csv", text, |_| {}));
    assert_asks(append("user,item,age,time\n3,10,55,881250951\n"), &["no column \"3\""]);
    append("3,10,1,881250951\n").unwrap();
    let posted = [("3", "5"), ("user", "4"), ("item", "10"), ("time", "881250952")];
    library.append("d", &Import::batch(batch(posted.map(|(name, cell)| (name, text_array([cell])))))).unwrap();
    assert_eq!(rows(&library.open("d").unwrap())[2..], ["3,10,881250951,,1", "4,10,881250952,,5"]);
}

#[test]
fn columns_are_suggested_and_never_taken_unasked() {
    let text = "user,item,time,order_id,event_type,Unit Price,country\na,x,1,7,view,2.5,Peru\n";
    let dataset = read_with(text, |_| {}).unwrap();
    assert_eq!((dataset.graph.schema().type_count(), dataset.graph.schema().event_columns()), (0, &[][..]));
    assert!(
        dataset.notes[0].ends_with("try `type=event_type` `feature=\"Unit Price\"` `feature=country`"),
        "{:?}",
        dataset.notes
    );
    assert_eq!(dataset.fingerprint(), read_with("user,item,time\na,x,1\n", |_| {}).unwrap().fingerprint());
}

#[test]
fn types_that_look_alike_stay_apart_and_are_pointed_out() {
    let dataset = read_with(format!("{HEADER}a,x,1,buy,1,b\na,x,2,Buy,1,b\n"), typed).unwrap();
    assert_eq!(dataset.graph.schema().type_count(), 2);
    assert!(dataset.notes[0].contains("\"buy\" and \"Buy\" are two types"), "{:?}", dataset.notes);
}

#[test]
fn a_table_in_memory_has_the_values_of_its_file() {
    let events = batch([
        ("user", text_array(["a", "a"])),
        ("item", text_array(["x", "x"])),
        ("time", count_array([1, 2])),
        ("action", count_array([4, 5])),
        ("amount", number_array([2.55, f32::NAN])),
        ("till", flag_array([true, false])),
    ]);
    let mut import = Import::batch(events);
    typed(&mut import);
    let of_file = read_with(format!("{HEADER}a,x,1,4.0,2.55,True\na,x,2,5.0,,FALSE\n"), typed).unwrap();
    assert_eq!(rows(&of_file), ["a,x,1,4,2.55,true", "a,x,2,5,,false"]);
    assert_eq!(import.read().unwrap().fingerprint(), of_file.fingerprint());
}

fn shop(folder: &Folder) -> Import {
    let items = "item,since,price,shelf\nx,2,3,kitchen\nx,6,2.5,\ny,,9,garden-of-y\n";
    file(
        folder,
        "a.csv",
        &format!("{HEADER}a,x,3,buy,1,north\nb,y,8,gift-of-b,1,till-of-b\na,x,9,buy,1,\n"),
        |import| {
            typed(import);
            let tables = [("items.csv", items), ("users.csv", "user,since,age\na,,30\nb,,77.125\n")];
            import.nodes = tables.map(|(name, text)| (folder.write(name, text), None)).to_vec();
            import.mapping.node_features = names("price shelf age");
            import.mapping.node_time = Some("since".into());
        },
    )
}

#[test]
fn a_nodes_values_are_dated_as_its_texts_are() {
    let folder = Folder::new();
    let library = folder.library();
    let mut extended = library.import("d", &shop(&folder), false).unwrap();
    let later =
        Import { nodes: vec![(folder.write("later.csv", "item,price\nx,4\ny,9\n"), None)], ..Import::default() };
    assert_eq!([0, 1].map(|_| library.append("d", &later).unwrap().added.node_texts_changed), [1, 0]);
    let new = later.read_for(&extended).unwrap();
    extend(&mut extended, &new, false).unwrap();
    let stored = library.open("d").unwrap();
    let path = stored.export(&folder.path("out.csv")).unwrap().path;
    let alone = Import::file(&path).read().unwrap();
    assert!(alone.notes[0].contains("out.nodes.csv"), "{:?}", alone.notes);
    let copy = Import { nodes: vec![(nodes_path(&path), None)], ..Import::file(path) }.read().unwrap();
    for dataset in [&stored, &extended, &copy] {
        let at = |name, column, time: i64| {
            dataset.graph.before(Time::from(time)).node_value(dataset.graph.nodes().find(name).unwrap(), column)
        };
        assert_eq!([1, 2, 6, 9, 10].map(|time| at("item:x", 0, time).to_string()), ["", "3", "2.5", "2.5", "4"]);
        assert_eq!([at("item:x", 1, 10), at("user:a", 2, 0)], [Value::Category("kitchen"), Value::Number(30.0)]);
        assert_eq!((contents(dataset), dataset.fingerprint()), (contents(&stored), stored.fingerprint()));
    }

    let mut import = shop(&folder);
    import.mapping.node_time = Some("none".into());
    assert_fails(import.read(), &["items.csv, line 3", "another \"price\"", "`node_time=COLUMN`"]);
    import = shop(&folder);
    import.mapping.node_features.push("weight".into());
    assert_asks(import.read(), &["\"weight\""]);
}

#[test]
fn what_only_an_erased_node_had_leaves_the_file() {
    let folder = Folder::new();
    let library = folder.library();
    let mut dataset = library.import("d", &shop(&folder), false).unwrap();
    let traces = |path: &str| {
        let bytes = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
        ["gift-of-b", "till-of-b", "7.7125e1", "garden-of-y", "kitchen"].map(|trace| bytes.contains(trace))
    };
    assert_eq!(traces(&dataset.reference), [true; 5]);
    for (id, left) in [("b", [false, false, false, true, true]), ("y", [false, false, false, false, true])] {
        dataset = dataset.without_node(dataset.only_node(id).unwrap());
        library.imported_file("d").unwrap().unwrap().replace(dataset.clone()).unwrap();
        assert_eq!(traces(&dataset.reference), left);
    }
    assert_eq!(rows(&library.open("d").unwrap()), ["a,x,3,buy,1,north", "a,x,9,buy,1,"]);
}

#[test]
fn rows_are_skipped_alike_after_the_first_few_that_are_shown() {
    let bad = ",x,1,a,1,b\nNA,x,1,a,1,b\nu,,1,a,1,b\nu,x,,a,1,b\nu,x,soon,a,word,b\nu,x\n".repeat(4);
    let dataset = read_with(format!("{HEADER}17850.0,5.00,1,buy,2,north\n{bad}"), |import| {
        typed(import);
        import.skip_bad_rows = true;
    });
    let dataset = dataset.unwrap();
    assert_eq!((rows(&dataset), dataset.graph.schema().type_count()), (vec!["17850,5,1,buy,2,north".to_owned()], 1));
    assert!(dataset.notes[0].starts_with("bad rows skipped: 24\n"), "{:?}", dataset.notes);
}
