//! Text vectors, on the tiny generated encoders of `fixtures/encoders`.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use candle_core::Device;
use cross_common::{Error, Progress, Silent};
use cross_graph::{Random, Texts};
use cross_text::{
    Cache, Encoder, EncoderSettings, Hub, LazyEncoder, LoadedModel, Precision, Summarizer, VectorStore, Vectors,
};
use serde_json::{Value, json};
use tempfile::TempDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/encoders");

/// A workspace with a copy of one encoder, which is also the cached hub repository `acme/tiny`.
struct Bench {
    cache: Cache,
    model: PathBuf,
    home: TempDir,
}

#[derive(Default)]
struct Embedded(AtomicU64);

impl Progress for Embedded {
    fn start(&self, _: &str, _: u64) {}
    fn note(&self, _: &str) {}
    fn advance(&self, steps: u64) {
        self.0.fetch_add(steps, Ordering::Relaxed);
    }
}

impl Bench {
    fn new(family: &str) -> Bench {
        let home = TempDir::new().unwrap();
        let repository = home.path().join("hub/models--acme--tiny");
        let model = repository.join("snapshots/abc");
        copy_folder(&Path::new(FIXTURES).join(family), &model);
        fs::write(model.join("config_sentence_transformers.json"), "{}").unwrap();
        fs::create_dir(repository.join("refs")).unwrap();
        fs::write(repository.join("refs/main"), "abc").unwrap();
        let cache = Cache::open(
            &home.path().join("cache.sqlite"),
            &include_dir::include_dir!("$CARGO_MANIFEST_DIR/../../migrations"),
        )
        .unwrap();
        Bench { cache, model, home }
    }

    fn hub(&self) -> Hub {
        Hub { cache: self.home.path().join("hub"), ..Hub::new(true) }
    }

    fn settings(&self) -> EncoderSettings {
        EncoderSettings { model: self.model.to_str().unwrap().into(), max_tokens: 24, ..Default::default() }
    }

    fn encoder(&self) -> anyhow::Result<Encoder> {
        Encoder::load(&self.settings(), &self.hub(), &Device::Cpu, &Silent)
    }

    fn edit(&self, file: &str, change: impl FnOnce(&mut Value)) {
        let mut value = serde_json::from_slice(&fs::read(self.model.join(file)).unwrap()).unwrap();
        change(&mut value);
        fs::write(self.model.join(file), value.to_string()).unwrap();
    }

    fn tables(&self) -> PathBuf {
        self.home.path().join("vectors")
    }

    fn store(&self) -> VectorStore<'_> {
        VectorStore { cache: &self.cache, folder: self.tables(), hub: self.hub(), device: Device::Cpu, server: None }
    }

    /// The vectors, and how many texts had to be embedded.
    fn vectors(&self, strings: &[&str], settings: &EncoderSettings) -> anyhow::Result<(Vectors, u64)> {
        let mut texts = Texts::default();
        strings.iter().for_each(|text| _ = texts.push(text));
        let embedded = Embedded::default();
        Ok((self.store().vectors(&texts, settings, &embedded)?, embedded.0.into_inner()))
    }
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name())),
            false => _ = fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
        }
    }
}

fn largest_gap(left: &[f32], right: &[f32]) -> f32 {
    assert_eq!(left.len(), right.len());
    left.iter().zip(right).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

fn repository() -> EncoderSettings {
    EncoderSettings { model: "acme/tiny".into(), max_tokens: 24, ..Default::default() }
}

#[test]
fn stored_vectors_are_those_of_sentence_transformers() {
    let expected: Value = serde_json::from_slice(&fs::read(format!("{FIXTURES}/expected.json")).unwrap()).unwrap();
    let texts: Vec<&str> = expected["texts"].as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect();
    for case in expected["cases"].as_array().unwrap() {
        let bench = Bench::new(case["family"].as_str().unwrap());
        bench.edit("1_Pooling/config.json", |pooling| *pooling = case["pooling"].clone());
        let (vectors, _) = bench.vectors(&texts, &bench.settings()).unwrap();
        let rows = (0..texts.len() as u32).flat_map(|text| vectors.row(text));
        let ours: Vec<f32> = rows.map(|&x| f32::from(x) / Vectors::SCALE).collect();
        let gap = largest_gap(&ours, &serde_json::from_value::<Vec<f32>>(case["vectors"].clone()).unwrap());
        assert!(gap < 3e-5, "{} with {}: {gap}", case["family"], case["pooling"]);
    }
}

#[test]
fn a_vector_does_not_depend_on_its_batch_mates() {
    let encoder = Bench::new("bert").encoder().unwrap();
    let words = ["hi ", "the ", "price ", "of ", "gas ", "meeting ", "? "];
    let mut random = Random::new(7);
    let mut texts = vec!["hi".to_owned(), "power ".repeat(200)];
    for _ in 0..100 {
        texts.push((0..random.below(30)).map(|_| words[random.below(words.len())]).collect());
    }
    let together = encoder.embed(&texts.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
    for (text, vector) in texts.iter().zip(together.chunks(encoder.width())) {
        assert!(largest_gap(vector, &encoder.embed(&[text]).unwrap()) < 1e-5, "{text}");
    }
}

#[test]
fn int8_vectors_are_close_to_the_floats_and_cached_apart_from_them() {
    let bench = Bench::new("bert");
    let store = VectorStore { hub: Hub::new(false), ..bench.store() };
    let mut texts = Texts::default();
    for text in ["Gas prices rose in ERCOT on Friday.", "hi", &"a long meeting ".repeat(30)] {
        texts.push(text);
    }
    let [floats, integers] = [Precision::F32, Precision::Int8].map(|precision| {
        let model = "sentence-transformers/all-MiniLM-L6-v2".into();
        let settings = EncoderSettings { model, max_tokens: 64, precision, ..Default::default() };
        store.vectors(&texts, &settings, &Silent).unwrap()
    });
    for text in 0..3 {
        let products = floats.row(text).iter().zip(integers.row(text)).map(|(&a, &b)| f32::from(a) * f32::from(b));
        let cosine = products.sum::<f32>() / Vectors::SCALE.powi(2);
        assert!(cosine > 0.995 && floats.row(text) != integers.row(text), "{cosine}");
    }
}

#[test]
fn a_huge_text_is_read_only_as_far_as_the_cap_needs() {
    let bench = Bench::new("bert");
    let huge = "東京 gas ".repeat(1 << 20);
    let (vectors, _) = bench.vectors(&[&huge, &"東京 gas ".repeat(10)], &bench.settings()).unwrap();
    assert_eq!(vectors.row(0), vectors.row(1));
    assert_eq!(bench.vectors(&[&(huge + "another ending")], &bench.settings()).unwrap().1, 0);
}

#[test]
fn only_new_texts_are_embedded_and_cached_ones_need_no_model() {
    let bench = Bench::new("bert");
    let (first, embedded) = bench.vectors(&["", "gas", "power"], &repository()).unwrap();
    assert_eq!((first.width(), first.row(0), embedded), (16, &[0; 16][..], 2));
    let (second, embedded) = bench.vectors(&["price", "", "gas"], &repository()).unwrap();
    assert_eq!((second.row(2), embedded), (first.row(1), 1));

    fs::remove_dir_all(bench.hub().cache).unwrap();
    assert_eq!(bench.vectors(&["", "gas", "power"], &repository()).unwrap().0.row(2), first.row(2));
    assert_eq!(bench.vectors(&["power", "price"], &repository()).unwrap().0.row(1), second.row(0));
    let miss = bench.vectors(&["friday"], &repository()).unwrap_err().to_string();
    assert!(miss.contains("config.json of acme/tiny"), "{miss}");
}

#[test]
fn another_cap_or_a_changed_model_gets_vectors_of_its_own() {
    let bench = Bench::new("bert");
    let texts = ["the price of gas", "a meeting"];
    let (mean, _) = bench.vectors(&texts, &repository()).unwrap();
    assert_eq!(bench.vectors(&texts, &bench.settings()).unwrap().1, 0, "the same files under another name");
    assert_ne!(
        bench.vectors(&texts, &EncoderSettings { max_tokens: 4, ..repository() }).unwrap().0.row(0),
        mean.row(0)
    );

    bench.edit("1_Pooling/config.json", |pooling| *pooling = json!({"pooling_mode": "cls"}));
    let (first, embedded) = bench.vectors(&texts, &bench.settings()).unwrap();
    assert!(embedded == 2 && first.row(0) != mean.row(0) && first.encoder() != mean.encoder());
    let (grown, _) = bench.vectors(&[texts[0], "friday"], &repository()).unwrap();
    assert_eq!(grown.row(0), first.row(0), "old and new vectors never share a table");
}

#[test]
fn a_table_without_text_needs_no_model() {
    let settings = EncoderSettings { model: "acme/absent".into(), max_tokens: 24, ..Default::default() };
    let (vectors, _) = Bench::new("bert").vectors(&[""], &settings).unwrap();
    assert_eq!((vectors.width(), vectors.row(0)), (0, &[][..]));
}

#[test]
fn an_interrupted_job_keeps_what_it_had_embedded() {
    struct Interrupt;
    impl Progress for Interrupt {
        fn start(&self, _: &str, _: u64) {}
        fn note(&self, _: &str) {}
        fn advance(&self, _: u64) {
            std::panic::resume_unwind(Box::new(()));
        }
    }
    let bench = Bench::new("bert");
    let mut texts = Texts::default();
    (0..2500).for_each(|number| _ = texts.push(&format!("gas {number}")));
    let store = bench.store();
    let job = std::panic::AssertUnwindSafe(|| store.vectors(&texts, &repository(), &Interrupt));
    assert!(std::panic::catch_unwind(job).is_err());
    assert_eq!(fs::read_dir(bench.tables()).unwrap().count(), 0);

    let (vectors, embedded) = bench.vectors(&texts.iter().collect::<Vec<_>>(), &repository()).unwrap();
    assert!((1..2500).contains(&embedded), "{embedded}");
    assert!((0..2500).all(|text| vectors.row(text) != [0; 16]));
}

#[test]
fn tables_do_not_pile_up_and_a_damaged_one_is_made_again() {
    let bench = Bench::new("bert");
    let (oldest, _) = bench.vectors(&["gas"], &repository()).unwrap();
    fs::write(bench.tables().join(".cross-draft-killed"), "half").unwrap();
    for rows in 2..22 {
        bench.vectors(&vec!["gas"; rows], &repository()).unwrap();
    }
    let tables: Vec<PathBuf> = fs::read_dir(bench.tables()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(tables.len(), 16);

    for table in tables {
        fs::remove_file(&table).unwrap();
        fs::write(table, "cut short").unwrap();
    }
    assert_eq!(bench.vectors(&["gas"; 21], &repository()).unwrap().0.row(20), oldest.row(0));
}

#[test]
fn a_model_that_would_run_wrongly_is_refused() {
    let dense = json!("sentence_transformers.models.Dense");
    for (file, pointer, value, reason) in [
        ("config.json", "/model_type", json!("mpnet"), "mpnet"),
        ("config.json", "/hidden_act", json!("relu"), "GELU"),
        ("config.json", "/num_hidden_layers", json!(3), "layer.2"),
        ("modules.json", "/1/type", dense, "Dense"),
        ("1_Pooling/config.json", "", json!({"pooling_mode_lasttoken": true}), "lasttoken"),
        ("1_Pooling/config.json", "", json!({"pooling_mode": ["mean", "max"]}), "only one of"),
        ("config_sentence_transformers.json", "", json!({"default_prompt_name": "query"}), "prompt"),
        ("config_sentence_transformers.json", "", json!({"truncate_dim": 8}), "truncate_dim"),
    ] {
        let bench = Bench::new("bert");
        bench.edit(file, |json| *json.pointer_mut(pointer).unwrap() = value);
        let error = format!("{:#}", bench.encoder().err().unwrap());
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_cap_that_cannot_apply_is_a_wrong_call() {
    let bench = Bench::new("roberta");
    let with_cap = |max_tokens| bench.vectors(&[&"gas ".repeat(40)], &EncoderSettings { max_tokens, ..repository() });
    assert!(with_cap(30).is_ok());
    assert!(
        Error::is_invalid_argument(&with_cap(31).unwrap_err()) && Error::is_invalid_argument(&with_cap(2).unwrap_err())
    );
}

#[test]
fn a_kept_encoder_gives_the_rows_of_a_table_without_its_files() {
    fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(LazyEncoder, LoadedModel, VectorStore, Summarizer)>();

    let texts = ["power", "", "gas", "power", "friday"];
    let (table, _) = Bench::new("bert").vectors(&texts, &repository()).unwrap();
    let expected: Vec<i16> = (0..5).flat_map(|text| table.row(text)).copied().collect();

    let bench = Bench::new("bert");
    let (first, _) = bench.vectors(&["gas"], &repository()).unwrap();
    let encoder = LazyEncoder::of(&first, &repository());
    let mut rows = bench.store().rows(&texts[..4], &encoder).unwrap();
    bench.edit("1_Pooling/config.json", |pooling| *pooling = json!({"pooling_mode": "cls"}));
    let changed = bench.store().rows(&["price"], &LazyEncoder::of(&first, &repository())).unwrap_err();
    assert!(changed.to_string().contains("has changed"), "{changed}");

    fs::remove_dir_all(bench.hub().cache).unwrap();
    rows.extend(bench.store().rows(&texts[4..], &encoder).unwrap());
    assert_eq!(rows, expected);
    assert_eq!(bench.vectors(&texts, &repository()).unwrap().1, 0);
}
