"""`embed`: the Enron sample's texts through the default encoder, against sentence-transformers."""

from suite.bench import Bench, Result, check_agreement
from suite.workers import race

TEXTS = 768
CHECKED = 32


def run(bench: Bench) -> list[Result]:
    sample = str(bench.scratch / "texts.json")
    with (
        bench.ours("embed", dataset=bench.dataset("enron"), texts=TEXTS, checked=CHECKED, sample=sample) as ours,
        bench.peer("embed", checked=CHECKED, sample=sample, **ours.greeting["encoder"]) as peer,
    ):
        note = check_agreement("vectors", ours.greeting["vectors"], peer.greeting["vectors"], 1e-4)
        note += f"; texts cut at {ours.greeting['encoder']['max_tokens']} tokens"
        return [Result("embed", "texts/s", "sentence-transformers", *race(ours, peer, bench.rounds), 1, note)]
