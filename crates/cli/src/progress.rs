//! Progress on standard error: a bar on a terminal, and a line now and then in a log.

use std::{
    io::{self, IsTerminal, Write},
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use cross_common::Progress;
use cross_report::{count, duration, one_line, printable};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::spelling::as_flags;

const LOG_INTERVAL: Duration = Duration::from_secs(15);
/// The steps after which the time left is worth telling.
const SETTLED: u64 = 100;

pub struct Terminal {
    stage: Mutex<Option<Stage>>,
}

struct Stage {
    /// Hidden when standard error is no terminal; it still counts.
    bar: ProgressBar,
    logged: Instant,
}

/// Prints a line on standard error. Unlike `eprintln!`, it does not panic if nobody reads.
pub fn to_stderr(message: &str) {
    writeln!(io::stderr().lock(), "{}", printable(&as_flags(message))).ok();
}

impl Terminal {
    pub fn new() -> Terminal {
        Terminal { stage: Mutex::new(None) }
    }

    fn stage(&self) -> MutexGuard<'_, Option<Stage>> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Terminal {
    fn start(&self, name: &str, total: u64) {
        let mut stage = self.stage();
        *stage = None;
        let (bar, template) = match total {
            0 => (ProgressBar::no_length(), "{msg} {spinner} {elapsed}"),
            _ => (ProgressBar::new(total), "{msg} [{bar:30}] {human_pos}/{human_len}, {eta} left"),
        };
        let style = ProgressStyle::with_template(template).expect("the templates above are valid");
        let bar = bar.with_style(style.progress_chars("=> ")).with_message(one_line(name, 80));
        if io::stderr().is_terminal() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        *stage = Some(Stage { bar: bar.with_finish(ProgressFinish::AndClear), logged: Instant::now() });
    }

    fn advance(&self, steps: u64) {
        let mut stage = self.stage();
        let Some(Stage { bar, logged }) = stage.as_mut() else { return };
        bar.inc(steps);
        if bar.length().is_some_and(|total| bar.position() >= total) {
            *stage = None;
        } else if bar.is_hidden() && logged.elapsed() >= LOG_INTERVAL {
            *logged = Instant::now();
            to_stderr(&log_line(&bar.message(), bar.position(), bar.length(), bar.elapsed()));
        }
    }

    fn note(&self, message: &str) {
        match self.stage().as_ref() {
            Some(stage) => stage.bar.suspend(|| to_stderr(message)),
            None => to_stderr(message),
        }
    }
}

fn log_line(name: &str, done: u64, total: Option<u64>, elapsed: Duration) -> String {
    let so_far = format!("{name}: {}", count(done as usize));
    let Some(total) = total.filter(|_| done > 0) else { return so_far };
    // The first steps also pay for starting up, which would make the estimate many times too long.
    if done < total.div_ceil(10).min(SETTLED) {
        return format!("{so_far}/{}", count(total as usize));
    }
    let left = elapsed.as_secs_f64() * (total - done) as f64 / done as f64;
    format!("{so_far}/{}, {} left", count(total as usize), duration(left))
}
