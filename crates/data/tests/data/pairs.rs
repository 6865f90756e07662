use cross_common::Error;
use cross_data::{DateOrder, Import, Mapping};
use cross_graph::Time;

use crate::{Folder, assert_fails, read_with};

#[test]
fn pairs_keep_their_order_and_their_spelling_of_time() {
    let folder = Folder::new();
    let demo = folder.library().open("demo").unwrap();
    let node = |name| demo.graph.nodes().find(name).unwrap();
    for text in [
        "source,destination,time\nBen,chess-club,9.50\nAda,Ben,2\n",
        "\u{feff}To score\r\n\r\nTime;Source ID;DESTINATION;score\r\n9.50; Ben ;chess-club;\r\n;;;\r\n2;Ada;Ben;\r\n",
        "Ben chess-club 9.50\nAda  Ben 2",
    ] {
        let pairs = Import::file(folder.write("pairs.csv", text)).read_pairs(&demo).unwrap();
        let read: Vec<_> =
            pairs.iter().map(|pair| (pair.source, pair.destination, pair.time, &*pair.time_text)).collect();
        let first = (node("Ben"), node("chess-club"), "9.5".parse().unwrap(), "9.50");
        assert_eq!(read, [first, (node("Ada"), node("Ben"), Time::from(2), "2")]);
    }
}

#[test]
fn a_bad_pair_names_its_line_and_the_nearest_node() {
    let folder = Folder::new();
    let demo = folder.library().open("demo").unwrap();
    let read = |text| Import::file(folder.write("pairs.csv", text)).read_pairs(&demo);
    let mistyped = read("source,destination,time\nAda,Ben,1\nAda,ches-club,1\n");
    assert!(matches!(Error::of(mistyped.as_ref().unwrap_err()), Some(Error::NotFound(_))));
    assert_fails(mistyped, &["pairs.csv, line 3", "the nearest is \"chess-club\""]);
    assert_fails(read("source,destination,time\nAda,Ben,2024-01-01\n"), &["line 2", "not a number"]);
    assert_fails(read("source,destination\nAda,Ben\n"), &["no column \"time\""]);
    assert_eq!(read("source,destination,time\n").unwrap(), []);
}

#[test]
fn with_two_kinds_an_id_means_the_node_at_its_end() {
    let folder = Folder::new();
    let dataset = Import::file(folder.write("in.csv", "user,item,time\n1,1,2024-01-01\n")).read().unwrap();
    let path = folder.write("pairs.csv", "source,destination,time\n1,1,01/02/2024\n1,item:1,01/13/2024\n");
    let pairs = Import::file(path).read_pairs(&dataset).unwrap();
    let ends = [pairs[0].source, pairs[0].destination, pairs[1].destination];
    assert_eq!(ends.map(|node| dataset.graph.nodes().name(node)), ["user:1", "item:1", "item:1"]);
    assert_eq!((ends.map(|node| dataset.id(node)), pairs[0].time), (["1"; 3], Time::from(1_704_153_600)));
}

#[test]
fn pairs_are_read_as_an_import_reads_events() {
    let folder = Folder::new();
    let mail = "wer,wem,wann\nann,\"Lee, Bo\",31.01.2024\nann,cy,01.02.2024\n";
    let dataset = read_with(mail, |import| crate::by_position(import, "wer wem wann")).unwrap();
    let read = |text: &str, mapping| {
        let pairs = Import { mapping, ..Import::file(folder.write("pairs", text)) }.read_pairs(&dataset)?;
        let shown = pairs.iter().map(|pair| format!("{}@{}:{}", dataset.id(pair.destination), pair.time, pair.text));
        anyhow::Ok(shown.collect::<Vec<_>>())
    };
    for (text, expected) in [
        ("wann,wer,wem\n02.01.1970,ann,cy\n", "cy@86400:"),
        ("from,to,cc,date,subject\nann,\"Lee, Bo; cy\",NULL,25570,hi\n", "Lee, Bo@86400:hi|cy@86400:hi"),
        ("from,to,date,time\nann,\"Lee, Bo\",1970-01-02,0:01\nTotal,1,,\n", "Lee, Bo@86460:"),
        (r#"{"source": "ann", "destination": ["cy"], "time": "1970-01-02", "text": "hi"}"#, "cy@86400:hi"),
    ] {
        assert_eq!(read(text, Mapping::default()).expect(text).join("|"), expected);
    }
    let american = Mapping { date_order: Some(DateOrder::MonthFirst), ..Mapping::default() };
    assert_eq!(read("ann,cy,01/02/1970\n", american).unwrap(), ["cy@86400:"]);
    assert_fails(
        read("from,to,date\nann,cy,1970-01-02\nann,cy,0\n", Mapping::default()),
        &["pairs, line 3", "no date"],
    );
}

#[test]
fn no_candidate_is_taken_for_a_header() {
    let folder = Folder::new();
    let dataset = read_with("user,shop\na,Target\na,\"Fish, Chips\"\na,Corner Shop\na,x;=1\n", |import| {
        import.mapping.split = Some(String::new())
    })
    .unwrap();
    let read = |text: &str, header| {
        let mut import = Import::file(folder.write("candidates", text));
        import.options.header = header;
        let mut ids: Vec<_> = import
            .read_candidates(&dataset, cross_data::End::Destination)?
            .nodes
            .into_iter()
            .map(|node| dataset.id(node))
            .collect();
        ids.sort_unstable();
        anyhow::Ok(ids.join("|"))
    };
    for text in [
        "Target\nFish, Chips\nCorner Shop\n",
        "id\nTarget\n\"Fish, Chips\"\nCorner Shop\nTarget\n",
        "rank;shop\n1;Target\n2;Fish, Chips\n3;Corner Shop\n",
        "Target\t9\nFish, Chips\t8\nCorner Shop\t7\n",
        r#"["Target", "Fish, Chips", "Corner Shop"]"#,
    ] {
        assert_eq!(read(text, None).expect(text), "Corner Shop|Fish, Chips|Target", "{text}");
    }
    assert_eq!(read("x;'=1\n", None).unwrap(), "x;=1");
    for text in [
        "Laden\nTarget\n",
        "New Shop\nOld Shop\nTarget\nBig Shop\nSalt, Pepper\n",
        "shop,stock\nnew,1\nTarget,2\n",
        "label,code\nx,new\ny,Target\n",
    ] {
        assert_eq!(read(text, None).expect(text), "Target", "{text}");
    }
    assert_fails(read("id\nTarge\nnew\n", None), &["none of the candidates is known", "the nearest is \"Target\""]);
    assert_eq!(read("Laden\nTarget\n", Some(true)).unwrap(), "Target");
}
