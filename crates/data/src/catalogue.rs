//! The published datasets that are known by name.

use cross_graph::{Clock, Graph};

use crate::layouts::{amazon, tkg};

const DTGB_ADDRESS: &str = "https://drive.google.com/drive/folders/1QFxHIjusLOFma30gF59_hcB19Ix3QZtk";
const DYGLIB_ADDRESS: &str = "https://zenodo.org/records/7213796/files";
const TGB_ADDRESS: &str = "https://object-arbutus.alliancecan.ca/swift/v1/14c95234f6cd4a21a47deafe20cce2a7/tgb";
const TGB_SEQ_ADDRESS: &str = "https://huggingface.co/datasets/TGB-Seq";
const TEG_DB_ADDRESS: &str = "https://huggingface.co/datasets/ZhuofengLi/TEG-Datasets/resolve/main";
const TKG_ADDRESS: &str = "https://raw.githubusercontent.com/nec-research/recurrency_baseline_tkg/master/data";
const AMAZON_ADDRESS: &str = "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Collection {
    Dtgb,
    DyGLib,
    Tgb,
    TgbSeq,
    TegDb,
    Tkg,
    Amazon,
}

pub(crate) struct Published {
    pub collection: Collection,
    pub name: &'static str,
    /// The published numbers of nodes and events, where they are known.
    pub counts: Option<(usize, usize)>,
}

const fn counted(collection: Collection, name: &'static str, nodes: usize, events: usize) -> Published {
    Published { collection, name, counts: Some((nodes, events)) }
}

const fn uncounted(collection: Collection, name: &'static str) -> Published {
    Published { collection, name, counts: None }
}

/// A name that several have means the first.
pub(crate) const PUBLISHED: &[Published] = {
    use Collection::*;
    &[
        counted(Dtgb, "Enron", 42_711, 797_907),
        counted(Dtgb, "GDELT", 6_786, 1_339_245),
        counted(Dtgb, "ICEWS1819", 31_796, 1_100_071),
        counted(Dtgb, "Stack_elec", 397_702, 1_262_225),
        counted(Dtgb, "Stack_ubuntu", 674_248, 1_497_006),
        counted(Dtgb, "Googlemap_CT", 111_168, 1_380_623),
        counted(Dtgb, "Amazon_movies", 293_566, 3_217_324),
        counted(Dtgb, "Yelp", 2_138_242, 6_990_189),
        counted(DyGLib, "wikipedia", 9_227, 157_474),
        counted(DyGLib, "reddit", 10_984, 672_447),
        counted(DyGLib, "mooc", 7_144, 411_749),
        counted(DyGLib, "lastfm", 1_980, 1_293_103),
        counted(DyGLib, "enron", 184, 125_235),
        counted(DyGLib, "SocialEvo", 74, 2_099_519),
        counted(DyGLib, "uci", 1_899, 59_835),
        counted(DyGLib, "Flights", 13_169, 1_927_145),
        counted(DyGLib, "CanParl", 734, 74_478),
        counted(DyGLib, "USLegis", 225, 60_396),
        counted(DyGLib, "UNtrade", 255, 507_497),
        counted(DyGLib, "UNvote", 201, 1_035_742),
        counted(DyGLib, "Contacts", 692, 2_426_279),
        counted(Tgb, "tgbl-wiki", 9_227, 157_474),
        counted(Tgb, "tgbl-review", 352_637, 4_873_540),
        counted(Tgb, "tgbl-coin", 638_486, 22_809_486),
        uncounted(Tgb, "tgbl-comment"),
        uncounted(Tgb, "tgbl-flight"),
        uncounted(Tgb, "tgbl-subreddit"),
        uncounted(Tgb, "tgbl-lastfm"),
        uncounted(Tgb, "tgbl-uci"),
        uncounted(Tgb, "tgbl-enron"),
        counted(TgbSeq, "ML-20M", 110_431, 14_494_325),
        counted(TgbSeq, "Taobao", 1_623_633, 18_853_792),
        counted(TgbSeq, "Yelp", 1_743_769, 19_760_293),
        counted(TgbSeq, "GoogleLocal", 473_580, 1_913_967),
        uncounted(TgbSeq, "Flickr"),
        uncounted(TgbSeq, "YouTube"),
        uncounted(TgbSeq, "Patent"),
        uncounted(TgbSeq, "WikiLink"),
        counted(TegDb, "goodreads_history", 540_796, 2_066_193),
        counted(TegDb, "goodreads_crime", 422_642, 1_849_236),
        counted(TegDb, "goodreads_children", 216_613, 734_640),
        counted(TegDb, "goodreads_comics", 148_658, 542_338),
        counted(TegDb, "amazon_movie", 174_012, 1_697_533),
        counted(TegDb, "amazon_apps", 100_480, 752_937),
        counted(TegDb, "amazon_baby", 186_790, 1_241_083),
        counted(TegDb, "reddit", 512_776, 256_388),
        counted(TegDb, "twitter", 60_785, 74_666),
        counted(TegDb, "arxiv", 169_343, 1_166_243),
        counted(Tkg, "ICEWS14", 7_128, 90_730),
        counted(Tkg, "ICEWS18", 23_033, 468_558),
        counted(Tkg, "YAGO", 10_623, 201_089),
        counted(Amazon, "Beauty", 34_464, 198_502),
        counted(Amazon, "Sports", 53_955, 296_337),
        counted(Amazon, "Toys", 31_336, 167_597),
    ]
};

/// How the names of these datasets, and of other samples from the same sources, start.
const DOMAINS: [(&str, &str); 6] = [
    ("enron", "mail"),
    ("gdelt", "events"),
    ("icews", "events"),
    ("googlemap", "reviews"),
    ("amazon", "reviews"),
    ("yelp", "reviews"),
];

/// By its local name, or as `collection/name`, in any letter case.
pub(crate) fn find(name: &str) -> Option<&'static Published> {
    let spellings = |set: &Published| [set.local_name(), format!("{}/{}", set.collection.name(), set.name)];
    PUBLISHED.iter().find(|set| spellings(set).iter().any(|own| own.eq_ignore_ascii_case(name)))
}

pub(crate) fn domain(name: &str) -> Option<String> {
    let name = name.to_lowercase();
    DOMAINS.iter().find(|(start, _)| name.starts_with(start)).map(|&(_, domain)| domain.to_owned())
}

impl Collection {
    pub fn name(self) -> &'static str {
        ["DTGB", "DyGLib", "TGB", "TGB-Seq", "TEG-DB", "TKG", "Amazon"][self as usize]
    }
}

impl Published {
    /// Its name in a workspace, which starts with its collection if an earlier one has the same.
    pub fn local_name(&self) -> String {
        match PUBLISHED.iter().find(|set| set.name.eq_ignore_ascii_case(self.name)) {
            Some(first) if first.collection != self.collection => {
                format!("{}-{}", self.collection.name().to_lowercase(), self.name)
            }
            _ => self.name.to_owned(),
        }
    }

    /// What its times count, where its files do not say. Only the unit of DTGB's Enron is documented.
    pub fn clock(&self) -> Option<Clock> {
        match (self.collection, self.name) {
            (Collection::Tkg | Collection::Amazon, _) => None,
            (_, "Enron") => Some(Clock::Days),
            _ => Some(Clock::Steps),
        }
    }

    /// The address of its folder, and its files there. `None` if it has no direct link.
    pub fn files(&self) -> Option<(String, Vec<String>)> {
        let name = self.name;
        let version = if ["tgbl-wiki", "tgbl-review", "tgbl-coin", "tgbl-flight"].contains(&name) { "-v2" } else { "" };
        match self.collection {
            Collection::Dtgb => None,
            Collection::TegDb => {
                Some((format!("{TEG_DB_ADDRESS}/{name}/processed"), vec![format!("{}.pkl", name.rsplit('_').next()?)]))
            }
            Collection::Tkg => {
                let files = tkg::PERIODS.into_iter().chain(tkg::NAMES).map(String::from);
                Some((format!("{TKG_ADDRESS}/{name}"), files.collect()))
            }
            Collection::Amazon => {
                let category = match name {
                    "Sports" => "Sports_and_Outdoors",
                    "Toys" => "Toys_and_Games",
                    name => name,
                };
                Some((AMAZON_ADDRESS.to_owned(), amazon::files(category).to_vec()))
            }
            Collection::DyGLib => Some((DYGLIB_ADDRESS.to_owned(), vec![format!("{name}.zip")])),
            Collection::Tgb => Some((TGB_ADDRESS.to_owned(), vec![format!("{name}{version}.zip")])),
            Collection::TgbSeq => Some((
                format!("{TGB_SEQ_ADDRESS}/{name}/resolve/main"),
                vec![format!("{name}.csv"), format!("{name}_test_ns.npy")],
            )),
        }
    }

    pub fn how_to_install(&self) -> String {
        let name = self.local_name();
        match self.files() {
            Some(_) => format!("{name} is not installed. To download it, run\n  cross data fetch {name}"),
            None => format!(
                "{name} is not installed, and DTGB has no direct link to it. Download it from\n  {DTGB_ADDRESS}\n\
                 and then run\n  cross data import {name}.zip --name {name}"
            ),
        }
    }

    /// Says how a copy differs from the published dataset, if it does.
    pub fn difference(&self, graph: &Graph) -> Option<String> {
        let ((nodes, events), (own_nodes, own_events)) = (self.counts?, (graph.nodes().len(), graph.events().len()));
        // Some published node counts include the padding row.
        let same = own_events == events && (own_nodes == nodes || own_nodes + 1 == nodes);
        let so = match self.name == "GDELT" && own_events == 943_956 {
            true => "it is the version from before October 2024",
            false => "its scores do not compare with published ones",
        };
        let (collection, name) = (self.collection.name(), self.name);
        (!same).then(|| {
            format!(
                "this copy differs from {collection}'s {name}: it has {own_nodes} nodes and {own_events} events, \
                 not {nodes} and {events}, so {so}"
            )
        })
    }
}
