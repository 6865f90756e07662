use candle_core::{Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use cross_nn::{Adam, Device, Init, Pass, Result, Weights};

#[test]
fn steps_match_candles_optimiser_across_a_restore() -> Result<()> {
    let weights = Weights::new(0, &Device::Cpu);
    let ours = weights.scope("test").weight("x", (1, 3), Init::Values(vec![1.0, -2.0, 0.5]))?;
    let theirs = Var::from_tensor(&Tensor::new(&[1f32, -2.0, 0.5], &Device::Cpu)?)?;
    let mut peer = AdamW::new(vec![theirs.clone()], ParamsAdamW { lr: 0.1, weight_decay: 0.0, ..Default::default() })?;
    let mut state = Adam::new(&weights, 0.9)?.snapshot()?;
    for _ in 0..20 {
        let mut adam = Adam::new(&weights, 0.9)?;
        adam.restore(&state)?;
        let x = Pass::training(&Device::Cpu, 0.0, 0).weight(&ours);
        adam.step(&x.multiply(&x)?.backward(&[1.0; 3])?, 0.1)?;
        state = adam.snapshot()?;
        peer.backward_step(&theirs.sqr()?.sum_all()?)?;
    }
    for (ours, theirs) in ours.to_vec()?.iter().zip(theirs.to_vec1::<f32>()?) {
        assert!((ours - theirs).abs() < 1e-4, "{ours} against {theirs}");
    }
    Ok(())
}

#[test]
fn only_the_rows_of_a_table_that_were_read_move() -> Result<()> {
    let weights = Weights::new(0, &Device::Cpu);
    let table = weights.scope("test").weight("table", (3, 1), Init::Constant(1.0))?;
    let mut adam = Adam::new(&weights, 0.0)?;
    let gradients = Pass::training(&Device::Cpu, 0.0, 0).table_rows(&table, vec![2, 2])?.backward(&[1.0, 2.0])?;
    assert_eq!(gradients.whole(&table), [0.0, 0.0, 3.0]);
    adam.step(&gradients, 0.25)?;
    let values = table.to_vec()?;
    assert!(values[..2] == [1.0, 1.0] && (values[2] - 0.75).abs() < 1e-4);
    Ok(())
}
