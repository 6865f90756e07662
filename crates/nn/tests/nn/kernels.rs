//! Each fused kernel against its twin composed from candle's operations, in value and in gradient.

use std::sync::LazyLock;

use cross_nn::{
    Activation, Blend, Device, Group, Init, Joined, KeyPart, Losses, Matrix, Pass, Result, Rows, Weights, gpu_or_cpu,
    layers::*,
};
use proptest::{prelude::*, test_runner::RngSeed};

static DEVICE: LazyLock<Device> = LazyLock::new(|| gpu_or_cpu().unwrap());

fn assert_close(fused: &[f32], composed: &[f32], what: &str) {
    assert_eq!(fused.len(), composed.len(), "{what}");
    let size = composed.iter().fold(1f32, |size, x| size.max(x.abs()));
    for (a, b) in fused.iter().zip(composed) {
        assert!((a - b).abs() <= 1e-4 * size, "{what}: fused {a}, composed {b}");
    }
}

/// Runs `operation` both ways, with dropout, on random inputs of the given shapes.
fn check(shapes: &[(usize, usize)], operation: impl Fn(&[Matrix]) -> Result<Matrix>) {
    let fused = Pass::training(&Device::Cpu, 0.25, 7);
    let [fused, composed] = [fused, Pass::training(&DEVICE, 0.25, 7).composed()].map(|pass| {
        let weights = Weights::new(shapes.iter().map(|shape| (shape.0 * 131 + shape.1) as u64).sum(), pass.device());
        let input =
            |(index, &shape)| weights.scope("input").weight(&format!("{index}"), shape, Init::Uniform(2.0)).unwrap();
        let inputs: Vec<_> = shapes.iter().enumerate().map(input).collect();
        let output = operation(&inputs.iter().map(|input| pass.weight(input)).collect::<Vec<_>>()).unwrap();
        let grads: Vec<f32> = (0..output.rows() * output.cols()).map(|i| (i as f32 * 0.7 + 1.0).sin()).collect();
        let gradients = output.backward(&grads).unwrap();
        (output.to_vec().unwrap(), inputs.iter().map(|input| gradients.whole(input)).collect::<Vec<_>>())
    });
    assert_close(&fused.0, &composed.0, "output");
    for (index, (fused, composed)) in fused.1.iter().zip(&composed.1).enumerate() {
        assert_close(fused, composed, &format!("the gradient of input {index}"));
    }
}

fn ranges(lengths: &[usize]) -> Vec<std::ops::Range<usize>> {
    lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn affine(rows in 1..30usize, inputs in 1..300usize, outputs in 1..150usize) {
        check(&[(rows, inputs), (inputs, outputs), (1, outputs)], |x| x[0].affine(&x[1], Some(&x[2])));
        check(&[(inputs, rows), (rows, outputs)], |x| x[0].affine(&x[1], None));
    }

    #[test]
    fn element_wise(rows in 1..9usize, cols in 2..70usize) {
        use Activation::*;
        for function in [Identity, Relu, Gelu, Sigmoid, Tanh, Elu, LeakyRelu, Softplus, Logarithm] {
            check(&[(rows, cols)], |x| x[0].activate_and_drop(function));
        }
        check(&[(rows, cols); 2], |x| x[0].add_dropped(&x[1])?.multiply(&x[0])?.subtract(&x[1].multiply(&x[1])?));
        check(&[(rows, cols + 2), (1, cols + 2), (1, cols + 2)], |x| x[0].layer_norm(&x[1], &x[2], 1e-5));
        check(&[(rows, cols), (1, cols), (rows, cols), (rows, cols)], |x| x[0].add_modulated(&x[1], &x[2], &x[3])?.unit_rows());
        check(&[(1, cols); 2], |x| Matrix::waves((0..rows).map(|i| i as f32 * 37.5).collect(), &x[0], &x[1]));
    }

    #[test]
    fn rows_and_columns(lengths in prop::collection::vec(0..5usize, 1..6), cols in 2..40usize) {
        let rows = 1 + lengths.iter().sum::<usize>();
        check(&[(rows, cols)], |x| x[0].blend(&Blend::means(ranges(&lengths)))?.stack(&x[0].gather([0, 0])?));
        check(&[(rows, cols), (rows, 3)], |x| Matrix::join(&[&x[0], &x[1], &x[0]])?.slice_cols(1..cols + 4));
        check(&[(3 * rows, cols), (3 * cols, 1)], |x| x[0].transpose_blocks(rows)?.scale_rows(&x[1]));
    }

    #[test]
    fn attention(sizes in prop::collection::vec((1..20usize, 0..40usize), 1..5), heads in 1..4usize, width in 1..20usize) {
        let (queries, keys): (Vec<_>, Vec<_>) = sizes.into_iter().unzip();
        let groups: Vec<_> = ranges(&queries).into_iter().zip(ranges(&keys)).map(|(queries, keys)| Group { queries, keys }).collect();
        let [queries, keys] = [queries, keys].map(|side| (1 + side.iter().sum::<usize>(), heads * width));
        check(&[queries, keys, keys], |x| x[0].attend(&x[1], &x[2], heads, &groups));
    }

    #[test]
    fn pooling(lengths in prop::collection::vec(0..20usize, 1..6), width in 1..40usize) {
        let rows = |table: usize| (0..lengths.iter().sum()).map(|key: usize| (key * 3 % table) as u32).collect::<Vec<_>>();
        check(&[(lengths.len(), width + 5), (7, width), (4, 5)], |x| {
            x[0].pool(&[KeyPart { table: &x[1], rows: &rows(7) }, KeyPart { table: &x[2], rows: &rows(4) }], &ranges(&lengths), 0.3)
        });
    }

    #[test]
    fn links(lengths in prop::collection::vec(0..20usize, 1..6), heads in 1..4usize, width in 1..20usize) {
        let to: Rows = lengths.iter().zip(0..).flat_map(|(&length, target)| vec![target; length]).collect();
        let from: Rows = (0..to.len() as u32).map(|link| link * 3 % 7).collect();
        check(&[(lengths.len(), heads * width), (7, heads * width), (7, heads * width)], |x| {
            let weights = x[0].link_dots(&to, &x[1], &from, heads)?.softmax_within(&ranges(&lengths))?;
            x[2].carry(&from, &weights, &to, lengths.len())?.add(&x[0])
        });
    }

    #[test]
    fn integer_dot_products_are_exact(pairs in prop::collection::vec((-3000..3000i16, -3000..3000i16), 0..200)) {
        let exact: i64 = pairs.iter().map(|&(a, b)| i64::from(a) * i64::from(b)).sum();
        let (a, b): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        prop_assert_eq!(cross_nn::simd::dot_i16(&a, &b), exact as f32);
    }

    #[test]
    fn shared_features_score_as_if_each_row_held_them(rows in 1..20usize, shared in 0..6usize) {
        let weights = Weights::new(2, &Device::Cpu);
        let scorer = FeatureScorer::new(&weights.scope("scorer"), [shared + 3, 8, 4], Linear::new).unwrap();
        let values = |count: usize, step: f32| Vec::from_iter((0..count).map(|index| (index as f32 * step).sin()));
        let (shared, own) = (values(shared, 1.3), values(3 * rows, 0.7));
        let whole = own.chunks(3).flat_map(|row| [&shared, row].concat()).collect();
        let pass = || Pass::training(&Device::Cpu, 0.0, 0);
        let [split, whole] = [scorer.forward_beside(&pass(), &shared, own), scorer.forward(&pass(), whole)].map(|scores| {
            let scores = scores.unwrap().0;
            let gradients = scores.backward(&values(rows, 0.4)).unwrap();
            let gradients = weights.named().into_iter().flat_map(|(_, weight)| gradients.whole(&weight));
            Vec::from_iter(scores.to_vec().unwrap().into_iter().chain(gradients))
        });
        assert_close(&split, &whole, "scores and gradients");
    }

    #[test]
    fn a_row_of_a_product_does_not_depend_on_the_others(rows in 1..40usize, inputs in 1..300usize, outputs in 1..90usize) {
        let weights = Weights::new(3, &Device::Cpu);
        let pass = Pass::inference(&Device::Cpu);
        let x = pass.weight(&weights.scope("x").weight("x", (rows, inputs), Init::Uniform(1.0)).unwrap());
        let layer = Linear::new(&weights.scope("layer"), inputs, outputs).unwrap();
        let alone = layer.forward(&x.slice_rows(rows - 1..rows).unwrap()).unwrap().to_vec().unwrap();
        prop_assert_eq!(&layer.forward(&x).unwrap().to_vec().unwrap()[(rows - 1) * outputs..], alone);
    }
}

#[test]
fn a_block_has_the_gradient_that_finite_differences_give() -> Result<()> {
    let weights = Weights::new(5, &Device::Cpu);
    let block = PreBlock::new(&weights.scope("block"), 4, 2)?;
    let gru = Gru::new(&weights.scope("gru"), 4, 4)?;
    let lstm = Lstm::new(&weights.scope("lstm"), 4, 4)?;
    let mixer = Mixer::new(&weights.scope("mixer"), 5, 4)?;
    let x = weights.scope("input").weight("x", (5, 4), Init::Uniform(1.0))?;
    let run = || {
        let x = Pass::training(&Device::Cpu, 0.2, 1).weight(&x);
        let y = gru.forward(&block.forward(&x, &[Group::within(0..2), Group::within(2..5)], None)?.into(), &x)?;
        let first = lstm.forward(&mixer.forward(&x)?.into(), None)?;
        y.add(&lstm.forward(&x.into(), Some((&first, &[4, 0, 0, 1, 2])))?.output)
    };
    let gradients = run()?.backward(&[1.0; 20])?;
    for (name, weight) in weights.named() {
        let total_after = |change: f32| -> Result<f32> {
            weight.edit(|values| values[1] += change)?;
            Ok(run()?.to_vec()?.iter().sum())
        };
        let grad = (total_after(0.01)? - total_after(-0.02)?) / 0.02;
        total_after(0.01)?;
        assert!((grad - gradients.whole(&weight)[1]).abs() < 2e-3, "{name}: {grad}");
    }
    Ok(())
}

#[test]
fn pooling_before_the_last_map_gives_the_mean_of_the_outputs() -> Result<()> {
    let weights = Weights::new(5, &Device::Cpu);
    let block = PreBlock::new(&weights.scope("block"), 6, 2)?;
    let x = Pass::inference(&Device::Cpu).weight(&weights.scope("input").weight("x", (5, 6), Init::Uniform(1.0))?);
    let groups = [Group::within(0..5)];
    let means = Blend::means([0..2, 2..5]);
    let late = block.forward(&x, &groups, None)?.blend(&means)?;
    assert_close(&block.forward(&x, &groups, Some(&means))?.to_vec()?, &late.to_vec()?, "means");
    Ok(())
}

#[test]
fn a_map_of_parts_is_the_map_of_the_whole() -> Result<()> {
    let weights = Weights::new(5, &Device::Cpu);
    let pass = Pass::training(&Device::Cpu, 0.0, 0);
    let input = |name, shape| weights.scope("input").weight(name, shape, Init::Uniform(1.0)).map(|x| pass.weight(&x));
    let parts = Joined::from(input("own", (4, 3))?).with_rows(&input("shared", (3, 20))?, [2, 0, 2, 2])?;
    let layer = Linear::new(&weights.scope("layer"), 23, 5)?;
    let apart = layer.forward_joined(&parts)?;
    let whole = layer.forward(&parts.to_matrix()?)?;
    assert_close(&apart.to_vec()?, &whole.to_vec()?, "output");
    let grads: Vec<f32> = (0..20).map(|index| (index as f32).sin()).collect();
    let apart = apart.backward(&grads)?;
    let whole = whole.backward(&grads)?;
    weights.named().iter().for_each(|(name, weight)| assert_close(&apart.whole(weight), &whole.whole(weight), name));
    Ok(())
}

#[test]
fn dropout_keeps_the_mean_and_drops_its_share() -> Result<()> {
    let kept = Pass::training(&Device::Cpu, 0.25, 9).constant(vec![1.0; 40_000], 200, 200)?.dropout()?.to_vec()?;
    assert!((9_600..10_400).contains(&kept.iter().filter(|&&x| x == 0.0).count()));
    assert!((kept.iter().map(|&x| f64::from(x)).sum::<f64>() / 40_000.0 - 1.0).abs() < 0.02);
    Ok(())
}

#[test]
fn losses_and_batch_norm_have_the_gradient_that_finite_differences_give() -> Result<()> {
    let weights = Weights::new(5, &Device::Cpu);
    let norm = BatchNorm::new(&weights.scope("norm"), 3)?;
    let x = weights.scope("input").weight("x", (4, 3), Init::Uniform(1.0))?;
    let run = || -> Result<Losses> {
        let y = norm.forward(&Pass::training(&Device::Cpu, 0.0, 1).weight(&x))?;
        let mut losses = Losses::default();
        losses.cross_entropy(&y, &[0, 2, 1, 1], 1.0)?;
        losses.binary(&y, |row, column| row == column, 0.5)?;
        losses.squares(&y.slice_rows(0..1)?, 0.3)?;
        losses.lengths(&y, 2.0)?;
        Ok(losses)
    };
    let gradient = run()?.backward()?.whole(&x);
    for (index, expected) in gradient.into_iter().enumerate() {
        let total_after = |change: f32| x.edit(|values| values[index] += change).and_then(|()| Ok(run()?.total as f32));
        let grad = (total_after(0.002)? - total_after(-0.004)?) / 0.004;
        total_after(0.002)?;
        assert!((grad - expected).abs() < 5e-3, "{grad} and {expected}");
    }
    Ok(())
}

#[test]
fn sharing_a_product_among_threads_changes_no_bit() -> Result<()> {
    let weights = Weights::new(5, &Device::Cpu);
    let layer = Linear::new(&weights.scope("layer"), 70, 90)?;
    let x = weights.scope("input").weight("x", (500, 70), Init::Uniform(1.0))?;
    let run = |pass: Pass| -> Result<_> {
        let y = layer.forward(&pass.weight(&x))?;
        let gradients = y.backward(&y.to_vec()?)?;
        Ok([y.to_vec()?, gradients.whole(&x), gradients.whole(layer.weight())])
    };
    assert!(run(Pass::training(&Device::Cpu, 0.0, 0))? == run(Pass::training(&Device::Cpu, 0.0, 0).on_all_threads())?);
    Ok(())
}
