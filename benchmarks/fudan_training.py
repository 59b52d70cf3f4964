"""HierBert trained on the Fudan pairs, its ablations, and a TF-IDF classifier on the same labels.

python benchmarks/fudan_training.py DATA STORE OUT [ROW ...]

A killed run goes on where it stopped. The minutes leave out sentences that are in STORE already.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import zhsim
from data import LabelledPairs, fudan, fudan_documents
from metrics import accuracy_and_auc, dot_products, pipeline_scores
from sentence_store import stored_sentences
from zhsim.search.mining import linked_groups

SETTINGS = {"trained": {}, "no-transformer": {"document_layers": 0}, "80-sentences": {"max_sentences": 80}}
ROWS = [*SETTINGS, "unseen-categories", "statistics", "no-labels", "tf-idf"]


def tf_idf_classifier(train: LabelledPairs, dev: LabelledPairs, test: LabelledPairs) -> str:
    """Classes are the groups that the similar pairs connect. A pair's score is its chance of sharing a class."""
    group_of = linked_groups([text for *pair, label in train.rows if label for text in pair])
    classes = [group_of.get(text, -1 - row) for row, text in enumerate(train.texts)]
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True, min_df=3)
    features = vectorizer.fit_transform(train.texts)

    def scores(classifier: LogisticRegression, labelled: LabelledPairs) -> np.ndarray:
        return dot_products(classifier.predict_proba(vectorizer.transform(labelled.texts)), labelled)

    classifiers = (LogisticRegression(C=c, max_iter=200).fit(features, classes) for c in (10, 100, 1000))
    best = max(classifiers, key=lambda classifier: roc_auc_score(dev.labels, scores(classifier, dev)))
    return accuracy_and_auc(dev, scores(best, dev), test, scores(best, test))


def model_figures(model: Path | None, dev: LabelledPairs, test: LabelledPairs) -> str:
    pipe = zhsim.load(model)
    return accuracy_and_auc(dev, pipeline_scores(pipe, dev), test, pipeline_scores(pipe, test))


def run(row: str, data: Path, output: Path) -> str:
    train, dev, test = (fudan(data, split) for split in ("train", "dev", "test"))
    trained = output / row
    if row == "tf-idf":
        return tf_idf_classifier(train, dev, test)
    if row == "statistics":
        if not trained.exists():
            zhsim.calibrate(train.texts, output=trained, documents=True)
    elif row == "no-labels":
        zhsim.train("hierbert", train.texts, trained, documents=True, resume=True)
    elif row == "unseen-categories":
        category = {
            d["text"]: d["category"] for split in ("train", "dev", "test") for d in fudan_documents(data, split)
        }
        unseen = sorted(set(category.values()))[::3]
        seen_train, seen_dev = (part.where(lambda text: category[text] not in unseen) for part in (train, dev))
        zhsim.train("hierbert", seen_train.rows, trained, dev=seen_dev.rows, resume=True)
        dev, test = (part.where(lambda text: category[text] in unseen) for part in (dev, test))
        print(f"| default model on {', '.join(unseen)}, {len(test.pairs)} pairs | {model_figures(None, dev, test)} |")
    else:
        if not (start := output / f"{row}-start").exists():
            zhsim.from_backbone("hierbert", start, **SETTINGS[row])
        zhsim.train(start, train.rows, trained, dev=dev.rows, resume=True)
    return model_figures(trained, dev, test)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path, help="a file that keeps sentence vectors between benchmarks")
    parser.add_argument("output", type=Path, help="a folder for the checkpoints")
    parser.add_argument("rows", nargs="*", default=ROWS, help=", ".join(ROWS))
    args = parser.parse_args()
    print("| Model | Test accuracy | Test AUC | Dev AUC | Processor minutes |")
    with stored_sentences(args.store):
        for name in args.rows:
            began = time.process_time()
            metrics = run(name, args.data, args.output)
            print(f"| {name} | {metrics} | {(time.process_time() - began) / 60:.1f} |", flush=True)
