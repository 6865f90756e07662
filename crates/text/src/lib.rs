//! Summaries by language models, text vectors and their cache.
