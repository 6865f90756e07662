//! A category of Amazon's reviews of 2014 (McAuley et al., 2015), as sequential recommenders use it: who reviewed what
//! on which day, and the products' titles.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read},
};

use anyhow::{Result, ensure};
use cross_common::invalid_data;
use cross_graph::{Clock, GraphBuilder, MAX_EVENTS};
use flate2::read::MultiGzDecoder;
use serde::Deserialize;

use super::Bundle;
use crate::{Dataset, End};

#[derive(Deserialize)]
struct Review {
    #[serde(rename = "reviewerID")]
    user: String,
    asin: String,
    #[serde(rename = "unixReviewTime")]
    day: u32,
}

/// The files of a category: its 5-core reviews, and its products.
pub(crate) fn files(category: &str) -> [String; 2] {
    [format!("reviews_{category}_5.json.gz"), format!("meta_{category}.json.gz")]
}

fn lines(file: &mut dyn Read) -> impl Iterator<Item = (usize, std::io::Result<String>)> {
    (1..).zip(BufReader::new(MultiGzDecoder::new(file)).lines())
}

/// The string under a key, in a line that Python has printed a dictionary on.
fn field(line: &str, key: &str) -> Option<String> {
    let mut letters = line.split_once(&format!("'{key}': "))?.1.chars();
    let (quote, mut text) = (letters.next().filter(|own| matches!(own, '\'' | '"'))?, String::new());
    loop {
        match letters.next()? {
            '\\' => text.push(letters.next().map(|own| if matches!(own, 'n' | 't' | 'r') { ' ' } else { own })?),
            letter if letter == quote => return Some(text),
            letter => text.push(letter),
        }
    }
}

/// A user's reviews of one day keep the file's order, which every published table uses, by being a second apart.
pub(super) fn read(bundle: &Bundle, category: &str) -> Result<Dataset> {
    let ([reviews, products], mut builder) = (files(category), GraphBuilder::default());
    let (mut earlier, name) = (HashMap::<(String, u32), i64>::new(), |end: End, id: &str| [end.prefix(), id].concat());
    bundle.bytes(&reviews, |file| {
        for (number, line) in lines(file) {
            let review = serde_json::from_str(&line?).map_err(|error| invalid_data!("line {number}: {error}"));
            let Review { user, asin, day } = review?;
            ensure!(builder.events.len() < MAX_EVENTS, "there are more than the limit of {MAX_EVENTS} events");
            let [source, destination] = [name(End::Source, &user), name(End::Destination, &asin)];
            let seconds = earlier.entry((user, day)).and_modify(|count| *count += 1).or_default();
            builder.event(&source, &destination, (i64::from(day) + *seconds).into(), "");
        }
        Ok(())
    })?;
    bundle.bytes(&products, |file| {
        for (_, line) in lines(file) {
            let line = line?;
            let item = field(&line, "asin").map(|asin| name(End::Destination, &asin));
            if let Some((item, title)) =
                item.filter(|item| builder.nodes.find(item).is_some()).zip(field(&line, "title"))
            {
                builder.node(&item, &title);
            }
        }
        Ok(())
    })?;
    let graph = builder.build().with_clock(Clock::Unix);
    Ok(Dataset { two_kinds: true, domain: Some("reviews".to_owned()), ..Dataset::new(graph) })
}
