//! The published datasets that are known by name.

use cross_graph::{Clock, Graph};

const DTGB_ADDRESS: &str = "https://drive.google.com/drive/folders/1QFxHIjusLOFma30gF59_hcB19Ix3QZtk";

/// One of the eight datasets of DTGB (Zhang et al., 2024), with its published counts.
pub(crate) struct Published {
    pub name: &'static str,
    pub nodes: usize,
    pub events: usize,
}

pub(crate) const DTGB: [Published; 8] = [
    Published { name: "Enron", nodes: 42_711, events: 797_907 },
    Published { name: "GDELT", nodes: 6_786, events: 1_339_245 },
    Published { name: "ICEWS1819", nodes: 31_796, events: 1_100_071 },
    Published { name: "Stack_elec", nodes: 397_702, events: 1_262_225 },
    Published { name: "Stack_ubuntu", nodes: 674_248, events: 1_497_006 },
    Published { name: "Googlemap_CT", nodes: 111_168, events: 1_380_623 },
    Published { name: "Amazon_movies", nodes: 293_566, events: 3_217_324 },
    Published { name: "Yelp", nodes: 2_138_242, events: 6_990_189 },
];

/// How the names of these datasets, and of other samples from the same sources, start.
const DOMAINS: [(&str, &str); 6] = [
    ("enron", "mail"),
    ("gdelt", "events"),
    ("icews", "events"),
    ("googlemap", "reviews"),
    ("amazon", "reviews"),
    ("yelp", "reviews"),
];

pub(crate) fn find(name: &str) -> Option<&'static Published> {
    DTGB.iter().find(|published| published.name.eq_ignore_ascii_case(name))
}

pub(crate) fn domain(name: &str) -> Option<String> {
    let name = name.to_lowercase();
    DOMAINS.iter().find(|(start, _)| name.starts_with(start)).map(|&(_, domain)| domain.to_owned())
}

impl Published {
    /// Only Enron's unit is documented.
    pub fn clock(&self) -> Clock {
        if self.name == "Enron" { Clock::Days } else { Clock::Steps }
    }

    pub fn how_to_install(&self) -> String {
        let name = self.name;
        format!(
            "{name} is not installed, and DTGB has no direct link to it. Download it from\n  {DTGB_ADDRESS}\n\
             and then run\n  cross data import {name}.zip --name {name}"
        )
    }

    /// Says how a copy differs from the published dataset, if it does.
    pub fn difference(&self, graph: &Graph) -> Option<String> {
        let (nodes, events) = (graph.nodes().len(), graph.events().len());
        // Some published node counts include the padding row.
        let same = events == self.events && (nodes == self.nodes || nodes + 1 == self.nodes);
        let older = self.name == "GDELT" && events == 943_956;
        (!same).then(|| {
            format!(
                "this copy differs from DTGB's {}: it has {nodes} nodes and {events} events, not {} and {}, so {}",
                self.name,
                self.nodes,
                self.events,
                if older {
                    "it is the version from before October 2024"
                } else {
                    "its scores do not compare with published ones"
                }
            )
        })
    }
}
