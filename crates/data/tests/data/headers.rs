//! Which row is the header, which rows are no data, and which column is which.

use cross_data::Kinds;

use crate::{assert_asks, assert_fails, brief, by_position, read_events, read_with};

fn edges(text: &str, header: Option<bool>) -> anyhow::Result<Vec<String>> {
    let dataset = read_with(text, |import| {
        by_position(import, "1 2");
        import.mapping.kinds = Some(Kinds::One);
        import.options.header = header;
    })?;
    Ok(brief(&dataset).iter().map(|event| event.replace("@0", "")).collect())
}

#[test]
fn a_row_is_a_header_only_on_evidence() {
    for (text, expected) in [
        ("x,y\ny,z\n", "x>y y>z"),
        ("Target,y\ny,z\n", "Target>y y>z"),
        ("x,y\n", "x>y"),
        ("x,y\ny,z\nuser,item\n", "user>item x>y y>z"),
        ("x,y,NULL\nv,w,2\n", "v>w x>y"),
        ("0,1\n0,2\n", "0>1 0>2"),
        ("von,an\n1,2\n", "1>2"),
        ("Source,CRM\nAuthor,Ann\n\nfrom,to\nx,y\n", "x>y"),
        ("# from to\nx y\n# the end\n", "x>y"),
        ("from,to\nx,y\n\u{feff}from,to\ny,z\n", "x>y y>z"),
        ("```csv\nfrom,to\nx,y\n```\n", "x>y"),
    ] {
        assert_eq!(edges(text, None).expect(text).join(" "), expected, "{text}");
    }
    for text in ["v,w\nx,y\n", "0,1\nx,y\n"] {
        assert_asks(edges(text, None), &["line 1", "`header` or `no_header`"]);
        assert_eq!(edges(text, Some(false)).unwrap().len(), 2);
    }
    assert_eq!(edges("v,w\nx,y\n", Some(true)).unwrap(), ["x>y"]);
    assert_eq!(edges("from,to\nx,y\n", Some(false)).unwrap(), ["from>to", "x>y"]);
    assert_fails(read_events("x,y\nv,w,2024-01-01\nv,w,2024-01-02\n"), &["line 1", "only 2 of"]);
}

#[test]
fn a_last_row_of_totals_is_no_event() {
    for text in [
        "from,to\nx,y\nTotal,1\n",
        "from,to,amount,time\nx,y,3,0\nGrand total:,,$3.00,\n",
        "n,from,to,time\n1,x,y,0\n,SUM,,\n",
    ] {
        let dataset = read_with(text, |_| {}).expect(text);
        assert_eq!(brief(&dataset), ["x>y@0"]);
        assert!(dataset.notes.iter().any(|note| note.ends_with("line 3 holds totals, and is left out")));
    }
    for (text, count) in
        [("from,to\nTotal,Shell\n", 1), ("from,to\nTotal,1\nTotal,2\n", 2), ("from,to,time\nTotal,1,2024-01-01\n", 1)]
    {
        assert_eq!(read_events(text).expect(text).len(), count);
    }
}

#[test]
fn the_ends_are_columns_that_belong_together() {
    for (header, expected) in [
        ("SOURCE_SITE,TARGET_SITE,POST_ID", "1>2@5"),
        ("toAccountId,fromAccountId,item", "2>1@5"),
        ("user_1,user_2,page", "1>2@5"),
        ("from,to,from_name", "1>2@5"),
        ("user,target,weight", "1>2@5"),
        ("user_id:token,item_id:token,rating:float", "user:1>item:2@5"),
    ] {
        assert_eq!(read_events(format!("{header},time\n1,2,3,5\n")).expect(header), [expected], "{header}");
    }
    let with_source = |header: &str| {
        read_with(format!("{header},time\n1,2,3,5\n"), |import| import.mapping.source = Some("1".into()))
    };
    assert_asks(with_source("here,there,post_id"), &["with `destination=COLUMN`."]);
    assert_eq!(brief(&with_source("team_a,team_b,game").unwrap()), ["1>2@5"]);
    assert_asks(read_events("sender,addressee,post,time\n1,2,3,5\n"), &["`destination=COLUMN`"]);
}

#[test]
fn users_and_items_are_never_merged_on_a_guess() {
    let nodes = |text: &str, kinds| {
        let dataset = read_with(text, |import| {
            by_position(import, "1 2");
            import.mapping.kinds = kinds;
        });
        dataset.map(|dataset| dataset.graph.nodes().len())
    };
    for header in ["user,recipe\n", "u,i\n", "a1,b2\n", ""] {
        let text = format!("{header}1,2\n2,1\n");
        assert_asks(nodes(&text, None), &["`kinds=one`", "`kinds=two`"]);
        assert_eq!([Kinds::One, Kinds::Two].map(|kinds| nodes(&text, Some(kinds)).unwrap()), [2, 4]);
        assert_eq!(nodes(&format!("{header}1,2\n3,2\n"), None).unwrap(), 3);
    }
    assert_eq!(nodes("a@x.org,b@x.org\nb@x.org,a@x.org\n", None).unwrap(), 2);
    assert_asks(read_events("1,click,1,1600000000\n"), &["`kinds="]);
}

#[test]
fn konect_files_say_how_many_kinds_they_have() {
    assert_eq!(read_events("% bip unweighted\n% 2 1 2\n1 1\n1\t2 \n").unwrap(), ["user:1>item:1@0", "user:1>item:2@0"]);
    let timed = read_events("% sym positive\n1\t2 1  946684800\n2\t1 3  946771200\n").unwrap();
    assert_eq!(timed, ["1>2@2000-01-01", "2>1@2000-01-02"]);
}
