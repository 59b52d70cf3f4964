"""The default model beside sentence-transformers as shipped and TF-IDF. None of them is trained.

python benchmarks/default_model.py DATA STORE
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer

import zhsim
from data import LabelledPairs, bq, fudan, lcqmc, sohu
from metrics import accuracy_and_auc, dot_products, pipeline_scores
from sentence_store import stored_sentences
from zhsim.convert.architectures import find_recipe

GROUPS = {"document_threshold": (sohu, fudan), "threshold": (lcqmc, bq)}
CANDIDATES = np.arange(101) / 100


def tf_idf_scores(labelled: LabelledPairs, **options: object) -> np.ndarray:
    """Its IDF comes from the texts that it scores, which the other two do not get."""
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), **options)
    return dot_products(vectorizer.fit_transform(labelled.texts), labelled)


def main(data: Path) -> None:
    pipe, encoder = zhsim.load(), SentenceTransformer(find_recipe("hierbert", None)[1].backbone)
    methods = {
        "zhsim": partial(pipeline_scores, pipe),
        "sentence-transformers": lambda s: dot_products(encoder.encode(s.texts, normalize_embeddings=True), s),
        "TF-IDF": tf_idf_scores,
        "TF-IDF, log counts": partial(tf_idf_scores, sublinear_tf=True),
    }
    print("| Set | Method | Accuracy at its dev threshold | Test AUC | Dev AUC | Notes |")
    for setting, readers in GROUPS.items():
        curves = []
        for read in readers:
            dev, test = read(data, "dev"), read(data, "test")
            for name, score in methods.items():
                dev_scores, scores, notes = score(dev), score(test), []
                if read is sohu:
                    parts = {"first half": (dev_scores, dev.labels), "second": (scores, test.labels)}
                    parts["all"] = ([*dev_scores, *scores], dev.labels + test.labels)
                    notes += [f"Spearman, {part} {spearmanr(*values).statistic:.3f}" for part, values in parts.items()]
                if name == "zhsim":
                    curves.append(((dev_scores >= CANDIDATES[:, None]) == dev.is_similar).mean(1))
                    shipped = [result["label"] == "similar" for result in pipe(test.pairs)]
                    notes.append(f"accuracy as shipped {np.mean(np.array(shipped) == test.is_similar):.1%}")
                metrics = accuracy_and_auc(dev, dev_scores, test, scores)
                print(f"| {read.__name__} | {name} | {metrics} | {'; '.join(notes)} |", flush=True)
        best = CANDIDATES[np.mean(curves, 0).argmax()]
        print(f"{setting}: best mean dev accuracy at {best:.2f}, shipped {getattr(pipe.model.config, setting)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path, help="a file that keeps sentence vectors between benchmarks")
    args = parser.parse_args()
    with stored_sentences(args.store):
        main(args.data)
