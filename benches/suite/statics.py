"""TEG-DB's models at the paper's width against PyG: training steps on the whole of amazon_instruments."""

from suite.bench import Bench, Result, check_agreement
from suite.link import exported
from suite.workers import race

#: Each model's target.
MODELS = {"graphsage": 1.5, "graphtransformer": 2}
DATASET = "amazon_instruments"


def against_pyg(model: str, bench: Bench) -> list[Result]:
    shared = {"model": model, "width": 256, "steps": 10, "weights": str(bench.scratch / f"{model}.safetensors")}
    with bench.ours("statics", None, dataset=bench.dataset(DATASET), **shared) as ours:
        given = {"pairs": ours.greeting["pairs"], "centres": ours.greeting["facts"]["centres"]}
        with bench.peer("pyg_link", None, graph=exported(bench, DATASET), **given, **shared) as peer:
            note = check_agreement("logits", ours.greeting["logits"], peer.greeting["logits"], 1e-4)
            note += f"; it multiplies with {peer.greeting['library']}"
            return [Result(f"train-{model}", "steps/s", "PyG", *race(ours, peer, bench.rounds), MODELS[model], note)]
