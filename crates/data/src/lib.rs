//! Dataset readers, the catalogue and generated graphs.
