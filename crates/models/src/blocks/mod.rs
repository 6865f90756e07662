//! Parts that several models share.

mod ages;
mod distinct;
mod memory;
mod temporal_attention;
mod text;
mod transitions;
mod tree;

pub use ages::encode_ages;
pub use distinct::Distinct;
pub use memory::{Cells, Memory};
pub use temporal_attention::AttentionStack;
pub use text::{TextMap, text_rows};
pub use transitions::{CONTEXTS, Transitions};
