//! The layout of the Dynamic Text-attributed Graph Benchmark: three CSV files, in a folder or a zip.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::BufReader,
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use cross_graph::{Event, GraphBuilder, MAX_EVENTS, NO_LABEL, NO_TEXT, TextId, TextInterner};
use zip::ZipArchive;

use crate::{
    Dataset, LabelOf,
    dataset::LabelNumbers,
    error::quote,
    ids::{self, without_zero_decimal},
    table::Table,
};

pub(crate) const EDGES: &str = "edge_list.csv";
pub(crate) const NODE_TEXTS: &str = "entity_text.csv";
pub(crate) const EVENT_TEXTS: &str = "relation_text.csv";

/// The three files' places, by the order above.
pub(crate) enum Layout {
    Folder(PathBuf, [Option<PathBuf>; 3]),
    Zip(PathBuf, [Option<usize>; 3]),
}

const FILES: [&str; 3] = [EDGES, NODE_TEXTS, EVENT_TEXTS];

impl Layout {
    /// `None` if the path is not in this layout. An `edge_list.csv` with texts beside it stands for its folder.
    pub fn find(path: &Path) -> Result<Option<Layout>> {
        let is_named = |path: &Path, name| path.file_name().is_some_and(|file| file.eq_ignore_ascii_case(name));
        if path.is_dir() {
            let entries = fs::read_dir(path).with_context(|| format!("cannot read {}", path.display()))?;
            let entries: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
            let files = FILES.map(|name| entries.iter().find(|entry| is_named(entry, name)).cloned());
            return Ok(files[0].is_some().then(|| Layout::Folder(path.to_owned(), files)));
        }
        if is_named(path, EDGES) && FILES[1..].iter().any(|name| path.with_file_name(name).is_file()) {
            return Layout::find(&std::path::absolute(path)?.with_file_name(""));
        }
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip")) {
            return Ok(None);
        }
        let archive = open_zip(path)?;
        let names: Vec<PathBuf> =
            archive.file_names().map(|name| name.unwrap_or_default().replace('\\', "/").into()).collect();
        let members = |name| {
            let names = &names;
            (0..names.len()).filter(move |&at| is_named(&names[at], name) && !names[at].starts_with("__MACOSX"))
        };
        ensure!(
            members(EDGES).count() <= 1,
            "{} holds several datasets: unpack it and name one folder",
            path.display()
        );
        let files = FILES.map(|name| members(name).next());
        Ok(files[0].is_some().then(|| Layout::Zip(path.to_owned(), files)))
    }

    /// The folder or the zip.
    pub fn path(&self) -> &Path {
        let (Layout::Folder(path, _) | Layout::Zip(path, _)) = self;
        path
    }

    /// The files on disk whose bytes decide the graph.
    pub fn files(&self) -> Vec<PathBuf> {
        match self {
            Layout::Folder(_, files) => files.iter().flatten().cloned().collect(),
            Layout::Zip(path, _) => vec![path.clone()],
        }
    }

    /// `None` if that file is absent.
    fn with_table<T>(&self, name: &str, read: impl FnOnce(Table) -> Result<T>) -> Result<Option<T>> {
        let at = FILES.iter().position(|file| *file == name).context("not a file of this layout")?;
        match self {
            Layout::Folder(_, files) => files[at].as_ref().map(|file| read(Table::open(file, None)?)).transpose(),
            Layout::Zip(path, members) => {
                let Some(member) = members[at] else { return Ok(None) };
                let (mut archive, name) = (open_zip(path)?, format!("{name} in {}", path.display()));
                let bytes = archive.by_index(member).with_context(|| format!("cannot read {name}"))?;
                read(Table::from_text(&name, bytes)?).map(Some)
            }
        }
    }

    pub fn read(&self) -> Result<Dataset> {
        let (mut builder, mut labels) = (GraphBuilder::default(), LabelNumbers::default());
        let (mut nodes, mut texts) = (ById::default(), ById::default());
        // Id 0 is padding, and becomes a node only if an event uses it.
        let mut text_of_zero = NO_TEXT;
        let has_node_texts = self.with_table(NODE_TEXTS, |table| {
            read_texts(table, &mut builder.texts, |id, text| {
                if id == "0" {
                    text_of_zero = text;
                    return true;
                }
                let node = builder.nodes.intern(id);
                builder.nodes.set_text(node, text);
                nodes.insert(id, node)
            })
        })?;
        let described = builder.nodes.len();
        let has_event_texts = self.with_table(EVENT_TEXTS, |table| {
            read_texts(table, &mut builder.texts, |id, text| texts.insert(id, text))
        })?;
        self.with_table(EDGES, |table| {
            let (source, destination, time) = (table.column("u")?, table.column("i")?, table.column("ts")?);
            let (text, label) = (has_event_texts.map(|()| table.column("r")).transpose()?, table.column("label").ok());
            table.for_each(|row| {
                ensure!(builder.events.len() < MAX_EVENTS, "there are more than the limit of {MAX_EVENTS} events");
                let mut node = |id: &str| match nodes.get(id) {
                    Some(node) => anyhow::Ok(node),
                    None => {
                        let node = builder.nodes.intern(&ids::clean(id)?);
                        nodes.insert(id, node);
                        Ok(node)
                    }
                };
                let (source, destination) = (node(row.get(source))?, node(row.get(destination))?);
                let text = match text.map(|column| without_zero_decimal(row.get(column))).map(|id| (id, texts.get(id)))
                {
                    Some((_, Some(text))) => text,
                    None | Some(("0", None)) => NO_TEXT,
                    Some((id, None)) => bail!("r is {}, but {EVENT_TEXTS} has no text with that id", quote(id)),
                };
                let label = label.map_or(NO_LABEL, |column| labels.number(row.get(column)));
                builder.events.push(Event { time: row.get(time).parse()?, source, destination, text, label });
                Ok(())
            })
        })?;
        ensure!(!builder.events.is_empty(), "{} has no events", self.path().display());
        let zero = builder.nodes.find("0").inspect(|&node| builder.nodes.set_text(node, text_of_zero));
        let missing = builder.nodes.len() - described - usize::from(zero.is_some());
        let note =
            has_node_texts.filter(|()| missing > 0).map(|()| format!("{NODE_TEXTS} lacks {missing} of the nodes"));
        let labels = labels.finish(LabelOf::Edge, &mut builder.events);
        Ok(Dataset { labels, notes: note.into_iter().collect(), ..Dataset::new(builder.build()) })
    }
}

fn open_zip(path: &Path) -> Result<ZipArchive<BufReader<File>>> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    ZipArchive::new(BufReader::new(file))
        .with_context(|| format!("{} is not a complete zip; copy it again", path.display()))
}

/// `keep` takes each id with its text, and says whether the id is new.
fn read_texts(table: Table, texts: &mut TextInterner, mut keep: impl FnMut(&str, TextId) -> bool) -> Result<()> {
    let (id, text) = (table.column("i")?, table.column("text")?);
    table.for_each(|row| {
        let id = ids::clean(row.get(id))?;
        ensure!(keep(&id, texts.intern(row.get(text))), "the id {} already has a text; remove one", quote(&id));
        Ok(())
    })
}

/// Our numbers for the file's ids. Those usually ascend from 1 in step with ours, and then no table is needed. Otherwise
/// an array finds them with one cache miss, where a hash table takes three.
#[derive(Default)]
struct ById {
    /// The numbers of the ids from 1.
    in_step: Range<u32>,
    dense: Vec<Option<u32>>,
    other: HashMap<String, u32>,
}

impl ById {
    /// Only a number in its shortest form, so that `07` and `7` stay two ids.
    fn place(id: &str) -> Option<usize> {
        id.parse::<usize>()
            .ok()
            .filter(|&id_number| id_number < 1 << 25 && !id.starts_with(['0', '+']))
            .map(|id| id - 1)
    }

    fn get(&self, id: &str) -> Option<u32> {
        match ById::place(id) {
            Some(place) => self.in_step.clone().nth(place).or_else(|| *self.dense.get(place)?),
            None => self.other.get(id).copied(),
        }
    }

    /// Whether the id was new.
    fn insert(&mut self, id: &str, number: u32) -> bool {
        let is_new = self.get(id).is_none();
        match ById::place(id) {
            Some(0) if self.in_step.is_empty() => self.in_step = number..number + 1,
            Some(place) if place == self.in_step.len() && number == self.in_step.end => self.in_step.end += 1,
            Some(place) => {
                self.dense.resize(self.dense.len().max(place + 1), None);
                self.dense[place] = Some(number);
            }
            None => drop(self.other.insert(id.to_owned(), number)),
        }
        is_new
    }
}
