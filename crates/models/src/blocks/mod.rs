//! Parts that several models share.

mod ages;
mod distinct;
mod ends;
mod events;
mod identities;
mod memory;
mod scales;
mod sequences;
mod tally;
mod text;
mod transitions;
mod tree;
mod unrolled;

pub use ages::encode_ages;
pub use distinct::Distinct;
pub use ends::{Ends, side_by_side};
pub use events::EventReader;
pub use identities::Identities;
pub use memory::{Cells, Memory};
pub use scales::{amount, share};
pub use sequences::{CountEncoder, Sequences, end_to_end};
pub use tally::{Adder, Tally};
pub use text::{Described, TextMap, described, distinct_described, text_rows};
pub use transitions::{CONTEXTS, Transitions, Visits};
pub use tree::{EMBEDDING, LOWER_STATES, Seen, Tree};
pub use unrolled::{Hop, pass_messages};
