//! Tables and terminal-safe text.
