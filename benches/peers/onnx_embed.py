"""onnxruntime with the int8 MiniLM, on batches sorted by length. The fastest of a few batch sizes is kept."""

import json
import os
import time
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

from peers.serve import serve, task

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
BATCHES = [4, 16, 64]

if __name__ == "__main__":
    settings = task()
    texts = json.loads(Path(settings["sample"]).read_text(encoding="utf-8"))
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.enable_truncation(settings["max_tokens"])
    tokenizer.no_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model_quantized.onnx"), options)

    def embed(texts: list[str], batch: int) -> NDArray[np.float32]:
        tokens = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
        order = np.argsort([-len(own) for own in tokens])
        vectors = []
        for first in range(0, len(order), batch):
            rows = [tokens[index] for index in order[first : first + batch]]
            ids = np.array([row + [0] * (len(rows[0]) - len(row)) for row in rows])
            mask = (ids > 0).astype(np.int64)
            states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
            vectors.append(np.einsum("btw,bt->bw", states, mask.astype(np.float32)))
        sums = np.concatenate(vectors)[np.argsort(order)]
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def seconds(batch: int) -> float:
        start = time.perf_counter()
        embed(texts[:128], batch)
        return time.perf_counter() - start

    checked = embed(texts[:: len(texts) // settings["checked"]], 1)
    batch = min(BATCHES, key=seconds)
    serve({"vectors": checked.flatten().tolist(), "batch": batch}, lambda: len(embed(texts, batch)))
