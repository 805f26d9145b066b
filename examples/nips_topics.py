"""A mixture of multinomials on word counts: top words, log-likelihoods, and ways to start."""

import numpy as np
from common import model, options, panels, save
from corpus import read_corpus, simulate_corpus

from proofs import fit

WAYS = ("random", "seeds", "k-means")


def main():
    chosen = options(__doc__, "nips.tar.gz, with nips.vocab and nips.libsvm (default: a simulated corpus)")
    shape, sizes, runs = ((150, 400, 100), (5, 10), 1) if chosen.quick else ((1000, 3000, 500), (5, 10, 20, 30), 3)
    counts, words = read_corpus(chosen.data) if chosen.data else simulate_corpus(*shape)
    given, best = model("multinomial-mixture"), {}
    figure, (by_way, by_bic) = panels(2, size=(4.4, 3.2))
    print(f"K = 1: log-likelihood {fit(given, {'x': counts}, {'K': 1}, restarts=1).log_likelihood:,.3f}")
    print(f"{'K':>3}" + "".join(f"{way:>14}" for way in WAYS) + f"{'BIC':>14}")
    for size in sizes:
        fits = {
            way: [fit(given, {"x": counts}, {"K": size}, start=way, restarts=1, seed=seed) for seed in range(runs)]
            for way in WAYS
        }
        best[size] = max((each for way in WAYS for each in fits[way]), key=lambda each: each.log_likelihood)
        for place, way in enumerate(WAYS):
            heights = [each.log_likelihood / 1e6 for each in fits[way]]
            by_way.plot(
                [size] * runs, heights, "o", color=f"C{place}", markersize=4, label=way if size == sizes[0] else None
            )
        highest = (max(each.log_likelihood for each in fits[way]) for way in WAYS)
        print(f"{size:3}" + "".join(f"{each:14,.0f}" for each in (*highest, best[size].bic)))
    by_way.set(xlabel="topics", ylabel="log-likelihood (millions)", xticks=sizes)
    by_way.legend(frameon=False, title="start")
    by_bic.plot(sizes, [best[size].bic / 1e6 for size in sizes], "o-")
    by_bic.set(xlabel="topics", ylabel="BIC (millions; lower is better)", xticks=sizes)

    overall = counts.sum(axis=0) / counts.sum() + 1e-300
    for size, fitted in best.items():
        print(f"\nK = {size}: each topic's weight, its commonest words | those that most set it apart")
        for topic in np.argsort(-fitted.parameters["pi"]):
            chances = fitted.parameters["mu"][topic]
            common, telling = (np.argsort(-score)[:5] for score in (chances, chances * np.log(chances / overall)))
            lists = (" ".join(words[each] for each in top) for top in (common, telling))
            print(f"{fitted.parameters['pi'][topic]:.3f}  {' | '.join(lists)}")
    save(figure, chosen.out, "nips-topics")


if __name__ == "__main__":
    main()
