//! `cross data fetch`, against a server on loopback that can break off.

use std::{
    fs,
    io::{BufRead, BufReader, Cursor, Write},
    net::TcpListener,
    process::Stdio,
    sync::mpsc::{Receiver, channel},
    thread,
    time::Duration,
};

use crate::sandbox::{Sandbox, assert_says};

#[derive(Clone, Copy)]
enum Answer {
    Status(u16),
    Half,
    /// Half, and then nothing while the connection stays open.
    Stall,
    Rest,
}

fn archive() -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("uci/ml_uci.csv", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(b",u,i,ts,label,idx\n0,1,2,0,0,1\n1,3,2,5,0,2\n").unwrap();
    zip.finish().unwrap().into_inner()
}

/// Gives the answers in turn, the last one for ever. Returns the command, and the first byte that each request asks for.
fn serve(file: Vec<u8>, answers: &'static [Answer]) -> (String, Receiver<usize>) {
    let (listener, (sender, starts)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let command = format!("data fetch dyglib/UCI --mirror http://{}/files", listener.local_addr().unwrap());
    thread::spawn(move || {
        let mut stalled = Vec::new();
        for (number, mut stream) in listener.incoming().flatten().enumerate() {
            let lines: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let range =
                lines.iter().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
            let (start, size) =
                (range.filter(|_| lines.contains(&"if-range: \"one\"".to_owned())).unwrap_or(0), file.len());
            let answer = if ["/files/uci.zip", "/files/children.pkl"].iter().any(|path| lines[0].contains(path)) {
                answers[number.min(answers.len() - 1)]
            } else {
                Answer::Status(404)
            };
            let (status, end) = match answer {
                Answer::Status(status) => (status, start),
                Answer::Half | Answer::Stall => (200, size / 2),
                Answer::Rest => (if start > 0 { 206 } else { 200 }, size),
            };
            let head = format!(
                "HTTP/1.1 {status} X\r\netag: \"one\"\r\ncontent-length: {}\r\ncontent-range: bytes {start}-{}/{size}\r\n\r\n",
                size - start,
                size - 1
            );
            sender.send(start).ok();
            stream.write_all(&[head.as_bytes(), &file[start..end]].concat()).ok();
            stalled.extend(matches!(answer, Answer::Stall).then_some(stream));
        }
    });
    (command, starts)
}

fn kept(sandbox: &Sandbox) -> Vec<String> {
    let names = fs::read_dir(sandbox.path(".cross/data"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().display().to_string());
    names.filter(|name| !name.ends_with(".lock")).collect()
}

#[test]
fn a_download_outlasts_a_refusal_and_a_broken_transfer() {
    let (sandbox, (fetch, starts)) =
        (Sandbox::new(), serve(archive(), &[Answer::Status(503), Answer::Half, Answer::Rest]));
    assert_says(&sandbox.fails(1, "data stats uci"), "cross data fetch uci");
    assert_says(&sandbox.fails(2, &format!("{fetch} --offline")), "--offline");
    assert_says(&sandbox.ok(&fetch).stderr, "differs from DyGLib's uci");
    assert_says(&sandbox.ok(&fetch).stderr, "here already");
    assert_eq!(Vec::from_iter(starts.try_iter()), [0, 0, archive().len() / 2]);
    assert_eq!((kept(&sandbox), &sandbox.json("data stats uci")["events"]), (vec!["uci.graph".to_owned()], &2.into()));
}

#[test]
fn a_pickled_graph_ends_as_a_dataset() {
    let pickle = include_bytes!("../../crates/data/tests/data/files/layouts/teg/sets.pkl");
    let (sandbox, (fetch, _)) = (Sandbox::new(), serve(pickle.to_vec(), &[Answer::Half, Answer::Rest]));
    assert_says(&sandbox.ok(&fetch.replace("dyglib/UCI", "goodreads_children")).stderr, "differs from TEG-DB's");
    assert_eq!(sandbox.json("data stats goodreads_children")["events"], 3);
}

#[test]
fn a_killed_download_resumes() {
    let (sandbox, (fetch, starts)) = (Sandbox::new(), serve(archive(), &[Answer::Stall, Answer::Rest]));
    let mut child = sandbox.command(&fetch).stderr(Stdio::null()).spawn().unwrap();
    let half = archive().len() / 2;
    while !fs::read(sandbox.path(".cross/data/.download-uci/uci.zip.part")).is_ok_and(|part| part.len() == half) {
        assert!(child.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    sandbox.fails(1, "data stats uci");
    sandbox.ok(&fetch);
    assert_eq!(Vec::from_iter(starts.try_iter()), [0, half]);
}

#[test]
fn a_failure_keeps_what_arrived_and_says_how_to_do_it_by_hand() {
    let mut damaged = archive();
    damaged[50] ^= 1;
    let cases: [(_, &'static [Answer], _, _); 3] = [
        (archive(), &[Answer::Half, Answer::Status(503)], "503", Some("uci.zip.part")),
        (archive(), &[Answer::Status(404)], "404", None),
        (damaged, &[Answer::Rest], "ml_uci.csv", Some("uci.zip")),
    ];
    for (file, answers, cause, left) in cases {
        let sandbox = Sandbox::new();
        let (fetch, starts) = serve(file, answers);
        let error = sandbox.fails(1, &fetch);
        for part in [cause, "/files/uci.zip", "cross data import uci.zip --name uci"] {
            assert_says(&error, part);
        }
        assert!(starts.try_iter().count() <= 5);
        match left {
            Some(name) => assert!(sandbox.path(".cross/data/.download-uci").join(name).exists()),
            None => assert!(kept(&sandbox).is_empty()),
        }
        assert_says(&sandbox.fails(1, "data stats uci"), "cross data fetch uci");
    }
}

#[test]
fn an_unreadable_download_is_not_repeated_until_the_mirror_changes() {
    let sandbox = Sandbox::new();
    let (fetch, starts) = serve(b"<html>Please log in</html>".to_vec(), &[Answer::Rest]);
    for _ in 0..2 {
        assert_says(&sandbox.fails(1, &fetch), "is kept in");
    }
    assert_eq!(starts.try_iter().count(), 1);
    sandbox.ok(&serve(archive(), &[Answer::Rest]).0);
    assert_eq!(kept(&sandbox), ["uci.graph"]);
}

#[test]
fn a_name_that_two_collections_have_means_dtgbs() {
    let sandbox = Sandbox::new();
    assert_says(&sandbox.fails(1, "data fetch enron"), "drive.google.com");
    assert_says(&sandbox.fails(1, "data stats dyglib/enron"), "cross data fetch dyglib-enron");
}
