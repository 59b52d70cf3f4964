"""Exports a checkpoint to ONNX, and makes sure that the export agrees with it."""

import os
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from ..configuration.saving import atomic_folder
from ..io.tables.grid import ReadOptions
from ..io.tables.reader import read_pairs
from ..io.tables.sources import Source
from ..model_cards.card import hub_name, write_card
from ..pipelines.inputs import read_with_origins
from ..pipelines.text_similarity import TextSimilarityPipeline
from .extras import require_extra
from .loading import load, load_weights

_MAX_CHECKED = 500
# The mean and the greatest difference in score that are accepted.
_LIMITS = {"fp32": (1e-4, 1e-3), "int8": (0.03, 0.25)}
_MAX_DRIFT = 0.01
# Model-written, for measuring the size of a model's activations and for checking an export.
SAMPLE_PAIRS = [
    tuple(line.split(" | "))
    for line in """
怎么退货 | 如何申请退货
退款多久能到账？ | 钱什么时候退回来
忘记密码了怎么办 | 怎样修改绑定的手机号
信用卡的年费可以免吗 | 刷几次卡能免年费？
为什么我的额度突然降低了 | 可以提高额度吗
提前还款有没有手续费 | 借10000元，一天的利息是多少
iPhone 15连不上WiFi | 苹果手机无法连接无线网络
这款游戏叫什么名字 | 有哪些好玩的手机游戏
从北京到上海坐高铁要几个小时 | 上海到北京的机票多少钱
孩子发烧38.5度，要不要吃药？ | 宝宝低烧怎么护理
红烧肉怎么做才好吃 | 红烧肉的家常做法
“守株待兔”是什么意思 | 守株待兔的故事告诉我们什么道理
你好 | 在吗😀
Excel里怎么合并单元格 | How do I merge cells in Excel?
明天会下雨吗 | 这只股票还会涨吗
发票抬头写错了，能重开吗 | 发票开错了怎么处理
乙方应当在收到货物后十日内支付全部货款。逾期付款的，每日按未付金额的万分之五支付违约金。 | 买方须于收货十天内付清价款，否则承担违约责任。
昨晚的比赛中，主队在下半场连进两球，以三比一获胜。赛后，主教练称赞了全队的防守。 | 央行宣布下调存款准备金率0.5个百分点，以保持流动性合理充裕。
本文提出一种基于注意力机制的文本匹配方法，并在两个公开数据集上进行了实验（见表2）。 | 实验结果表明，该模型的准确率优于已有方法。
春天来了，河边的柳树发了芽，孩子们在草地上放风筝。 | 受冷空气影响，北方大部地区将出现大风降温天气。
""".strip().splitlines()  # noqa: E501
]


def export(
    model: str | os.PathLike | None,
    output: str | os.PathLike,
    *,
    int8: bool = False,
    check: Source | None = None,
    **reading: Unpack[ReadOptions],
) -> dict[str, Any]:
    """Write an ONNX export that `load` and every command take. One that disagrees with `model` is refused.

    Returns the count of `pairs` compared, their `mean_difference` and `greatest_difference` in score, the count of
    `changed_labels`, and the `batch_drift`: the most that its batch mates moved a score.

    Args:
        model: A checkpoint folder or a Hub repository. None is the default model.
        output: A new or empty folder.
        int8: Store and multiply the weights as 8-bit integers.
        check: Your own pairs, of which up to 500 are compared as well as the built-in ones.
        reading: The fields of `ReadOptions`.
    """
    require_extra("onnx", "Exporting")
    from ..convert.onnx_graphs import write_graphs
    from .onnx_models import ENCODER_FILE, EXPORT_FORMAT, HEAD_FILE, graphs_digest, save_other_weights

    precision = "int8" if int8 else "fp32"
    own = None if check is None else read_pairs(check, labelled=False, **reading).shuffle(0)[:_MAX_CHECKED]
    with atomic_folder(output) as folder:
        network, tokenizer = load_weights(model, "Exporting")
        network.check_has_states("Exporting")
        source, config = TextSimilarityPipeline(network, tokenizer, device="cpu"), network.config
        # The last pair needs more than one window.
        pairs = [*SAMPLE_PAIRS, tuple("".join(side) * 2 for side in zip(*SAMPLE_PAIRS, strict=True))]
        if own is not None:
            given = zip(own["text"], own["text_pair"], strict=True)
            pairs += read_with_origins(source.read, zip(own["origin"], given, strict=True))
        expected = source(pairs)
        save_other_weights(network, folder)
        samples = tokenizer(SAMPLE_PAIRS, padding=True, return_tensors="pt")
        write_graphs(network, folder / ENCODER_FILE, folder / HEAD_FILE, (lambda: network(**samples)) if int8 else None)
        config.export = {"precision": precision, "format_version": EXPORT_FORMAT, "digest": graphs_digest(folder)}
        config.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        write_card(folder, config, tokenizer, hub_name(network.name_or_path))
        return _compare(load(folder, cache_bytes=0), pairs, expected, precision)


def _compare(exported: TextSimilarityPipeline, pairs: list, expected: list[dict], precision: str) -> dict[str, Any]:
    results = exported(pairs)
    differences, drift = _differences(results, expected), _differences(map(exported, SAMPLE_PAIRS), results).max()
    max_mean, max_difference = _LIMITS[precision]
    if differences.mean() > max_mean or differences.max() > max_difference or drift > _MAX_DRIFT:
        advice = " Export it without `int8=True`." if precision == "int8" else ""
        raise ValueError(
            f"The export disagrees with its model, so it was not kept. Scores differ by {differences.mean():.4f} on "
            f"average and by up to {differences.max():.4f}, where {max_mean} and {max_difference} are allowed, and "
            f"batch mates move them by {drift:.4f}, where {_MAX_DRIFT} is.{advice}"
        )
    return {
        "pairs": len(pairs),
        "mean_difference": float(differences.mean()),
        "greatest_difference": float(differences.max()),
        "changed_labels": sum(a["label"] != b["label"] for a, b in zip(results, expected, strict=True)),
        "batch_drift": float(drift),
    }


def _differences(results: Iterable[dict], others: list[dict]) -> np.ndarray:
    return np.array([abs(a["score"] - b["score"]) for a, b in zip(results, others, strict=False)])
