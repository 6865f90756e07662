//! Every setting, and the presets and embedded files that it comes from.

mod choice;
mod forecast;
mod resources;
mod settings;
mod training;

pub use choice::{Choice, ModelChoice, Presets, assigned_keys};
pub use forecast::ForecastSettings;
pub use resources::{Resource, ResourceKind, Resources};
pub use settings::{Config, flattened};
pub use training::{Loss, TrainSettings};
