"""sentence-transformers with its default batching, on the texts that our side chose."""

import json
from pathlib import Path

from sentence_transformers import SentenceTransformer

from peers.matmul import use_fastest
from peers.serve import serve, task

if __name__ == "__main__":
    settings = task()
    use_fastest()
    texts = json.loads(Path(settings["sample"]).read_text(encoding="utf-8"))
    model = SentenceTransformer(settings["model"], device="cpu")
    model.max_seq_length = settings["max_tokens"]
    vectors = model.encode(texts[:: len(texts) // settings["checked"]], normalize_embeddings=True)
    serve({"vectors": vectors.flatten().tolist()}, lambda: len(model.encode(texts, normalize_embeddings=True)))
