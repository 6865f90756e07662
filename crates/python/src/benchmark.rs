//! A protocol's tables, for a model that is written in Python.

use cross::{data::RecordBatch, train};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3_arrow::PyRecordBatch;

use crate::{
    engine::parse,
    job::{self, Reporter},
    rows::Staged,
};

/// A period is its name in JSON.
#[pyclass(frozen, module = "cross_ttag._native")]
pub struct Benchmark(train::Benchmark);

fn table(reporter: &Reporter, make: impl FnOnce() -> anyhow::Result<RecordBatch> + Send) -> PyResult<PyRecordBatch> {
    job::run(reporter, |_| make()).map(PyRecordBatch::new)
}

#[pymethods]
impl Benchmark {
    #[new]
    fn new(options: &str, dataset: &str, staged: Option<&Staged>, reporter: Reporter) -> PyResult<Benchmark> {
        job::run(&reporter, |progress| {
            let (workspace, config) = crate::call(options, progress.clone())?.config()?;
            let dataset = staged.map_or_else(|| workspace.dataset(Some(dataset)), |staged| Ok(staged.dataset()))?;
            train::Benchmark::new(&workspace, dataset, config, &progress).map(Benchmark)
        })
    }

    fn nodes(&self, reporter: Reporter) -> PyResult<PyRecordBatch> {
        table(&reporter, || Ok(self.0.nodes()))
    }

    fn events(&self, reporter: Reporter) -> PyResult<PyRecordBatch> {
        table(&reporter, || Ok(self.0.events()))
    }

    fn texts(&self, reporter: Reporter) -> PyResult<PyRecordBatch> {
        table(&reporter, || Ok(self.0.texts()))
    }

    fn node_texts(&self, reporter: Reporter) -> PyResult<PyRecordBatch> {
        table(&reporter, || Ok(self.0.node_texts()))
    }

    fn summaries(&self, for_training: bool, reporter: Reporter) -> PyResult<PyRecordBatch> {
        table(&reporter, || Ok(self.0.summaries(for_training)))
    }

    fn queries(&self, period: &str, reporter: Reporter) -> PyResult<PyRecordBatch> {
        table(&reporter, || self.0.queries(parse(period)?))
    }

    fn evaluate(&self, period: &str, scores: PyReadonlyArray1<f64>, reporter: Reporter) -> PyResult<String> {
        let scores = scores.as_array().to_vec();
        job::run(&reporter, |_| Ok(serde_json::to_string(&self.0.evaluate(parse(period)?, &scores)?)?))
    }
}
