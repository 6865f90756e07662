use crate::sandbox::{Sandbox, assert_says};

const MAIL: &str = "Date,From,To,Subject,Folder\n\
    2024-01-01,ann@x.org,\"bob@x.org, cy@x.org\",lunch,home\n\
    2024-01-02,ann@x.org,bob@x.org,budget,work\n";

#[test]
fn stats_match_a_count_by_hand() {
    let sandbox = Sandbox::new();
    sandbox.write("sets/Tiny/edge_list.csv", ",u,r,i,ts,label\n0,1,1,2,0,0\n1,1,1,2,0,0\n2,2,1,1,1,0\n3,1,1,2,1,0\n");
    let stats = sandbox.json("data stats tiny --data-dir sets");
    let figures = ["nodes", "events", "timestamps", "repeat_ratio", "density"].map(|key| stats[key].as_f64().unwrap());
    assert_eq!(figures, [2.0, 4.0, 2.0, 0.25, 1.0]);
    assert_eq!(stats["fingerprint"], sandbox.json("data stats sets/Tiny")["fingerprint"]);
    assert_says(&sandbox.ok("data stats sets/Tiny").stdout, "25.00%");
    assert_eq!(sandbox.json("data list --data-dir sets")[0]["name"], "Tiny");
    assert!(!sandbox.path(".cross").exists());
}

#[test]
fn a_missing_dataset_says_what_to_do() {
    let sandbox = Sandbox::new();
    assert_says(&sandbox.ok("data list").stdout, "Googlemap_CT");
    assert_says(&sandbox.fails(1, "data stats yelp"), "cross data import Yelp.zip --name Yelp");
    assert_says(&sandbox.fails(2, "data stats dmeo"), "\"demo\"");
}

#[test]
fn an_import_shows_its_mapping_and_remembers_it_for_appends() {
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", MAIL);
    let shown = sandbox.ok("data import mail.csv --name mail --label folder --label-of edge").stdout;
    assert_says(&shown, "source = From, destination = To, time = Date, text = Subject, edge label = Folder");
    sandbox.write("more.tsv", "folder\tsubject\tto\tfrom\tdate\nspam\thello\tann@x.org\tdee@x.org\t2023-12-31\n");
    for added in [1, 0] {
        let result = sandbox.json("data append MAIL more.tsv");
        assert_eq!([&result["events_added"], &result["nodes_added"], &result["events"]], [added, added, 4]);
    }
    let stats = sandbox.json("data stats mail");
    assert_eq!((&stats["first"], &stats["labels"]["names"][1]), (&"2023-12-31T00:00:00Z".into(), &"spam".into()));
}

#[test]
fn questions_exit_with_two_and_bad_rows_with_one() {
    let sandbox = Sandbox::new();
    sandbox.write("dates.csv", "from,to,date\na,b,01/02/2024\n");
    assert_says(&sandbox.fails(2, "data import dates.csv --name d"), "--date-order");
    assert_says(&sandbox.fails(2, "data stats dates.csv"), "cross data import dates.csv");
    assert_says(&sandbox.fails(2, "data import dates.csv --name d --label to"), "--label-of");
    assert_eq!(sandbox.json("data import dates.csv --name d --date-order day-first")["first"], "2024-02-01T00:00:00Z");

    sandbox.write("bad.csv", "from,to,time,\u{1b}[2J\na,b,1,\na,,2,\n");
    assert_says(&sandbox.fails(1, "data import bad.csv --name bad"), "bad.csv, line 3: the destination is empty");
    sandbox.fails(2, "data stats bad");
    let notes = sandbox.ok("data import bad.csv --name bad --skip-bad-rows").stderr;
    assert_says(&notes, "bad rows skipped: 1");
    assert!(!notes.contains('\u{1b}'));
}

#[test]
fn named_columns_and_node_tables_reach_the_dataset() {
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "a,b,c,text\n1,1/2,5,hello\n");
    sandbox.write("people.csv", "code,about\n1,Ann\n");
    let import = "data import log.csv --name d --replace --source a --destination b --time 3 --no-text";
    let counts = |options: &str| {
        let stats = sandbox.json(&format!("{import} {options}"));
        (stats["nodes"].as_u64().unwrap(), stats["events"].as_u64().unwrap(), stats["has_text"] == true)
    };
    assert_eq!(counts("--split none"), (2, 1, false));
    assert_eq!(counts("--split / --kinds one"), (2, 2, false));
    assert_eq!(counts("--split / --kinds two"), (3, 2, false));
    assert_eq!(
        counts("--split / --source-nodes people.csv --node-id code --node-text about --domain mail"),
        (3, 2, true)
    );
    let dataset = cross::workspace(sandbox.path(".cross")).library().open("d").unwrap();
    assert_eq!(dataset.domain.as_deref(), Some("mail"));
    for wrong in ["--node-id code", "--sheet one", "--domain mial", "--kinds one --source-nodes people.csv"] {
        sandbox.fails(2, &format!("{import} {wrong}"));
    }
}

#[test]
fn every_time_unit_takes_effect() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "src,dst,time\na,b,2000000\n");
    for (unit, first) in [
        ("steps", "2000000"),
        ("days", "2000000"),
        ("seconds", "1970-01-24T03:33:20Z"),
        ("milliseconds", "1970-01-01T00:33:20Z"),
        ("microseconds", "1970-01-01T00:00:02Z"),
        ("nanoseconds", "1970-01-01T00:00:00.002Z"),
        ("spreadsheet-days", "7375-10-23T00:00:00Z"),
    ] {
        assert_eq!(sandbox.json(&format!("data import in.csv --name {unit} --time-unit {unit}"))["first"], first);
    }
    assert_says(&sandbox.fails(1, "data import in.csv --name d --time-unit yyyymmdd"), "line 2");
}

#[test]
fn appends_at_the_same_time_all_count() {
    let sandbox = Sandbox::new();
    for time in 0..5 {
        sandbox.write(&format!("{time}.csv"), format!("src,dst,time\na,b,{time}\n"));
    }
    sandbox.ok("data import 0.csv --name d");
    std::thread::scope(|scope| {
        for time in 1..5 {
            let sandbox = &sandbox;
            scope.spawn(move || sandbox.ok(&format!("data append d {time}.csv")));
        }
    });
    assert_eq!(sandbox.json("data stats d")["events"], 5);
}

#[test]
fn a_generated_graph_loads_and_is_never_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.ok("data generate big --events 500 --nodes 20 --texts 3");
    let stats = sandbox.json("data stats big");
    assert_eq!([&stats["nodes"], &stats["events"]], [20, 500]);
    assert_says(&sandbox.fails(2, "data generate big --events 9"), "already holds");
}
