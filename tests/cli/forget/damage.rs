//! Damage to a run, to the cache or to the record of erasures is an error, and never another answer.

use std::fs;

use cross::{
    engine::files::{read_tensors, write_tensors},
    graph::Random,
    nn::{Device, Tensor},
};

use super::{QUICK, ZED, files, imported, paid, parrot};
use crate::{
    sandbox::{Sandbox, assert_says},
    server::{Server, completion},
};

const PREDICT: &str = "predict run --source p1@example.org";

#[test]
fn a_flipped_bit_in_any_file_of_a_run_is_an_error() {
    let (sandbox, server, mut random) = (imported(), parrot(), Random::new(3));
    sandbox.ok(&format!("train --out run {QUICK} {}", paid(&server)));
    let (workspace, folder) = (cross::workspace(sandbox.path(".cross")), sandbox.path("run"));
    let open = || cross::Engine::open(&workspace, &folder, None, &cross::text::Silent).map(drop);
    for (path, whole) in files(&folder).into_iter().filter(|file| !file.1.is_empty()) {
        for _ in 0..8 {
            let (mut damaged, place) = (whole.clone(), random.below(whole.len()));
            damaged[place] ^= 1 << random.below(8);
            fs::write(&path, &damaged).unwrap();
            // The list of checksums may have one kind of white space for another.
            let is_same = damaged[place].is_ascii_whitespace() && path.ends_with("checksums.json");
            assert!(open().is_err() || is_same, "{} at {place}", path.display());
        }
        fs::write(&path, whole).unwrap();
    }
    open().unwrap();
    let config = fs::read_to_string(folder.join("config.toml")).unwrap();
    sandbox.write("run/config.toml", config.replacen("seed = 0", "seed = 1", 1));
    assert_says(&sandbox.fails(1, PREDICT), "config.toml is not as it was written");
}

#[test]
fn a_checkpoint_checks_its_own_tensors() {
    let (sandbox, mut random) = (Sandbox::new(), Random::new(5));
    let path = sandbox.path("checkpoint.safetensors");
    let tensors = [("weight".to_owned(), Tensor::new(&[1.0f32; 64], &Device::Cpu).unwrap())].into();
    write_tensors(&path, &tensors).unwrap();
    assert_eq!(read_tensors(&path).unwrap()["weight"].to_vec1::<f32>().unwrap(), [1.0; 64]);
    let mut bytes = fs::read(&path).unwrap();
    *bytes.iter_mut().nth_back(random.below(256)).unwrap() ^= 1;
    fs::write(&path, bytes).unwrap();
    assert_says(&format!("{:#}", read_tensors(&path).unwrap_err()), "not as it was written");
}

#[test]
fn a_changed_letter_in_a_cached_summary_is_an_error_and_the_run_then_mends_it() {
    let (sandbox, server) = (imported(), Server::new(|number, _| completion(&format!("They wrote letter {number}."))));
    sandbox.ok(&format!("train --out run {QUICK} {}", paid(&server)));
    let expected = sandbox.ok(PREDICT).stdout;
    let mut cache = fs::read(sandbox.path(".cross/cache.sqlite")).unwrap();
    let wanted = b"wrote letter 3.";
    let places = Vec::from_iter((0..cache.len()).filter(|&place| cache[place..].starts_with(wanted)));
    places.into_iter().for_each(|place| cache[place + 6] = b'b');
    sandbox.write(".cross/cache.sqlite", cache);
    assert_says(&sandbox.fails(1, PREDICT), "a summary in the cache is damaged");
    assert_eq!(sandbox.ok(PREDICT).stdout, expected);
}

#[test]
fn a_damaged_list_of_forgotten_ids_or_record_of_a_run_is_an_error() {
    let sandbox = imported();
    sandbox.ok("train --dataset mail --model counts --out run");
    sandbox.ok(&format!("data forget mail {ZED}"));
    let whole = fs::read_to_string(sandbox.path(".cross/forgotten.json")).unwrap();
    for damaged in [&whole[..whole.len() / 2], "", "{}", &whole.replace("mail", "maim")] {
        sandbox.write(".cross/forgotten.json", damaged);
        for command in [PREDICT, "data append mail mail.csv", "data import mail.csv --name mail --replace"] {
            assert_says(&sandbox.fails(1, command), "forgotten.json is damaged");
        }
    }
    sandbox.write(".cross/forgotten.json", r#"{"nodes": [], "replies": []}"#);
    sandbox.ok(PREDICT);

    let (path, record) = files(&sandbox.path(".cross/run-records")).remove(0);
    fs::write(path, String::from_utf8(record).unwrap().replace("/run", "/rum")).unwrap();
    assert_says(&sandbox.fails(1, "data forget mail p1@example.org --runs"), "the record of a run, is damaged");
}
