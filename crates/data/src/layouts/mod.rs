//! The layouts in which benchmarks are published, each in a folder or a zip.

pub(crate) mod amazon;
mod bundle;
mod by_id;
pub(crate) mod dtgb;
mod dyglib;
mod events;
mod jodie;
mod npy;
mod pickle;
mod tail_gnn;
mod teg_db;
mod tgb;
mod tgb_seq;
pub(crate) mod tkg;

use std::path::{self, Path, PathBuf};

use anyhow::{Result, ensure};
use cross_graph::Time;

use self::{
    bundle::Bundle,
    by_id::ById,
    events::{featured, push},
};
use crate::{
    dataset::Dataset,
    mapping::{Kinds, Mapping},
    read::{self, Request},
    table::{Hints, Source, Table},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Dtgb,
    DyGLib,
    Tgb,
    TgbSeq,
    Jodie,
    /// A table of edges and one of nodes, read as an import would.
    Tables,
    TailGnn,
    TegDb,
    Tkg,
    Amazon,
    /// Two compressed tables, of which the columns `type` and `period` are used too.
    Published,
}

pub(crate) struct Layout {
    bundle: Bundle,
    kind: Kind,
    /// The name of the table of events, in lower case and without any `.csv`.
    stem: String,
    /// The folder, the zip, or the table if that was named.
    pub path: PathBuf,
}

const NODES: &str = "nodes.csv";
const PUBLISHED: [&str; 2] = ["events.csv.gz", "nodes.csv.gz"];

impl Kind {
    /// Where a table's name tells its layout.
    fn by_name(stem: &str, bundle: &Bundle) -> Option<Kind> {
        match stem {
            "edge_list" => Some(Kind::Dtgb),
            "edges" if bundle.path.is_dir() && bundle.find(NODES).is_some() => Some(Kind::Tables),
            _ if stem.starts_with("ml_") => Some(Kind::DyGLib),
            _ if stem.starts_with("tgbl-") && stem.contains("_edgelist") => Some(Kind::Tgb),
            _ => bundle.find(&tgb_seq::companions(stem)[0]).map(|_| Kind::TgbSeq),
        }
    }

    /// A user's own table must not pass for a benchmark's, whose reader takes numbers only and no text.
    fn by_header(table: Table) -> Result<Option<Kind>> {
        let only = |needed: &[&str], allowed: &[&str]| {
            let is_allowed =
                |name: &String| needed.iter().chain(allowed).any(|known| name == known) || name.starts_with("ori_");
            let is_numeric = |name: &&str| {
                table.column(name).is_ok_and(|at| table.examples(at).all(|cell| cell.parse::<Time>().is_ok()))
            };
            table.columns.iter().all(is_allowed) && needed.iter().all(is_numeric)
        };
        Ok(if only(&["u", "i", "ts", "idx"], &["", "label"]) {
            Some(Kind::DyGLib)
        } else if only(&["src", "dst", "time", "split"], &["", "neg", "idx", "label"]) {
            Some(Kind::TgbSeq)
        } else {
            table.is_open_ended().then_some(Kind::Jodie)
        })
    }
}

impl Layout {
    /// `None` if the path is in no such layout. A table stands for itself and the files that belong beside it.
    pub fn find(path: &Path) -> Result<Option<Layout>> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if path.is_dir() || name.ends_with(".zip") {
            return Layout::among(
                if path.is_dir() { Bundle::folder(path)? } else { Bundle::zip(path)? },
                name.trim_end_matches(".zip"),
            );
        }
        if name.ends_with(".pkl") && path.is_file() {
            let bundle = Bundle::folder(&path::absolute(path)?.with_file_name(""))?;
            return Ok(Some(Layout { bundle, kind: Kind::TegDb, stem: name, path: path.to_owned() }));
        }
        let Some(stem) = name.strip_suffix(".csv").filter(|_| path.is_file()) else { return Ok(None) };
        let Ok(bundle) = Bundle::folder(&path::absolute(path)?.with_file_name("")) else { return Ok(None) };
        let has_texts = [dtgb::NODE_TEXTS, dtgb::EVENT_TEXTS].iter().any(|name| bundle.find(name).is_some());
        let kind = match Kind::by_name(stem, &bundle) {
            Some(Kind::Dtgb) if has_texts => return Layout::among(bundle, ""),
            Some(kind @ (Kind::Tgb | Kind::TgbSeq)) => Some(kind),
            _ => bundle.table(&name, Kind::by_header).ok().flatten().flatten(),
        };
        Ok(kind.map(|kind| Layout { bundle, kind, stem: stem.to_owned(), path: path.to_owned() }))
    }

    /// Among the tables whose names tell nothing, only the one named like the folder is looked into.
    fn among(bundle: Bundle, own_name: &str) -> Result<Option<Layout>> {
        let kind_of = |(_, name): (usize, String)| {
            if tail_gnn::EDGES.contains(&&*name) && tail_gnn::OTHERS.iter().any(|other| bundle.find(other).is_some()) {
                return Some((Kind::TailGnn, name));
            }
            let has = |names: &[&str]| name == names[0] && names.iter().all(|own| bundle.find(own).is_some());
            let category = name.strip_prefix("reviews_").and_then(|rest| rest.strip_suffix("_5.json.gz"));
            if let Some(category) = category.filter(|own| has(&amazon::files(own).each_ref().map(String::as_str))) {
                return Some((Kind::Amazon, category.to_owned()));
            }
            if has(&tkg::PERIODS) || has(&PUBLISHED) && bundle.path.is_dir() {
                return Some((if has(&PUBLISHED) { Kind::Published } else { Kind::Tkg }, name));
            }
            let stem = name.strip_suffix(".csv")?;
            let by_header = || (stem == own_name).then(|| bundle.table(&name, Kind::by_header).ok()??)?;
            Some((Kind::by_name(stem, &bundle).or_else(by_header)?, stem.to_owned()))
        };
        let mut tables: Vec<_> = bundle.names().filter_map(kind_of).collect();
        tables.sort();
        let Some((kind, stem)) = tables.first().cloned() else {
            // Where PyG and its users keep a dataset's source files.
            let raw = bundle.path.join("raw");
            let inner = if raw.is_dir() { Layout::among(Bundle::folder(&raw)?, own_name)? } else { None };
            return Ok(inner.map(|inner| Layout { path: bundle.path, ..inner }));
        };
        let path = bundle.path.clone();
        ensure!(
            tables.get(1).is_none_or(|other| other.0 != kind),
            "{} holds several datasets: name the table or the folder of one, after unpacking any zip",
            path.display()
        );
        Ok(Some(Layout { bundle, kind, stem, path }))
    }

    /// Whether it was named by its table, which can also be read as any other.
    pub fn is_table(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"))
    }

    pub fn name(&self) -> &'static str {
        ["DTGB", "DyGLib", "TGB", "TGB-Seq", "JODIE", "two-table", "Tail-GNN", "TEG-DB", "TKG", "Amazon", "two-table"]
            [self.kind as usize]
    }

    /// The files on disk whose bytes decide the dataset.
    pub fn files(&self) -> Vec<PathBuf> {
        let companions = match self.kind {
            Kind::Dtgb => [dtgb::NODE_TEXTS, dtgb::EVENT_TEXTS].map(String::from).to_vec(),
            Kind::DyGLib => dyglib::companions(&self.stem).to_vec(),
            Kind::Tgb => tgb::companions(&self.stem).to_vec(),
            Kind::TgbSeq => tgb_seq::companions(&self.stem).to_vec(),
            Kind::Jodie => Vec::new(),
            Kind::Tables => vec![NODES.to_owned()],
            Kind::TailGnn => tail_gnn::OTHERS.into_iter().chain([&*self.stem]).map(String::from).collect(),
            Kind::TegDb => vec![self.stem.clone()],
            Kind::Tkg => tkg::PERIODS.into_iter().chain(tkg::NAMES).map(String::from).collect(),
            Kind::Amazon => amazon::files(&self.stem).to_vec(),
            Kind::Published => PUBLISHED.map(String::from).to_vec(),
        };
        self.bundle.on_disk(&[vec![format!("{}.csv", self.stem)], companions].concat())
    }

    fn parts(&self, name: &str) -> Vec<Source<'static>> {
        self.bundle.on_disk(&[name.to_owned()]).into_iter().map(Source::File).collect()
    }

    fn read_tables(&self, [events, nodes]: [&str; 2], mapping: Mapping) -> Result<Dataset> {
        let (events, nodes) = (vec![self.parts(events)], vec![(self.parts(nodes), None)]);
        read::read(&Request { events, nodes, mapping, ..Request::default() })
    }

    /// A table with both a `type` and a `period` is a knowledge graph's, whose entities are of one kind.
    fn published_mapping(&self) -> Result<Mapping> {
        let columns = Table::open(&self.parts(PUBLISHED[0])[0], &Hints::NONE)?.columns;
        let [event_type, period] = ["type", "period"].map(|name| columns.iter().find(|own| *own == name).cloned());
        let is_of_entities = event_type.is_some() && period.is_some() && columns.iter().any(|own| own == "source");
        Ok(Mapping { event_type, period, kinds: is_of_entities.then_some(Kinds::One), ..Mapping::default() })
    }

    pub fn read(&self) -> Result<Dataset> {
        let dataset = match self.kind {
            Kind::Dtgb => dtgb::read(&self.bundle),
            Kind::DyGLib => dyglib::read(&self.bundle, &self.stem),
            Kind::Tgb => tgb::read(&self.bundle, &self.stem),
            Kind::TgbSeq => tgb_seq::read(&self.bundle, &self.stem),
            Kind::Jodie => jodie::read(&self.bundle, &self.stem).map(jodie::Read::finish),
            Kind::Tables => self.read_tables(["edges.csv", NODES], Mapping::default()),
            Kind::Published => self.read_tables(PUBLISHED, self.published_mapping()?),
            Kind::Tkg => tkg::read(&self.bundle),
            Kind::Amazon => amazon::read(&self.bundle, &self.stem),
            Kind::TailGnn => tail_gnn::read(&self.bundle, &self.stem),
            Kind::TegDb => teg_db::read(&self.bundle, &self.stem),
        }?;
        ensure!(!dataset.graph.events().is_empty(), "{} has no events", self.path.display());
        Ok(dataset)
    }
}
