"""Generates tiny datasets in the benchmarks' layouts. TGB's own loader and generator write the negatives.

It needs py-tgb, and rewrites the files beside it.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import torch
from tgb.linkproppred.negative_generator import NegativeEdgeGenerator
from tgb.utils.pre_process import csv_to_pd_data_sc, load_edgelist_wiki
from torch_geometric.data import Data, TemporalData

HERE = Path(__file__).parent
RANDOM = np.random.default_rng(0)


def write_table(name: str, lines: list[str]) -> Path:
    path = HERE / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def write_tgb(name: str, table: Path) -> None:
    if name == "tgbl-wiki":
        frame = load_edgelist_wiki(str(table))[0]
        users = int(frame.u.max()) + 1
        names = [f"user:{node}" if node < users else f"item:{node - users}" for node in range(int(frame.i.max()) + 1)]
    else:
        frame, _, numbers = csv_to_pd_data_sc(str(table))
        names = list(numbers)
    source, destination, time = (torch.tensor(frame[column].to_numpy()).long() for column in ["u", "i", "ts"])
    events = TemporalData(src=source, dst=destination, t=time)
    generator = NegativeEdgeGenerator(
        name, int(destination.min()), int(destination.max()), 4, "hist_rnd", 0, 0.5, events[:14]
    )
    expected: dict[int, list[str]] = {}
    for split, part in [("val", events[14:17]), ("test", events[17:])]:
        generator.generate_negative_samples(part, split, str(table.parent))
        path = (table.parent / f"{name}_{split}_ns.pkl").replace(table.parent / f"{name}_{split}_ns_v2.pkl")
        lists = pickle.loads(path.read_bytes())
        expected |= {int(key[2]): [names[int(node)] for node in nodes] for key, nodes in lists.items()}
        # Older releases of Python wrote protocol 4, whose arrays have another form.
        if split == "val":
            path.write_bytes(pickle.dumps(lists, 4))
    (table.parent / "expected.json").write_text(json.dumps(expected) + "\n")


def write_teg_db(name: str, labels: object, protocol: int) -> None:
    graph = Data(edge_index=torch.tensor([[0, 2], [1, 2], [1, 3]]).T, text_node_labels=labels)
    graph.text_nodes, graph.text_edges = ["user", "user", "a saga", "an atlas"], ["Très bien", float("nan"), "dull"]
    (HERE / "teg").mkdir(exist_ok=True)
    (HERE / "teg" / name).write_bytes(pickle.dumps(graph, protocol))


if __name__ == "__main__":
    ends = RANDOM.integers(0, [3, 9], (20, 2))
    rows = [f"{user},{item},{10.0 * time},0,{time % 3},0.5" for time, (user, item) in enumerate(ends)]
    header = "user_id,item_id,timestamp,state_label,comma_separated_list_of_features"
    write_tgb("tgbl-wiki", write_table("tgbl-wiki/tgbl-wiki_edgelist_v2.csv", [header, *rows]))
    rows = [f"{2**33 + time},A{user},B{item},{1 + time % 5}" for time, (user, item) in enumerate(ends)]
    write_tgb("tgbl-review", write_table("tgbl-review/tgbl-review_edgelist_v2.csv", ["ts,source,target,weight", *rows]))

    write_table("dyglib/ml_tiny.csv", [",u,i,ts,label,idx", "0,1,3,0.0,0.0,1", "1,2,3,5.0,1.0,2", "2,1,3,2.0,0.0,3"])
    np.save(HERE / "dyglib/ml_tiny.npy", np.asfortranarray([[0, 0], [1, 2], [0, 0], [3, -40.0]]))
    np.save(HERE / "dyglib/ml_tiny_node.npy", np.array([[0], [7], [7], [0]], np.float32))

    rows = ["4,1,1,0", "5,2,2,0", "4,2,3,1", "5,1,6,2", "4,1,5,-1", "4,3,4,2"]
    write_table("seq/Tiny.csv", ["src,dst,time,split", *rows])
    np.save(HERE / "seq/Tiny_test_ns.npy", np.array([[2, 3], [1, 9]]))

    write_teg_db("sets.pkl", [-1, -1, ["fantasy", "war"], ["war"]], 4)
    write_teg_db("classes.pkl", torch.tensor([-1, -1, 4, 0]), 5)
