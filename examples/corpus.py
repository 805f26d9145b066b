"""Word counts by document, as a sparse matrix."""

import tarfile
from pathlib import Path

import numpy as np
from scipy import sparse


def read_corpus(path: Path) -> tuple[sparse.csr_array, list[str]]:
    """From an archive with a .vocab file of `id word frequency` and a .libsvm file of `document id:count …`."""
    with tarfile.open(path) as archive:
        members = {Path(each.name).suffix: each for each in archive if not Path(each.name).name.startswith(".")}
        vocabulary, documents = (
            archive.extractfile(members[kind]).read().decode().splitlines() for kind in (".vocab", ".libsvm")
        )
    words = {int(line.split()[0]): line.split()[1] for line in vocabulary}
    pairs = [np.array(line.replace(":", " ").split()[1:], dtype=int).reshape(-1, 2) for line in documents]
    ids, counts = np.concatenate(pairs).T
    starts = np.cumsum([0, *map(len, pairs)])
    matrix = sparse.csr_array(
        (counts.astype(float), ids.astype(np.int32), starts.astype(np.int32)), (len(pairs), len(words))
    )
    return matrix, [words[each] for each in range(len(words))]


def simulate_corpus(documents: int, words: int, length: int, topics: int = 10) -> tuple[sparse.csr_array, list[str]]:
    """Each topic tilts Zipf's law in its own way."""
    rng = np.random.default_rng(0)
    weights = rng.gamma(2, size=(topics, words)) / np.arange(20, words + 20)
    weights /= weights.sum(axis=1, keepdims=True)
    counts = rng.multinomial(rng.poisson(length, documents), weights[rng.integers(topics, size=documents)])
    return sparse.csr_array(counts.astype(float)), [f"word{each}" for each in range(words)]
