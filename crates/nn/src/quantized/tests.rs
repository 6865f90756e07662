use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};

use super::activations::Block;
use super::*;

/// Seeded values in [-1, 1).
fn noise(seed: u64, count: usize) -> Vec<f32> {
    let mut state = seed;
    let mut next = move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    };
    (0..count).map(|_| next()).collect()
}

fn weights(seed: u64, outputs: usize, inputs: usize, format: GgmlDType) -> QTensor {
    // Magnitudes vary along a row, so that a scale read from the wrong group shows.
    let sizes = noise(seed + 1, outputs * inputs / 16);
    let values = noise(seed, outputs * inputs).iter().enumerate().map(|(i, value)| value * sizes[i / 16]).collect();
    QTensor::quantize(&Tensor::from_vec(values, (outputs, inputs), &Device::Cpu).unwrap(), format).unwrap()
}

fn rounded(values: &[f32], width: usize) -> Activations {
    let mut rounded = Activations::default();
    for (block, values) in rounded.reshape(values.len() / width, width).iter_mut().zip(values.as_chunks().0) {
        *block = Block::new(values);
    }
    rounded
}

fn floats(activations: &Activations) -> Vec<f32> {
    let expand = |block: &Block| bytemuck::cast::<_, [i8; BLOCK]>(block.quants).map(|q| f32::from(q) * block.scale);
    activations.blocks.iter().flat_map(expand).collect()
}

fn product(inputs: &Activations, weights: &QTensor) -> Tensor {
    let inputs = Tensor::from_vec(floats(inputs), (inputs.rows, inputs.width), &Device::Cpu).unwrap();
    inputs.matmul(&weights.dequantize(&Device::Cpu).unwrap().t().unwrap()).unwrap()
}

fn flat(tensor: Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

/// `tolerance` is a share of the largest expected magnitude.
#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    let allowed = tolerance * expected.iter().fold(0f32, |largest, value| largest.max(value.abs()));
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= allowed, "at {index}: {found} is not {expected}");
    }
}

/// The result that all kernels give, bit for bit.
#[track_caller]
fn on_every_kernel(work: impl Fn(Kernel) -> Vec<f32>) -> Vec<f32> {
    let mut kernels = Kernel::available();
    let portable = work(kernels.pop().unwrap());
    for kernel in kernels {
        assert!(work(kernel) == portable, "{} differs from the portable kernel", kernel.name());
    }
    portable
}

#[test]
fn every_format_multiplies_as_its_dequantized_weights_do() {
    use GgmlDType::*;
    for format in [Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q2K, Q3K, Q4K, Q5K, Q6K, F16, F32] {
        let (outputs, width) = (37, 512);
        let weights = weights(1, outputs, width, format);
        let tolerance = if matches!(format, F16 | F32) { 1e-2 } else { 1e-5 };
        let inputs = rounded(&noise(3, 11 * width), width);
        let found = on_every_kernel(|kernel| {
            let (matrix, mut out) = (QMatrix::new(kernel, &weights).unwrap(), Vec::new());
            QMatrix::multiply(&[&matrix], &inputs, &mut out);
            out.chunks(matrix.stride()).flat_map(|row| &row[..outputs]).copied().collect()
        });
        assert_close(&found, &flat(product(&inputs, &weights)), tolerance);

        let (matrix, mut rows) = (QMatrix::new(Kernel::fastest(), &weights).unwrap(), vec![0.0; outputs * width]);
        rows.chunks_mut(width).enumerate().for_each(|(index, row)| matrix.row(index, row));
        assert_close(&rows, &flat(weights.dequantize(&Device::Cpu).unwrap()), tolerance);
    }
}

#[test]
fn the_largest_quants_do_not_saturate() {
    let ones = Tensor::ones((32, 32), candle_core::DType::F32, &Device::Cpu).unwrap();
    let weights = QTensor::quantize(&ones, GgmlDType::Q8_0).unwrap();
    let found = on_every_kernel(|kernel| {
        let mut out = vec![1.0; 32];
        QMatrix::new(kernel, &weights).unwrap().add_product(&rounded(&[-1.0; 32], 32), &mut out);
        out
    });
    assert_close(&found, &[-31.0; 32], 1e-3);
}

#[test]
fn norm_and_swiglu_match_candle() {
    let (rows, gains) = (noise(1, 7 * 64), noise(2, 64));
    let (gate, up) = (weights(3, 96, 64, GgmlDType::Q8_0), weights(5, 96, 64, GgmlDType::Q4_0));
    let mut inputs = Activations::default();
    inputs.set_normalized(Kernel::fastest(), &rows, &gains, 0.1);
    let tensor = Tensor::from_slice(&rows, (7, 64), &Device::Cpu).unwrap();
    let expected = candle_nn::ops::rms_norm(&tensor, &Tensor::new(&gains[..], &Device::Cpu).unwrap(), 0.1).unwrap();
    assert_close(&floats(&inputs), &flat(expected), 0.004);

    let found = on_every_kernel(|kernel| {
        let (mut inputs, mut out) = Default::default();
        Activations::set_normalized(&mut inputs, kernel, &rows, &gains, 0.1);
        QMatrix::swiglu(&QMatrix::new(kernel, &gate).unwrap(), &QMatrix::new(kernel, &up).unwrap(), &inputs, &mut out);
        floats(&out)
    });
    assert_close(&found, &flat((product(&inputs, &gate).silu().unwrap() * product(&inputs, &up)).unwrap()), 0.004);
}

#[test]
fn an_int8_map_matches_the_product_of_its_rounded_operands() {
    let (rows, inputs, outputs) = (9, 2 * SPAN, 3 * SPAN);
    // Magnitudes vary from span to span, so that a scale read from the wrong one shows.
    let uneven = |seed, count: usize| -> Vec<f32> {
        let sizes = noise(seed + 1, count / SPAN);
        noise(seed, count).iter().enumerate().map(|(i, value)| value * sizes[i / SPAN]).collect()
    };
    let (x, weights, bias) = (uneven(1, rows * inputs), uneven(3, outputs * inputs), noise(5, outputs));
    let expanded = |rows: Int8Rows| -> Vec<f32> {
        let spans = rows.0.iter();
        spans.flat_map(|span| bytemuck::cast::<_, [i8; SPAN]>(span.quants).map(|q| f32::from(q) * span.scale)).collect()
    };
    let tensor = |values: &[f32]| {
        let rounded = expanded(Int8Rows::new(Kernel::fastest(), values));
        assert_close(&rounded, values, 0.004);
        Tensor::from_vec(rounded, (values.len() / inputs, inputs), &Device::Cpu).unwrap()
    };
    let product = tensor(&x).matmul(&tensor(&weights).t().unwrap()).unwrap();
    let expected = product.broadcast_add(&Tensor::new(&bias[..], &Device::Cpu).unwrap()).unwrap();

    let map = |kernel| Int8Linear::new(kernel, &weights, bias.clone());
    let mapped = on_every_kernel(|kernel| map(kernel).forward(&Int8Rows::new(kernel, &x)));
    assert_close(&mapped, &flat(expected.clone()), 1e-5);
    let gelu = on_every_kernel(|kernel| expanded(map(kernel).gelu(&Int8Rows::new(kernel, &x))));
    assert_close(&gelu, &flat(expected.gelu_erf().unwrap()), 0.004);
}

#[test]
fn gelu_is_accurate() {
    let xs: Vec<f32> = noise(1, 10_000).iter().map(|x| 12.0 * x).collect();
    let exact = flat(Tensor::new(&xs[..], &Device::Cpu).unwrap().gelu_erf().unwrap());
    assert!(xs.iter().zip(exact).all(|(&x, exact)| (simd::gelu(x) - exact).abs() < 3e-4));
}

#[test]
fn exp_is_accurate() {
    for x in noise(1, 10_000).iter().map(|x| 80.0 * x) {
        assert!((simd::exp(x) / x.exp() - 1.0).abs() < 1e-6, "{x}");
    }
    assert_eq!(simd::exp(f32::NEG_INFINITY), 0.0);
}

#[test]
fn attention_matches_its_definition_however_the_tokens_are_grouped() {
    for (queries, keys, size) in [(6, 2, 64), (2, 2, 32), (4, 1, 128)] {
        let (tokens, width, key_width) = (53, queries * size, keys * size);
        let q: Vec<f32> = noise(1, tokens * width).iter().map(|value| 4.0 * value).collect();
        let (k, v) = (noise(2, tokens * key_width), noise(3, tokens * key_width));
        let mut cache = KvCache::new(2, Heads { queries, keys, size });
        for (position, (k, v)) in k.chunks(key_width).zip(v.chunks(key_width)).enumerate() {
            cache.store(1, position, k, v);
        }
        // A sequence that branches off must leave the original alone.
        cache.prefix(20).store(1, 20, &vec![9.0; key_width], &vec![9.0; key_width]);

        let in_runs = |kernel, run: usize| {
            let chunks = q.chunks(run * width).enumerate();
            let runs: Vec<_> =
                chunks.map(|(i, rows)| Queries { cache: &cache, position: i * run, rows, stride: width }).collect();
            let mut out = Activations::default();
            attend(kernel, 1, &runs, &mut out);
            floats(&out)
        };
        let found = on_every_kernel(|kernel| in_runs(kernel, tokens));
        assert!([1, 5].iter().all(|&run| in_runs(Kernel::fastest(), run) == found));

        let mut expected = Vec::new();
        for (row, query) in q.chunks(size).enumerate() {
            let (token, start) = (row / queries, row % queries / (queries / keys) * size);
            let score = |t: usize| query.iter().zip(&k[t * key_width + start..]).map(|(q, k)| q * k).sum::<f32>();
            let shares: Vec<f32> = (0..=token).map(|t| (score(t) / (size as f32).sqrt()).exp()).collect();
            let mix = |d: usize| shares.iter().enumerate().map(|(t, s)| s * v[t * key_width + start + d]).sum::<f32>();
            expected.extend((0..size).map(|d| mix(d) / shares.iter().sum::<f32>()));
        }
        assert_close(&found, &expected, 0.005);
    }
}
