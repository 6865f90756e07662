//! The two pieces of the refiners that do not show in their vectors.

use cross_graph::Random;
use cross_nn::{Device, Result};

use super::{meta_tail2vec::Regressor, refiners::regress};

#[test]
fn a_linear_map_is_recovered_from_examples_that_span_the_space() {
    let map = [[2.0, -1.0], [0.5, 3.0]];
    let mut random = Random::new(0);
    let inputs: Vec<_> = (0..5).map(|_| vec![random.normal(), random.normal()]).collect();
    let outputs: Vec<_> = inputs.iter().map(|x| map.map(|row| row[0] * x[0] + row[1] * x[1])).collect();
    let found = regress(inputs.into_iter().zip(outputs.iter().map(|y| &y[..])), 2, 1e-9);
    assert!(found.concat().iter().zip(map.concat()).all(|(found, real)| (found - real).abs() < 1e-4), "{found:?}");
}

#[test]
fn adapting_lowers_the_support_loss_and_leaves_the_shared_weights() -> Result<()> {
    let regressor = Regressor::new(2, 0, &Device::Cpu)?;
    let support = vec![(&[1.0, 2.0][..], &[3.0, -1.0][..])];
    let before = regressor.error(&support)?.total;
    assert!(regressor.adapted(&support, || regressor.error(&support))?.total < before);
    assert_eq!(regressor.error(&support)?.total, before);
    Ok(())
}
