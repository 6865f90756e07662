//! The two pieces of the refiners that do not show in their vectors.

use cross_graph::Random;
use cross_nn::{Device, Result};

use super::{
    meta_tail2vec::{Examples, Regressor},
    refiners::regress,
};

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
fn adapting_learns_what_a_locality_shares_and_leaves_the_shared_weights() -> Result<()> {
    for width in [16, 128] {
        let mut random = Random::new(0);
        let mut draw = |scale: f32| Vec::from_iter((0..width).map(|_| scale * random.normal()));
        let inputs = [(); 6].map(|()| draw(0.5));
        let shared = draw(1.0);
        let mut support: Examples = inputs.iter().map(|input| (&input[..], &shared[..])).collect();
        let query = support.split_off(5);

        let regressor = Regressor::new(width, 0, &Device::Cpu)?;
        let before = regressor.error(&query)?.total;
        let after = regressor.adapted(&support, || regressor.error(&query))?.total;
        assert!(after < 0.8 * before, "{before} became {after} at width {width}");
        assert_eq!(regressor.error(&query)?.total, before);
    }
    Ok(())
}
