"""Model-written, model-labelled texts for the tests."""

import random
import string

PAIRS = [
    ("怎么退货", "如何申请退货"),
    ("忘记密码了怎么办", "今天天气怎么样"),
    ("如何开通VIP", "会员怎么开通？谢谢！"),
    ("快递几天能到", "我想修改收货地址"),
    ("运费是多少", "邮费怎么算"),
    ("你好。我的订单还没有发货，请问什么时候可以发货？已经等了五天，再不发货我就申请退款了。谢谢！", "好"),
    ("可以开发票吗", "发票怎么开"),
    ("😀", "账号被冻结了"),
]
LABELS = [1, 0, 1, 0, 1, 0, 1, 0]
TEXTS, TEXT_PAIRS = map(list, zip(*PAIRS, strict=True))

HAN = sorted({c for c in "".join(TEXTS + TEXT_PAIRS) + "鱼本院认为原告胜败诉" if "一" <= c <= "鿿"})
ALPHABET = [*HAN, *string.ascii_lowercase, *string.digits, *string.punctuation, "。"]

FOOTBALL = (
    "昨晚的联赛第十轮，主队在主场以三比一战胜了来访的对手。上半场双方互有攻守，主队前锋在第三十分钟接到传中，头球破门。"
    "下半场客队加强进攻，凭借一粒点球扳平比分。随后主教练连换两人，替补上场的中场球员在十分钟内连进两球，锁定胜局。"
    "赛后，主教练称赞了全队的防守，并表示球队的目标仍是夺得本赛季的冠军。凭借这场胜利，主队升至积分榜第二位。"
)
FOOTBALL_AGAIN = (
    "足球联赛本轮最受关注的一场比赛在周六结束，两支争冠球队二比二握手言和。开场不久，客队边锋突入禁区，低射得分。"
    "落后的一方没有慌乱，队长用一脚任意球把比分追平。易边再战，两队各入一球，门将也多次做出精彩扑救。"
    "现场四万多名球迷一直呐喊到终场哨响。双方教练都认为平局是公平的结果，冠军的悬念将保留到赛季的最后几轮。"
)
BAKING = (
    "做戚风蛋糕，先要把蛋黄和蛋清分开，盆里不能有水和油。蛋黄加入牛奶和玉米油搅匀，再筛入低筋面粉，拌到没有颗粒为止。"
    "蛋清分三次加糖，打发到能拉出直立的小尖角。把两种面糊轻轻翻拌在一起，倒入模具，震出大气泡。"
    "烤箱预热到一百五十度，烤大约五十分钟。出炉后立即倒扣，完全放凉再脱模，这样蛋糕才不会塌陷，口感也更加松软。"
)


def random_pairs(count, seed=0, longest=40):
    generator = random.Random(seed)

    def text():
        return "".join(generator.choices([*HAN, "。"], k=generator.randint(2, longest)))

    return [(text(), text()) for _ in range(count)]


def learnable_pairs(count, seed=0):
    """Rows of two texts and a label. A similar pair shares most of its characters."""
    generator = random.Random(seed)
    rows = []
    for row in range(count):
        length = generator.randint(4, 7)
        text, other = (generator.choices(HAN[:30], k=length) for _ in range(2))
        rows.append(("".join(text), "".join([*text[1:], other[0]] if row % 2 else other), row % 2))
    return rows


FOOTBALL_REWORDED = (
    "在昨天晚上进行的第十轮联赛中，主队坐镇主场，3比1击败客队。上半时两队有来有回，第30分钟，主队的前锋接传中后用头顶进一球。"
    "易边之后，客队攻势更猛，靠着一个点球把比分追平。"
)
# HierBert without what zhsim adds to the paper's form.
PLAIN = {
    "lexical_size": 0,
    "remove_common_direction": False,
    "lead_weight": 0,
    "unsplit_characters": 0,
    "threshold": 0.5,
}


def contract(amount):
    """Clauses that differ little from each other, as real ones do."""
    clauses = [f"第{n}条，乙方应当在第{n}期开始后十日内向甲方支付货款{1000 + 10 * n}元。" for n in range(1, 41)]
    clauses[24] = clauses[24].replace("1250", str(amount))
    return "\n".join(clauses)
