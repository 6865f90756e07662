//! Which cells are the same id or the same text, and which are none.

use cross_common::Error;

use crate::{assert_fails, brief, read_events, read_with};

#[test]
fn the_spellings_of_a_number_or_an_address_are_one_id() {
    for (id, spellings) in [
        ("100000", &["100000.000", "1e+05", "1.000000000000000000e+05"][..]),
        ("-7", &["-7.0"]),
        ("a@x.org", &["A@X.org", "<a@x.org>", "a@x.org (Ann)", "'a@x.org'", "mailto:a@x.org", "Lee, Ann <a@x.org>"]),
        ("12e45", &["12e45"]),
    ] {
        for spelling in spellings {
            let text = format!("from\tto\n{spelling}\t{spelling}\n");
            assert_eq!(read_events(text).expect(spelling), [format!("{id}>{id}@0")]);
        }
    }
    for rounded in ["1.23457E+11", "1.2345678901234568e+18"] {
        assert_fails(read_events(format!("from,to\na,{rounded}\n")), &["line 2", "was rounded"]);
    }
    assert_fails(read_events("from\tto\na@x.org, b@x.org\tc\n"), &["line 2", "one source"]);
}

#[test]
fn ids_that_only_look_alike_stay_apart_with_a_note() {
    let notes = |rows: &str| read_with(format!("from,to\n{rows}"), |_| {}).unwrap().notes.concat();
    for rows in ["ann,Ann\n", "ANN,Ann\n", "ann,ann.\n", "ann,\u{ff41}nn\n"] {
        assert!(notes(rows).contains("full stop: 1. "), "{rows}");
    }
    assert_eq!(notes("Ann,Bob\nAnn,Zo\u{eb}\n"), "");
}

#[test]
fn a_missing_value_is_no_node() {
    for missing in ["NULL", "None", "none", "(blank)", "nan", "NA", "<NA>", "-", "#N/A"] {
        let copies = format!("from,to,cc\na,b,{missing}\na,{missing},c\n");
        assert_eq!(read_events(copies).unwrap(), ["a>b@0", "a>c@0"]);
        let text = format!("from,to\n{missing},{missing}\n");
        let error = read_events(&text).unwrap_err();
        assert!(matches!(Error::of(&error), Some(Error::InvalidData(_))));
        assert_fails(Err::<(), _>(error), &["line 2", "missing value", "`not_missing="]);
        let kept = read_with(&text, |import| import.mapping.not_missing = vec![missing.into()]).unwrap();
        assert_eq!(brief(&kept), [format!("{missing}>{missing}@0")]);
    }
    assert_eq!(read_events("from,to,bcc\na,undisclosed-recipients:;,b\n").unwrap(), ["a>b@0"]);
}

#[test]
fn text_that_looks_the_same_is_the_same() {
    assert_eq!(read_events("from,to,text\na,b,cafe\u{301}\u{a0}noir\n").unwrap(), ["a>b@0:caf\u{e9} noir"]);
}
