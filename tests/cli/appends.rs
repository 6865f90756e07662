//! An append is all or nothing, and the commands that read a table all read it in one way.

use std::{fs, time::Instant};

use cross::graph::Random;

use crate::sandbox::{Sandbox, assert_says};

const ROWS: usize = 4000;

/// Writes `N.csv`, whose events all come after those of the file before it.
fn write_part(sandbox: &Sandbox, part: usize) {
    let rows = (0..ROWS).map(|row| format!("a{},b{},{},note {part} {row}\n", row % 97, row % 89, part * ROWS + row));
    sandbox.write(&format!("{part}.csv"), format!("src,dst,time,text\n{}", String::from_iter(rows)));
}

fn events(sandbox: &Sandbox) -> usize {
    sandbox.json("data stats d")["events"].as_u64().unwrap() as usize
}

/// The parts are large enough that some of the appends also compact the file.
#[test]
fn a_killed_append_adds_all_its_rows_or_none() {
    let sandbox = Sandbox::new();
    let mut random = Random::new(0);
    (0..12).for_each(|part| write_part(&sandbox, part));
    sandbox.ok("data import 0.csv --name d");
    let started = Instant::now();
    sandbox.ok("data append d 1.csv");
    let whole = started.elapsed();
    for part in 2..12 {
        let line = format!("data append d {part}.csv");
        let kill = |round: &i32| {
            let landed = sandbox.kill_after(&line, whole.mul_f64(1.5 * random.unit() * 0.8_f64.powi(*round)));
            assert!([part * ROWS, (part + 1) * ROWS].contains(&events(&sandbox)));
            landed
        };
        assert_eq!((0..40).filter(kill).take(2).count(), 2, "too few kills landed");
        sandbox.ok(&line);
    }
    let files = String::from_iter((0..12).map(|part| format!(" {part}.csv")));
    assert_eq!(
        sandbox.json("data stats d")["fingerprint"],
        sandbox.json(&format!("data import{files} --name whole"))["fingerprint"]
    );
    assert_eq!(fs::read_dir(sandbox.path(".cross/data")).unwrap().count(), 4, "two datasets and their locks");
}

/// A limit on the size of files makes a write fail partway, as a full disk does.
#[cfg(unix)]
#[test]
fn an_append_to_a_full_disk_changes_nothing() {
    use crate::{faults::limited, sandbox::expect};

    let sandbox = Sandbox::new();
    (0..2).for_each(|part| write_part(&sandbox, part));
    sandbox.ok("data import 0.csv --name d");
    let stored = || fs::read(sandbox.path(".cross/data/d.graph")).unwrap();
    let before = stored();
    // Shells count this limit in blocks of 512 bytes or of 1,024.
    for blocks in [0, before.len() / 1024 + 2, before.len() / 512 - 40] {
        let failed = expect(1, &mut limited(&sandbox, &format!("-f {blocks}"), "data append d 1.csv"));
        assert_says(&failed.stderr, "error: cannot write");
        assert!(stored() == before);
    }
    sandbox.ok("data append d 1.csv");
    assert_eq!(events(&sandbox), 2 * ROWS);
}

#[test]
fn an_append_prints_the_figures_that_stats_finds() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "user,item,date\n1,1,2024-01-02\n");
    sandbox.write("b.csv", "user,item,date,review\n1,2,2024-01-02,fine\n2,2,2024-01-01,\n");
    sandbox.ok("data import a.csv --name d");
    let appended = sandbox.json("data append d b.csv");
    let stats = sandbox.json("data stats d");
    for key in "name nodes events timestamps density sources destinations bipartite first last has_text".split(' ') {
        assert!(!stats[key].is_null() && appended[key] == stats[key], "{key}");
    }
    assert_says(&sandbox.fails(2, "data append a.csv b.csv"), "cross data import a.csv --name");
}

#[test]
fn pairs_and_candidates_take_the_options_of_an_import() {
    let sandbox = Sandbox::new();
    let rows = (0..60).map(|row| {
        format!("p{},{},2024-01-{:02}\n", row % 3, ["Zo\u{eb}", "cy", "dee"][row % 2 * (1 + row % 4 / 2)], 1 + row / 3)
    });
    sandbox.write("mail.csv", format!("from,to,date\n{}", String::from_iter(rows)));
    sandbox.write("people.csv", "id,name\ncy,Lamp;=1+1\n");
    sandbox.ok("data import mail.csv --nodes people.csv --name mail");
    sandbox.ok("train --dataset mail --model edgebank --out run");
    sandbox.write("plain.csv", "source,destination,time\np0,Zo\u{eb},2024-02-01\np0,cy,2024-02-01\n");
    sandbox.write("odd.txt", b"p0~Zo\xeb+cy~01/02/2024\n");
    let options = "--separator ~ --encoding windows-1252 --split + --date-order day-first --no-header";
    let [plain, odd] = ["plain.csv".to_owned(), format!("odd.txt {options}")]
        .map(|file| sandbox.json(&format!("predict run --pairs {file}")));
    for (row, key) in [0, 1].into_iter().flat_map(|row| [(row, "destination"), (row, "score")]) {
        assert!(!plain[row][key].is_null() && odd[row][key] == plain[row][key]);
    }

    sandbox.write("list.txt", "Leute\ncy\n");
    let ranked = sandbox.ok("predict run --source p0 --candidates list.txt");
    assert_says(&ranked.stderr, "left out: 1 (\"Leute\")");
    assert_says(
        &sandbox.ok("predict run --source p0 --candidates list.txt --header --format csv").stdout,
        ",Lamp;'=1+1",
    );
    assert_says(&sandbox.fails(2, "predict run --source p0 --header"), "--pairs, --candidates");
}
