//! Mail as its programs export it.

use std::io::Write;

use cross_data::{Dataset, Import};
use proptest::prelude::*;

use crate::{Folder, assert_fails, brief, read_events, read_with};

const ENVELOPE: &str = "From ann@x.org Sat Jun  1 12:00:00 2024\n";

/// A message from Ann to one person, whose name is also its id.
fn message(to: &str, fields: &str) -> String {
    format!("{fields}Message-ID: <{to}@id>\nFrom: ann@x.org\nTo: {to}@x.org\nDate: Mon, 15 Jan 2024 10:00:00 +0000\n\n")
}

fn mbox(messages: &[String]) -> String {
    messages.iter().map(|message| format!("{ENVELOPE}{message}\n")).collect()
}

/// Each event's ends, as in `ann>bo cy>di`.
fn ends(dataset: &Dataset) -> String {
    let events = dataset.graph.events().iter();
    Vec::from_iter(events.map(|event| format!("{}>{}", dataset.id(event.source), dataset.id(event.destination))))
        .join(" ")
        .replace("@x.org", "")
}

#[track_caller]
fn assert_notes(dataset: &Dataset, part: &str) {
    assert!(dataset.notes.iter().any(|note| note.contains(part)), "{part:?} is not in {:?}", dataset.notes);
}

#[test]
fn gmails_labels_leave_out_spam_drafts_and_deleted_mail_in_any_language() {
    let labelled = [
        ("a", "Sent"),
        ("b", "Inbox,Novel/Drafts,\"Eggs,Spam\""),
        ("c", "Drafts"),
        ("d", "Spam,Unread"),
        ("e", "Opened,\n Trash"),
        ("f", "=?UTF-8?Q?Ge=C3=B6ffnet,Entw=C3=BCrfe?="),
        ("g", "Corbeille,Ouvert"),
        ("h", "迷惑メール"),
        ("i", "[Imap]/Trash"),
    ];
    let messages = labelled.map(|(to, labels)| message(to, &format!("X-Gmail-Labels: {labels}\n")));
    let dataset = read_with(mbox(&messages), |_| {}).unwrap();
    assert_eq!(ends(&dataset), "ann>a ann>b");
    assert_notes(&dataset, "left out: 7 (spam: 2, drafts: 2, deleted: 3)");
}

#[test]
fn a_thunderbird_profile_gives_the_mail_that_it_shows() {
    let folder = Folder::new();
    let inbox = [
        message("a", "X-Mozilla-Status: 0009\n"),
        message("a", "X-Mozilla-Status: 0001\n"),
        message("expunged", "X-Mozilla-Status: 0009\n"),
        message("deleted", "X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00200000\n"),
        message("junk", "X-Mozilla-Keys: $label1 junk\n"),
        message("b", "X-Mozilla-Keys: nonjunk\nX-Spam-Flag: YES\n"),
    ];
    let files = [
        folder.write("tb/Inbox", mbox(&inbox)),
        folder.write("tb/Inbox.msf", "// <!-- <mdb:mork:z v=\"1.4\"/> -->\n"),
        folder.write("tb/msgFilterRules.dat", "version=\"9\"\n"),
        folder.write("tb/Archives", ""),
        folder.write("tb/Trash", mbox(&[message("trash", "")])),
        folder.write("tb/Drafts-1", mbox(&[message("draft", "")])),
        folder.path("tb/Archives.sbd"),
        folder.path("tb/Trash.sbd"),
    ];
    folder.write("tb/Archives.sbd/2024", mbox(&[message("c", ""), message("a", "")]));
    folder.write("tb/Trash.sbd/Old", mbox(&[message("old", "")]));
    for files in [vec![folder.path("tb")], files.to_vec()] {
        let dataset = Import { files, ..Import::default() }.read().unwrap();
        assert_eq!(ends(&dataset), "ann>a ann>b ann>c");
        assert_notes(&dataset, "left out: 7 (spam: 1, drafts: 1, deleted: 5)");
        assert_notes(&dataset, "which count once: 1");
    }
    assert_eq!(ends(&Import::file(folder.path("tb/Trash")).read().unwrap()), "ann>trash");
    let repeated = Import { keep_repeats: true, ..Import::file(folder.path("tb")) };
    assert_eq!(ends(&repeated.read().unwrap()), "ann>a ann>a ann>b ann>c");
}

#[test]
fn apple_mails_exports_and_its_own_folders_are_read() {
    let folder = Folder::new();
    folder.write("export/Work.mbox/mbox", mbox(&[message("a", "")]));
    folder.write("export/Work.mbox/table_of_contents", b"\0\xbb\xa0\x01");
    folder.write("export/Deleted Messages.mbox/mbox", mbox(&[message("deleted", "")]));
    for path in ["export", "export/Work.mbox"] {
        assert_eq!(ends(&Import::file(folder.path(path)).read().unwrap()), "ann>a");
    }
    let emlx = |to: &str, flags: u64| {
        let message = message(to, "") + "Text.\n";
        let notes =
            format!("<?xml?>\n<plist><dict>\n\t<key>flags</key>\n\t<integer>{flags}</integer>\n</dict></plist>\n");
        format!("{:<10}\n{message}{notes}", message.len())
    };
    for (name, flags) in [("b", 8_589_934_593), ("deleted", 3), ("draft", 65), ("junk", 1 << 24)] {
        folder.write(&format!("V10/INBOX.mbox/Data/Messages/{name}.partial.emlx"), emlx(name, flags));
    }
    folder.write("V10/INBOX.mbox/Info.plist", "<plist></plist>");
    folder.write("V10/INBOX.mbox/Data/Attachments/1/2/sent-on.eml", message("attached", ""));
    let dataset = Import::file(folder.path("V10")).read().unwrap();
    assert_eq!(brief(&dataset), ["ann@x.org>b@x.org@2024-01-15T10:00:00Z:Text."]);
}

#[test]
fn a_maildir_is_read_with_its_flags_and_folders() {
    let folder = Folder::new();
    for (file, to) in [
        ("cur/1.M1.host,S=42,W=52:2,RS", "a"),
        ("new/2.M1.DT", "b"),
        (".Sent/cur/3.M1.host;2,S", "c"),
        ("cur/4.M1.host:2,ST", "deleted"),
        ("cur/5.M1.host:2,DS", "draft"),
        ("[Gmail].Spam/new/9.M1.host", "spam"),
        ("tmp/6.M1.host", "unfinished"),
        (".INBOX.Junk/cur/7.M1.host:2,", "junk"),
        (".Entw&APw-rfe/cur/8.M1.host:2,S", "entwurf"),
    ] {
        folder.write(&format!("Maildir/{}", file.replace(':', "!")), message(to, ""));
    }
    folder.write("Maildir/dovecot-uidlist", "3 V1 N2\n");
    let dataset = Import::file(folder.path("Maildir")).read().unwrap();
    assert_eq!(ends(&dataset), "ann>a ann>b ann>c");
    assert_eq!(dataset.notes.len(), 1, "{:?}", dataset.notes);
    assert_notes(&dataset, "left out: 5 (spam: 2, drafts: 2, deleted: 1)");
}

#[test]
fn eml_files_are_read_alone_or_in_a_folder() {
    let folder = Folder::new();
    let plan = "From: Ann <ann@x.org>\r\nTo: bo@x.org,\r\n cy@x.org\r\nDate: Mon, 4 Mar 2024 09:00:00 +0100\r\n\r\nText.\r\nFrom me\r\n";
    let one = folder.write("saved/Draft.eml", format!("\u{feff}{plan}"));
    let expected = ["bo", "cy"].map(|to| format!("ann@x.org>{to}@x.org@2024-03-04T08:00:00Z:Text.\nFrom me"));
    assert_eq!(brief(&Import::file(one).read().unwrap()), expected);

    folder.write("saved/copy.eml", plan.replace('\r', ""));
    folder.write("saved/more/2.EML", message("di", ""));
    folder.write("saved/unsent.eml", message("unsent", "X-Unsent: 1\n"));
    folder.write("saved/calls.csv", "from,to,date\ned@x.org,ann@x.org,2024-04-01\n");
    folder.write("saved/photo.jpg", b"\xff\xd8\xff");
    let dataset = Import::file(folder.path("saved")).read().unwrap();
    assert_eq!(ends(&dataset), "ann>di ann>bo ann>cy");
    assert_notes(&dataset, "files that hold no mail, and are left out: 2");
    let named = Import { files: vec![folder.path("saved"), folder.path("saved/calls.csv")], ..Import::default() };
    assert_eq!(ends(&named.read().unwrap()), "ann>di ann>bo ann>cy ed>ann");
    for file in ["tables/1.eml", "tables/a.csv", "tables/b.csv"] {
        folder.write(file, plan);
    }
    assert_fails(Import::file(folder.path("tables")).read(), &["a.csv", "name the files"]);

    folder.write("saved/undated.eml", "From: ann@x.org\nTo: bo@x.org\n\n");
    assert_fails(Import::file(folder.path("saved")).read(), &["undated.eml, message 1", "`skip_bad_rows`"]);
    folder.write("saved/damaged.eml", "\0\0\0");
    let skipping = Import { skip_bad_rows: true, ..Import::file(folder.path("saved")) };
    assert_notes(&skipping.read().unwrap(), "bad rows skipped: 2");
}

#[test]
fn copies_of_a_message_count_once_for_everyone_whom_any_of_them_names() {
    let folder = Folder::new();
    folder.write("mail/Inbox", mbox(&[message("list", "Subject: [dev] Plan\n") + "Text.\n-- \nThe list's footer"]));
    folder.write("mail/Sent", mbox(&[message("list", "Subject: Plan\nBcc: bo@x.org\n") + "Text."]));
    assert_eq!(ends(&Import::file(folder.path("mail")).read().unwrap()), "ann>bo ann>list");

    // Some exports give each copy an id of its own.
    let renamed = message("cy", "").replace("@id", "@other");
    folder.write("mail/Inbox", mbox(&[message("cy", "")]));
    folder.write("mail/Sent", mbox(std::slice::from_ref(&renamed)));
    assert_eq!(ends(&Import::file(folder.path("mail")).read().unwrap()), "ann>cy");
    folder.write("saved/1.eml", message("cy", ""));
    folder.write("saved/2.eml", &renamed);
    assert_eq!(ends(&Import::file(folder.path("saved")).read().unwrap()), "ann>cy ann>cy");
    assert_eq!(ends(&read_with(mbox(&[message("cy", ""), renamed]), |_| {}).unwrap()), "ann>cy ann>cy");
}

fn bodies(mailbox: &str) -> Vec<String> {
    let graph = read_with(mailbox, |_| {}).unwrap().graph;
    graph.events().iter().map(|event| graph.texts().get(event.text).to_owned()).collect()
}

#[test]
fn a_body_goes_on_past_lines_that_only_start_like_a_message() {
    let quoted = message("quoted", "");
    for body in [
        "Hi,\nFrom what I hear it is late.\nMore".to_owned(),
        "Hi,\n\nFrom 10:00 to 12:00 in 2024\nRoom: 5".to_owned(),
        format!("Hi,\n\nFrom my inbox\n{quoted}More"),
        format!("A patch:\n\nFrom 1a2b3c Mon Sep 17 00:00:00 2001\n{quoted}diff"),
    ] {
        let mailbox = mbox(&[message("a", "") + &body, message("b", "") + "Last"]);
        assert_eq!(bodies(&mailbox), [&body, "Last"]);
        assert_eq!(bodies(&mailbox.replace('\n', "\r\n")), [&body, "Last"]);
    }
    assert_eq!(
        bodies(&mbox(&[message("a", "") + "One\nTwo", message("b", "") + "Last"]).replace('\n', "\r")),
        ["One\nTwo", "Last"]
    );
    let patches = ["a", "b"].map(|to| format!("From 1a2b3c Mon Sep 17 00:00:00 2001\n{}{to}\n", message(to, "")));
    assert_eq!(bodies(&patches.concat()), ["a", "b"]);

    let body = format!("Look:\n\n{ENVELOPE}{quoted}More\n");
    let stated = |length: usize, body: &str| {
        mbox(&[message("a", &format!("Content-Length: {length}\n")) + body, message("b", "") + "Last"])
    };
    assert_eq!(bodies(&stated(body.len(), &body)), [body.trim(), "Last"]);
    for wrong in [0, 3, 30, 1 << 20, usize::MAX] {
        assert_eq!(bodies(&stated(wrong, "Some text\n")), ["Some text", "Last"]);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_mailbox_gives_back_the_bodies_that_were_quoted_into_it(
        written in prop::collection::vec("((>{0,2}From ann@x\\.org Sat Jun  1 00:00:00 2024|To: bo@x\\.org|>?From me|é|)\n){0,8}", 1..5),
        line_end in "\r?\n",
    ) {
        let escape = |line: &str| if line.trim_start_matches('>').starts_with("From ") { ">" } else { "" };
        let quoted = |body: &str| String::from_iter(body.lines().map(|line| format!("{}{line}\n", escape(line))));
        let messages = Vec::from_iter(written.iter().enumerate().map(|(to, body)| message(&format!("p{to}"), "") + &quoted(body)));
        prop_assert_eq!(bodies(&mbox(&messages).replace('\n', &line_end)), Vec::from_iter(written.iter().map(|body| body.trim())));
    }

    #[test]
    fn a_mailbox_that_is_cut_off_or_garbled_causes_no_panic(cut in 0..400usize, noise in "[\n\r :<>(\",;@=é]{0,4}") {
        let fields = "Content-Length: 5\nCc: \"Lee, Bo\" <bo@x.org>, cy at x.org (Cy)\n";
        let mailbox = mbox(&[message("a", fields) + "Text", message("b", "")]);
        let (before, after) = mailbox.split_at(cut.min(mailbox.len()));
        for text in [before.to_owned(), [before, &noise, after].concat()] {
            prop_assert!(read_events(text).map_or(true, |events| !events.is_empty()));
        }
    }
}

#[test]
fn a_messages_date_is_read_as_a_tables_is_or_else_its_arrival_is() {
    let received = "Received: from a by b;\n Tue, 5 Mar 2019 12:00:00 +0100 (CET)\n";
    for (envelope, fields, expected) in [
        (ENVELOPE, "Date: Tue, Mar 5 2019 10:00:00 -0700\n", "2019-03-05T17:00"),
        (ENVELOPE, "Date: Mon, 4 Mar 2024 09:00:00 GMT +0100\n", "2024-03-04T08:00"),
        (ENVELOPE, "Date: Mon, 4 Mar 2024 09:00:00 GMT+0100\n", "2024-03-04T08:00"),
        (ENVELOPE, "Date: Mon, 15 Jul 2024 10:00:00 CEST\n", "2024-07-15T08:00"),
        (ENVELOPE, "Date: Mon, 4 Mar 2024 09:00:00 CST\n", "2024-03-04T15:00"),
        (ENVELOPE, "Date: Di, 5 Mar 102\n 09:00 +0100 (MET DST)\n", "2002-03-05T08:00"),
        (ENVELOPE, "Date: 5 Mar 99 09:00:00 XYZ\n", "1999-03-05T09:00"),
        (ENVELOPE, "Date: 2024-03-04T09:00:00+01:00\n", "2024-03-04T08:00"),
        (ENVELOPE, "Date: soon\n", "2024-06-01T12:00"),
        (ENVELOPE, received, "2019-03-05T11:00"),
        (ENVELOPE, &format!("{received}Date: Thu, 1 Jan 1970 00:00:00 +0000\n"), "2019-03-05T11:00"),
        (ENVELOPE, &format!("{received}Date: Tue, 19 Jan 2038 03:14:07 +0000\n"), "2019-03-05T11:00"),
        ("From 1001@xxx Mon Mar 04 09:00:00 +0100 2024\n", "", "2024-03-04T08:00"),
        ("From ann at x.org  Mon Mar  4 09:00:00 2024\n", "", "2024-03-04T09:00"),
    ] {
        let events = read_events(format!("{envelope}{fields}From: ann@x.org\nTo: bo@x.org\n\n"));
        assert_eq!(events.expect(fields), [format!("ann@x.org>bo@x.org@{expected}:00Z")], "{fields}");
    }
}

#[test]
fn groups_and_comments_in_a_list_of_addresses_are_no_nodes() {
    for (list, expected) in [
        ("unlisted-recipients:; (no To-header on input)", ""),
        ("undisclosed-recipients: ;", ""),
        ("Undisclosed recipients", ""),
        ("(Recipient list suppressed)", ""),
        ("Team: bo@x.org (Bo, in Sales), cy@x.org; (and others)", "ann>bo ann>cy "),
        ("(first) bo@x.org, (a, b), =?utf-8?q?Ray=2C_C=C3=BF?= <CY@x.org>", "ann>bo ann>cy "),
        ("Lee, Bo <bo@x.org>", "ann>bo "),
        ("Bo (Sales <bo@x.org>, Cy (IT) <cy@x.org>", "ann>bo ann>cy "),
        ("bo@x.org (Bo, cy@x.org", "ann>bo ann>cy "),
        ("Bo <bo@x.org, Cy <cy@x.org>", "ann>bo ann>cy "),
        ("Sales at Amazon.com <bo@x.org>", "ann>bo "),
        ("Lee \"Bo <bo@x.org>, cy@x.org", "ann>bo ann>cy "),
        ("Bo <\"a b\"@x.org>, \"c, d\"@x.org, \"cy\"@x.org", "ann>\"a b\" ann>\"c, d\" ann>cy "),
    ] {
        let header = format!("{ENVELOPE}From: ann@x.org\nTo: {list}\nCc: zed@x.org\n\n");
        let table = format!("from\tto\tcc\nann@x.org\t{list}\tzed@x.org\n");
        for file in [header, table] {
            assert_eq!(ends(&read_with(&file, |_| {}).expect(&file)), format!("{expected}ann>zed"), "{file}");
        }
    }
    let local = format!("{ENVELOPE}From: root (Cron)\nTo: Bo Lee, cy@localhost\n\n");
    assert_eq!(ends(&read_with(local, |_| {}).unwrap()), "root>Bo Lee root>cy@localhost");
}

#[test]
fn text_that_names_no_character_set_keeps_its_letters() {
    let bytes = [ENVELOPE.as_bytes(), b"From: a@x.org\nTo: b@x.org\nSubject: caf\xe9\n\n\xe0 midi\n"].concat();
    assert_eq!(read_events(&bytes).unwrap(), ["a@x.org>b@x.org@2024-06-01T12:00:00Z:café\nà midi"]);
    let russian = read_with(&bytes, |import| import.options.encoding = Some("windows-1251".into()));
    assert_eq!(brief(&russian.unwrap()), ["a@x.org>b@x.org@2024-06-01T12:00:00Z:cafй\nа midi"]);
}

#[test]
fn a_reply_in_a_lists_archive_goes_to_the_author_that_it_answers() {
    let post = |(day, author, answers): (u32, &str, &str)| {
        format!(
            "Date: {day} Mar 2024 09:00:00 +0000\nFrom: {author}\nMessage-ID: <m{day}@id>\n{answers}\nText.\n====\n\n"
        )
    };
    let posts = [
        (1, "ann at x.org (Ann)", ""),
        (2, "bo at x.org (Lee, Bo)", "In-Reply-To: <m1@id>; from ann@x.org on Friday\n"),
        (3, "Cy <cy en x.org>", "References: <m1@id>\n <m2@id>\n"),
        (4, "ann at x.org (Ann)", "In-Reply-To: <m3@id>\n"),
        (5, "di at x.org (Di)", "In-Reply-To: <lost@id>\n"),
        (6, "cy at x.org (Cy)", "In-Reply-To: <lost@id>\nReferences: <m1@id> <m2@id> <lost@id>\n"),
    ];
    for separator in ["From ann at x.org  Mon Mar  4 09:00:00 2024".to_owned(), "=".repeat(73)] {
        let posts = posts.map(|parts| format!("{separator}\n{}", post(parts)));
        let folder = Folder::new();
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(posts[..2].concat().as_bytes()).unwrap();
        folder.write("dev/2024-March.txt.gz", gzip.finish().unwrap());
        folder.write("dev/2024-April.txt", posts[2..].concat());
        for dataset in [Import::file(folder.path("dev")).read().unwrap(), read_with(posts.concat(), |_| {}).unwrap()] {
            assert_eq!((ends(&dataset).as_str(), dataset.graph.nodes().len()), ("bo>ann cy>bo ann>cy cy>bo", 3));
            assert_notes(&dataset, "the message that they answer is missing: 1");
        }
    }
}

#[test]
fn outlooks_table_gives_an_event_for_each_copy_too() {
    let table = "Subject,From: (Name),From: (Address),To: (Name),To: (Address),CC: (Name),CC: (Address),BCC: (Name),BCC: (Address)\n\
        Plan,Ann,ann@x.org,Bo,bo@x.org,\"Ray, Cy;Di\",cy@x.org;di@x.org,,\n\
        Re,Bo,bo@x.org,'ann@x.org',ann@x.org,,,Ed,ed@x.org\n";
    let dataset = read_with(table, |import| import.mapping.timeless = true).unwrap();
    assert_eq!(ends(&dataset), "ann>bo ann>cy ann>di bo>ann bo>ed");
    assert_eq!(
        ["ann", "cy", "di", "ed"].map(|id| crate::node_text(&dataset, &format!("{id}@x.org"))),
        ["Ann", "Ray, Cy", "Di", "Ed"]
    );
}

#[test]
fn a_name_is_no_recipient_of_its_own_and_an_exchange_id_has_one_spelling() {
    for (list, name) in [("De Vries, Jan", "De Vries, Jan"), ("Sales at Amazon.com, Inc.", "Sales at Amazon.com, Inc.")]
    {
        let dataset = read_with(format!("{ENVELOPE}From: ann@x.org\nTo: {list} <j@x.org>\n\n"), |_| {}).unwrap();
        assert_eq!((ends(&dataset).as_str(), dataset.graph.nodes().len()), ("ann>j", 2));
        let graph = &dataset.graph;
        let node = graph.nodes().find("j@x.org").unwrap();
        assert_eq!(graph.texts().get(graph.nodes().text_at(node, cross_graph::Time::MAX)), name);
    }
    let named = read_with(format!("{ENVELOPE}From: Sales at Amazon.com\nTo: \"a b\"@x.org\n\n"), |_| {});
    assert_eq!(ends(&named.unwrap()), "Sales at Amazon.com>\"a b\"");
    let table = "from,to,time\n/O=ACME/CN=ANN,/o=Acme/cn=Bo,1\n/O=ACME/CN=BO,/o=Acme/cn=Ann,2\n";
    assert_eq!(read_with(table, |_| {}).unwrap().graph.nodes().len(), 2);
}

#[test]
fn a_long_header_hides_no_message() {
    let fields = format!("ARC-Seal: i=1;\n{}", " b=0123456789abcdef0123456789abcdef\n".repeat(3000));
    let folder = Folder::new();
    folder.write("mail/cur/1.M1.host", message("a", &fields));
    folder.write("mail/2.emlx", format!("9\n{}", message("b", &fields)));
    folder.write("mail/Inbox", mbox(&[message("c", &fields), message("d", &fields)]));
    assert_eq!(ends(&Import::file(folder.path("mail")).read().unwrap()), "ann>a ann>b ann>c ann>d");
    assert_eq!(ends(&read_with(message("a", &fields), |_| {}).unwrap()), "ann>a");
}

/// A part's header and body, for parts of this `kind` in it.
fn multipart(kind: &str, parts: &[&str]) -> String {
    let parts = String::from_iter(parts.iter().map(|part| format!("--{kind}\n{part}\n")));
    format!("Content-Type: multipart/{kind}; boundary={kind}\n\n{parts}--{kind}--\n")
}

#[test]
fn a_body_is_all_the_text_that_a_mail_program_shows() {
    let html = "Content-Type: text/html\n\n<style type=\"text/css\">p {}</style>One<DIV dir=ltr>t<b>w</b>o</DIV>\
                <table><tr><td>a</td><td>b &amp; c</td></tr></table><ul><li>x<li>y<br class=\"z\"/>z</ul>";
    let shown = "One\ntwo\na b & c\nx\ny\nz";
    let (image, file) = ("Content-Type: image/png\n\nPNG", "Content-Disposition: attachment\n\nsecret");
    let forwarded = format!("Content-Type: message/rfc822\n\n{ENVELOPE}{}Old", message("earlier", ""));
    for (content, expected) in [
        (html, shown),
        (&multipart("alternative", &["\n \n", html]), shown),
        (&multipart("alternative", &[html, "\nPlain"]), "Plain"),
        (&multipart("mixed", &["\nBefore", image, "\nAfter", file]), "Before\nAfter"),
        (&multipart("mixed", &[&multipart("alternative", &["\n", html]), "\nFooter"]), &format!("{shown}\nFooter")),
        (&multipart("alternative", &[&multipart("mixed", &["\nPlain", image, "\n"]), html]), "Plain"),
        (&multipart("mixed", &["\nSee this", &forwarded, "\nThanks"]), "See this\nThanks"),
        ("Content-Transfer-Encoding: quoted-printable\n\ncaf=E9 cr=\n=E8me", "café crème"),
        ("Content-Transfer-Encoding: quoted-printable\n\ncaf=C3=A9", "café"),
        (&multipart("mixed", &["Content-Transfer-Encoding: base64\n\nY2Fm6Q=="]), "café"),
    ] {
        let mailbox = mbox(&[format!("{}\n{content}\n", message("a", "").trim_end()), message("b", "") + "Last"]);
        for mailbox in [mailbox.replace('\n', "\r\n"), mailbox] {
            assert_eq!(bodies(&mailbox), [expected, "Last"], "{content}");
        }
    }
}

#[test]
fn a_users_own_labels_and_folders_rule_nothing_out() {
    let labels = ["Templates", "Sent,Outbox", "Inbox,Bin", "Archived,Concept", "Bin,Opened", "Archived,Trash"];
    let messages = Vec::from_iter(
        (0..).zip(labels).map(|(to, own)| message(&format!("p{to}"), &format!("X-Gmail-Labels: {own}\n"))),
    );
    assert_eq!(ends(&read_with(mbox(&messages), |_| {}).unwrap()), "ann>p0 ann>p1 ann>p2 ann>p3");

    let kept = "Templates/1.eml Outbox/1.eml bin/account/Inbox Clients/Drafts/1.eml .Clients.Draft/cur/1 \
                Clients.sbd/Trash Clients.mbox/Junk.mbox/mbox";
    let unwanted =
        "Drafts/1.eml bin/account/Drafts .Trash.Old/cur/1 [Gmail].sbd/Bin INBOX.sbd/Drafts [Gmail]/Spam/cur/1";
    let folder = Folder::new();
    for (number, file) in kept.split(' ').chain(unwanted.split(' ')).enumerate() {
        let message = message(&format!("p{number:02}"), "");
        folder.write(&format!("mail/{file}"), if file.contains("/1") { message } else { mbox(&[message]) });
    }
    let dataset = Import::file(folder.path("mail")).read().unwrap();
    assert_eq!(ends(&dataset), Vec::from_iter((0..7).map(|number| format!("ann>p{number:02}"))).join(" "));
}
