"""The Enron sample's texts through the default encoder, against sentence-transformers and onnxruntime."""

from suite.bench import Bench, Result, check_agreement
from suite.workers import Worker, race

TEXTS = 768
CHECKED = 32


def our_side(bench: Bench, precision: str, sample: str) -> Worker:
    dataset = bench.dataset("enron")
    return bench.ours("embed", dataset=dataset, texts=TEXTS, checked=CHECKED, sample=sample, precision=precision)


def run(bench: Bench) -> list[Result]:
    sample = str(bench.scratch / "texts.json")
    with (
        our_side(bench, "f32", sample) as ours,
        bench.peer("embed", checked=CHECKED, sample=sample, **ours.greeting["encoder"]) as peer,
    ):
        note = check_agreement("vectors", ours.greeting["vectors"], peer.greeting["vectors"], 1e-4)
        note += f"; texts cut at {ours.greeting['encoder']['max_tokens']} tokens"
        return [Result("embed", "texts/s", "sentence-transformers", *race(ours, peer, bench.rounds), 1, note)]


def int8(bench: Bench) -> list[Result]:
    sample = str(bench.scratch / "texts.json")
    with our_side(bench, "f32", sample) as floats:
        exact = floats.greeting["vectors"]
    with (
        our_side(bench, "int8", sample) as ours,
        bench.peer("onnx_embed", checked=CHECKED, sample=sample, **ours.greeting["encoder"]) as peer,
    ):
        cosines = [
            sum(a * b for a, b in zip(exact, side.greeting["vectors"], strict=True)) / CHECKED for side in (ours, peer)
        ]
        note = "mean cosine to f32: ours {:.4f}, the peer's {:.4f}".format(*cosines)
        return [Result("embed-int8", "texts/s", "onnxruntime", *race(ours, peer, bench.rounds), 1.5, note)]
