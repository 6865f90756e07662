//! The CROSS co-encoder, its backbones and the baselines.
