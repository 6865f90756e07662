//! Drives the crate through its public calls, on files in a temporary folder.

mod append;
mod arrow;
mod cells;
mod changes;
mod display_names;
mod dtgb;
mod export;
mod exports;
mod features;
mod formats;
mod generated;
mod headers;
mod import;
mod layouts;
mod library;
mod mailboxes;
mod nodes;
mod pairs;
mod static_layouts;
mod store;
mod texts;
mod times;

use std::{fs, path::PathBuf};

use cross_data::{Dataset, Import, Library, format_time};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::create_dir(folder.path("datasets")).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// With the workspace `home` and the data folder `datasets`.
    fn library(&self) -> Library {
        Library::new(&self.path("home"), Some(&self.path("datasets")))
    }

    fn open(&self, name: &str) -> anyhow::Result<Dataset> {
        self.library().open(self.path(name).to_str().unwrap())
    }
}

/// Reads a file of these bytes, after `options` has changed the import.
fn read_with(bytes: impl AsRef<[u8]>, options: impl FnOnce(&mut Import)) -> anyhow::Result<Dataset> {
    let folder = Folder::new();
    let mut import = Import::file(folder.write("in.csv", bytes));
    options(&mut import);
    import.read()
}

/// The events of a file that is read unaided, with midnight left out of their times.
fn read_events(bytes: impl AsRef<[u8]>) -> anyhow::Result<Vec<String>> {
    read_with(bytes, |_| {}).map(|dataset| brief(&dataset))
}

fn brief(dataset: &Dataset) -> Vec<String> {
    events(dataset).iter().map(|event| event.replace("T00:00:00Z", "").trim_end_matches(':').to_owned()).collect()
}

/// Chooses columns by position, as `source destination [time]`.
fn by_position(import: &mut Import, positions: &str) {
    let mut columns = positions.split(' ').map(String::from);
    import.mapping.source = columns.next();
    import.mapping.destination.extend(columns.next());
    import.mapping.time.extend(columns);
    import.mapping.timeless = import.mapping.time.is_empty();
}

/// Asserts that the reader asks a question whose message has these parts.
#[track_caller]
fn assert_asks<T>(result: anyhow::Result<T>, parts: &[&str]) {
    assert!(result.as_ref().is_err_and(cross_common::Error::is_invalid_argument), "{:?}", result.err());
    assert_fails(result, parts);
}

/// Each event as `source>destination@time:text`.
fn events(dataset: &Dataset) -> Vec<String> {
    let graph = &dataset.graph;
    let show = |event: &cross_graph::Event| {
        let [source, destination] = [event.source, event.destination].map(|node| graph.nodes().name(node));
        format!("{source}>{destination}@{}:{}", format_time(event.time, graph.clock()), graph.texts().get(event.text))
    };
    graph.events().iter().map(show).collect()
}

fn node_text<'a>(dataset: &'a Dataset, name: &str) -> &'a str {
    let nodes = dataset.graph.nodes();
    dataset.graph.texts().get(nodes.text(nodes.find(name).unwrap()))
}

#[track_caller]
fn assert_fails<T>(result: anyhow::Result<T>, parts: &[&str]) {
    let message = format!("{:#}", result.err().expect("this should fail"));
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}

fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
