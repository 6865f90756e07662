//! Counts and durations of requests, in Prometheus's text format. They hold no id and no text.

use std::{
    collections::BTreeMap,
    fmt::Write,
    sync::{Mutex, PoisonError},
    time::Duration,
};

/// The upper bounds of the histogram's buckets, in seconds.
const BUCKETS: [f64; 11] = [0.001, 0.002, 0.005, 0.01, 0.02, 0.04, 0.1, 0.25, 1.0, 10.0, f64::INFINITY];

/// What each route has done.
#[derive(Default)]
pub(crate) struct Metrics(Mutex<BTreeMap<String, Route>>);

#[derive(Default)]
struct Route {
    by_status: BTreeMap<u16, u64>,
    /// For each bucket, the requests that took no longer than its bound.
    within: [u64; BUCKETS.len()],
    seconds: f64,
}

impl Metrics {
    /// `route` is one of a fixed few, and never a path that a client chose.
    pub fn record(&self, route: String, status: u16, duration: Duration) {
        let mut routes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let route = routes.entry(route).or_default();
        let seconds = duration.as_secs_f64();
        *route.by_status.entry(status).or_default() += 1;
        route.seconds += seconds;
        for (count, bound) in route.within.iter_mut().zip(BUCKETS) {
            *count += u64::from(seconds <= bound);
        }
    }

    pub fn write(&self, out: &mut String) -> std::fmt::Result {
        let routes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        describe(out, "cross_requests_total", "counter", "Requests that were answered.")?;
        for (name, route) in routes.iter() {
            for (status, count) in &route.by_status {
                writeln!(out, r#"cross_requests_total{{route="{name}",status="{status}"}} {count}"#)?;
            }
        }
        let metric = "cross_request_duration_seconds";
        describe(out, metric, "histogram", "The time from a request to its response.")?;
        for (name, route) in routes.iter() {
            for (count, bound) in route.within.iter().zip(BUCKETS) {
                let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".into() };
                writeln!(out, r#"{metric}_bucket{{route="{name}",le="{bound}"}} {count}"#)?;
            }
            writeln!(out, r#"{metric}_sum{{route="{name}"}} {}"#, route.seconds)?;
            writeln!(out, r#"{metric}_count{{route="{name}"}} {}"#, route.within[BUCKETS.len() - 1])?;
        }
        Ok(())
    }
}

/// Writes the lines that come before a metric's values.
pub(crate) fn describe(out: &mut String, metric: &str, kind: &str, help: &str) -> std::fmt::Result {
    writeln!(out, "# HELP {metric} {help}\n# TYPE {metric} {kind}")
}
