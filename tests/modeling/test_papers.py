"""The batched models against the loop-by-loop reference."""

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

import reference
from samples import LABELS, PAIRS, PLAIN


@torch.no_grad()
def run_both(checkpoint, pairs, labels, reference_of_pair):
    model, tokenizer = AutoModel.from_pretrained(checkpoint), AutoTokenizer.from_pretrained(checkpoint)
    output = model(**tokenizer(pairs, padding=True, return_tensors="pt"), labels=torch.tensor(labels))
    segmented = [tokenizer.segment([tokenizer.normalize(text) for text in pair]) for pair in pairs]
    assert max(len(side) for pair in segmented for side in pair) > 1
    return output, [reference_of_pair(model, *pair) for pair in segmented]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"preset": "paper"},
        {"preset": "paper", "use_fusion": False},
        {"preset": "paper", "use_gate": False},
        {"preset": "paper", "use_gate": False, "use_fusion": False},
    ],
    ids=str,
)
def test_eramm_follows_equations_1_to_22(make_checkpoint, backbone, settings):
    checkpoint = make_checkpoint("eramm", backbone, lstm_size=8, **settings)
    output, expected = run_both(checkpoint, PAIRS, LABELS, reference.eramm_probabilities)
    torch.testing.assert_close(output.logits.softmax(-1), torch.tensor(expected), atol=1e-5, rtol=0)
    assert float(output.loss) == pytest.approx(reference.eramm_loss(expected, LABELS) / len(LABELS), abs=1e-5)
    assert torch.tensor(expected)[:, 1].std() > 1e-3


@pytest.mark.parametrize("settings", [{}, {"preset": "paper"}, {"document_window": 3}], ids=str)
def test_hierbert_follows_the_paper(make_checkpoint, backbone, settings):
    def documents(model, first, second):
        return reference.hierbert_document(model, first), reference.hierbert_document(model, second)

    pairs, labels = [*PAIRS, ("".join(f"{n}天。" for n in range(85)), "退货。退款。")], [*LABELS, 0]
    output, expected = run_both(make_checkpoint("hierbert", backbone, **PLAIN, **settings), pairs, labels, documents)
    cosines = [reference.cosine(*pair) for pair in expected]
    assert output.logits[:, 0].tolist() == pytest.approx([max(0, value) for value in cosines], abs=1e-5)
    assert float(output.loss) == pytest.approx(reference.contrastive_loss(cosines, labels, 0.5) / len(labels), abs=1e-5)
    units = torch.stack([first / first.norm() for first, _ in expected])
    torch.testing.assert_close(output.embeddings.double(), units, atol=1e-5, rtol=0)


def test_the_paper_presets_have_the_stated_settings(make_checkpoint):
    eramm = AutoModel.from_pretrained(make_checkpoint("eramm", preset="paper"))
    assert (len(eramm.head.gates), eramm.config.scale_attention) == (2, False)
    config = AutoModel.from_pretrained(make_checkpoint("hierbert", preset="paper")).config
    assert (config.max_sentences, config.learn_position_scale, config.weigh_by_length) == (80, False, False)
