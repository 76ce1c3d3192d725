//! Typed configuration in layers, and the host's own [`Settings`].

mod layers;
mod settings;

pub use layers::{ConfigError, Layers};
pub use settings::{Settings, duration, optional_duration};
