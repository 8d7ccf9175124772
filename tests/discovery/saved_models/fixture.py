"""The table that the tests train on. Run as a module, it saves a model of today's format beside this file.

A released format's files are never made again: they show that users' models still load, and predict as they did.
"""

import json
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from mlrun import load_dataset
from mlrun.arrays import dense
from mlrun.data import make_synthetic
from mlrun.discovery import train
from mlrun.discovery.model_file import FORMAT


def questions(rows):
    """Texts give three tags, the price gives `dear`, and the shop gives `northern`."""
    data, random = make_synthetic(rows, 150, 3), np.random.default_rng(0)
    price, shop = random.integers(1, 200, rows), random.choice(["north", "south", "west"], rows)
    Y, names = np.column_stack([data.Y, price > 140, shop == "north"]), [*data.label_names, "dear", "northern"]
    texts = [" ".join(np.repeat(data.feature_names, row)) for row in dense(data.X).astype(int)]
    tags = ["|".join(compress(names, row)) for row in Y]
    return pd.DataFrame(
        {"id": [f"Q{n}" for n in range(rows)], "text": texts, "price": price, "shop": shop, "tags": tags}
    )


if __name__ == "__main__":
    table, path = questions(63), Path(__file__).with_name(f"format-{FORMAT}.model")
    model, new = train(load_dataset(table[3:], features="*")), table[:3].drop(columns="tags")
    model.save(path)
    expected = {"rows": new.to_dict("records"), "predicted": model.predict(new, top_k=5)}
    path.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")
