//! Layers, fused kernels and optimisers on candle.
