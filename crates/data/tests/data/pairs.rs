use cross_data::{Import, read_pairs};
use cross_graph::Time;

use crate::{Folder, assert_fails};

#[test]
fn pairs_keep_their_order_and_their_spelling_of_time() {
    let folder = Folder::new();
    let graph = folder.library().open("demo").unwrap().graph;
    let node = |name| graph.nodes().find(name).unwrap();
    for text in [
        "source,destination,time\nBen,chess-club,9.50\nAda,Ben,2\n",
        "\u{feff}To score\r\n\r\nTime;Source ID;DESTINATION;score\r\n9.50; Ben ;chess-club;\r\n;;;\r\n2;Ada;Ben;\r\n",
        "Ben chess-club 9.50\nAda  Ben 2",
    ] {
        let pairs = read_pairs(&folder.write("pairs.csv", text), &graph).unwrap();
        let read: Vec<_> =
            pairs.iter().map(|pair| (pair.source, pair.destination, pair.time, &*pair.time_text)).collect();
        let first = (node("Ben"), node("chess-club"), "9.5".parse().unwrap(), "9.50");
        assert_eq!(read, [first, (node("Ada"), node("Ben"), Time::from(2), "2")]);
    }
}

#[test]
fn a_bad_pair_names_its_line_and_the_nearest_node() {
    let folder = Folder::new();
    let graph = folder.library().open("demo").unwrap().graph;
    let read = |text| read_pairs(&folder.write("pairs.csv", text), &graph);
    let mistyped = read("source,destination,time\nAda,Ben,1\nAda,ches-club,1\n");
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
    let pairs = read_pairs(&path, &dataset.graph).unwrap();
    let ends = [pairs[0].source, pairs[0].destination, pairs[1].destination];
    assert_eq!(ends.map(|node| dataset.graph.nodes().name(node)), ["user:1", "item:1", "item:1"]);
    assert_eq!((ends.map(|node| dataset.id(node)), pairs[0].time), (["1"; 3], Time::from(1_704_153_600)));
}
