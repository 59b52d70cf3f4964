"""Rewrites a text so that two are equal only when all that differs between them is known to be harmless.

Whatever no rule names stays, so a difference that nobody thought of keeps two rows apart.
"""

from itertools import accumulate

import regex
import rjieba

from .notation import BREAK, NUMERALS, with_breaks, with_digits, without_breaks

MAX_QUESTION_CHARACTERS = 60
_UNASSIGNED_PLANE = 0x40000  # no rule matches a character that is moved there

_START, _END = "(?<=^|,)", "(?=,|$)"
_ASKING = "(?:什么|哪|怎么|多少|多久|几|谁)"
_AFFIRMED = "(?<![不没未])"
_DEVICE = "(?:电脑|手机|平板|电视|淘宝|微信|京东|qq|百度|论坛|贴吧)"
_GREETING = "你好|你们好|大家好|哈喽|嗨|嗯|亲|在吗|在不在|打扰一下|打扰了|不好意思|各位"
_THANKS = (
    "(?:非常|万分)?(?:谢谢|多谢|感谢)(?:你|大家|各位)?|麻烦(?:你|了)+|拜托|辛苦"
    "|急+|急求|在线等|求解答?|求助|求指教|求大神|如题|谁知道|问"
)
_ASPECT = "(?:功效|作用|用途|好处|坏处|危害|区别|不同|特点|症状|意义|含义|寓意|要求|影响|原因|方法|技巧|关系)"

# Each word, with the patterns that mean it. Of two that start at one place, the earlier counts.
_SYNONYMS = {
    "要不要": "需不需要|需要不需要",
    "能不能": "可不可以|可以不可以|可否|能否",
    "有没有": "有木有|有无",
    "为什么": "为啥|为何|为神马",
    "什么时候": "什么时间|啥时候|啥时间|(?<![如任几为])何时",
    "怎么": "怎么样|怎样|如何|咋样|咋么|咋|肿么",
    "哪里": "哪儿|哪里|(?<=[在去])哪(?![个些种一位家款年天月国条])|哪[个些]地方|(?<!是)什么地方|何处"
    "|那里(?!.{0,60}[吗么])|[哪那](?=能|可以|买|下载)|哪(?=[,啊呀呢]|$|有|看|找)",
    "什么": "啥|神马|甚么",
    "哪": "那(?=[个些种款家])(?!.{0,60}[吗么谁])",  # as it is often typed
    "多久": "多长时间|多少时间|多久时间",
    "能": "可以|能够",
    "要": "需要",
    "应该": "应当",
    "没": "没有(?=[^,])",
    "不能": "无法",
    "不正确": "错误(?=的(?:是|有|一项|选项))",
    "下列": "以下(?=[哪说选各关属]|对于|有关|不[属是正])|下面(?=[哪说选各])",
    "和": "(?<![参给赠])与|跟(?![团踪随单])",
    "或": "或者|或是",
    "用": "使用",
    "让": "使(?![命馆者徒])",
    "你": "您",
    "这": "这一?[个张部首款种本只](?![月星礼])",
    "里": "里面|里边|中(?=的|哪|谁|怎|如何)",
    "时": "的时候",
    "后": "(?<=[^,]{2})[之以]后",
    # The degree is idle only where a text asks what is good.
    "好": f"(?:比较|[才很最更])?好(?<=(?:{_ASKING}|[啥咋]|如何|怎样|那[个种家款里]).{{0,30}})"
    "(?:(?:用|一?点|一?些)(?=[,的呢啊呀]|$))?|(?:比较|很)好(?=.{0,30}(?:什么|哪|吗))|好用(?=[吗么])",
    "忘": "忘记",
    "改": "修改|更改",
    "买": "购买|(?<=哪里?)有得?卖",
    "赚钱": "挣钱",
    "总": "总是|老是",
    "多少钱": "(?<!充)值多少钱",
    "起名": "[起取]名字?",
    "起": "取(?=一?个|什么名)",
    "这么": "那么(?<=(?:怎么|为什么).{0,12})",
    "类似": "类似于",
    "歌": "歌曲",
    "图": "图片",
    "女孩": "女孩子",
    "男孩": "男孩子",
    "牌子": "品牌",
    "方法": "办法",
    "区别": "差别|不同点|不同之处",
    "英语": "英文",
    "账": "帐(?=[号户单])",
}
_SYNONYM = regex.compile("|".join(f"({pattern})" for pattern in _SYNONYMS.values()))
_STANDARD_WORDS = ["", *_SYNONYMS]

# All three kinds are dropped only as whole words: the 请 of 请假 and the 吧 of 酒吧 are none.
_COURTESIES = [
    f"{_START}(?:{_GREETING}|{_THANKS})[啊呀了啦哦]?(?:,|$|(?=请问))",
    "^你好(?![像看美帅棒坏厉的])(?=[^,]{4})|(?<=[^,说]{4})(?:谢谢|多谢|在线等)[啊了啦]?$",
    f"{_START}(?:我?想|麻烦)?(?:请问|请教|(?:咨询|问)(?=一?下|问))(?:一?下|问)?(?:大家|各位)?,?(?=[^,]{{2}})",
    f"{_START}(?:我想(?:问|知道)|(?:有?谁|有人|有没有人|大家)知道|谁能?告诉我|你们(?:说|觉得)|(?:麻烦|请|谁能?)?帮我),?(?=[^,]{{3}})",
    f"{_START}(?:请|[跪急]?求(?:[问助教]|大家|大神)?|想?[寻找](?=[一几]))(?![^,]{{0,3}}(?:多少|怎么|要)),?(?=[^,]{{3}})",
    f"(?<=[^,])[啊呀呢吧哦啦哇哈呐吖阿嘞哒咯呗哟噢喔]+{_END}|(?<=[^,]{{4}})[啊呀]",
]
_PARTICLES = [
    "(?<![不没得为除]|怎么)了(?![吗解])",  # 发货了吗 is not 发货吗
    r"(?<=[^\d第,])一下|到底(?=[^,])|究竟",
]
# A question is the same without these, which a contract may not be.
_FILLERS = [
    "关于|有关(?=[^,系吗的联])|类(?=的|小说|电影|游戏)|(?<=(?:推荐|介绍)下?)(?:[一几]?[个些点部款首本]|下)",
    "(?<=[开找起是做])[一1]?个|(?<=有)一些|^(?:一些|一?个(?=好))|^谁有(?=[^,]{4})|,谁有$",
    f"{_AFFIRMED}(?:都(?![不没])|还(?=能|有{_ASKING}))|^如果(?=.*(?:{_ASKING}|吗))",
    f"(?<=^|为什么|怎么)我(?=[^,们和是国]{{3}})|(?<!{_ASKING})自己(?=的)|(?<=怎么让)自己|^给我(?=推荐|介绍|起)",
    f"(?<=(?<!为){_ASKING}[^,不没]{{0,12}})(?:才能?|能)(?![^,]*[不没吗])(?=[^,])",
    f"{_AFFIRMED}(?:(?:应?该|要)+(?=怎么)|该(?<!应该)(?=.什么)|要(?=多少钱|多久|什么时候))",
    "(?<=为什么[^,不没]{0,12}|什么时候)会(?=[^,])",
    f"{_AFFIRMED}(?:[去到从](?=哪里[^,的])|从(?=[^,]{{2,6}}到)|在(?=[^,]{{2}}))",
    "(?<=哪里)有(?=[^,]{2})|(?<!没)有(?=哪里[^,])",
    rf"(?<={_DEVICE}|世界|历史|网站|平台|图)上(?!网)|(?<=[^\d{NUMERALS}哪那这公,])里|(?<=人生|生活|游戏)中|这(?=世界)",
    f"{_AFFIRMED}(?:用(?={_DEVICE}[^,]{{2}}|[英日韩法德俄][语文]怎么|什么软件)|[用买](?=(?:什么|哪个)牌子))",
    "(?<=怎么能?)(?:把|让(?=[^,]+变))|(?<=送)给|指(?=的?是?什么)|(?<=是)指|效果(?=好$)",
    f"(?:现在|目前)(?=[^,的]{{0,12}}(?:{_ASKING}|有))|还(?=有.*好[看玩听])",
    f"(?<!不)一般(?=都?是?要?(?:{_ASKING}|在))|(?<=类似.+)[这那]样(?=的)",
]
_COURTESY, _PARTICLE, _FILLER = (regex.compile("|".join(kind)) for kind in (_COURTESIES, _PARTICLES, _FILLERS))
_DE = regex.compile("(?<![目标打])的(?![士确])")
_RELATIVE = "(?:[爸妈爷奶哥姐弟妹叔舅姑]{2}|[父母]亲|儿子|女儿|老师|学生|朋友)"
_KINSHIP = regex.compile(f"(?<={_RELATIVE})的{_RELATIVE}")

_YES_OR_NO = regex.compile(r"(\p{Han}{1,2})[不没]\1|有没(?=[^,])|是否")
_PRAISE = "(?<![不友爱治修还])好(?:[看玩听吃喝的]|$)"
_QUESTION_FORMS = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in [
        (f"(?<![什怎那这多要干])[么嘛]{_END}|(?<=了)没有?{_END}|(?<=[能会要][^,不]+)不$", "吗"),
        (f"(?<=(?:有什么|有哪些|怎么|哪里)[^,]{{0,30}})吗{_END}", ""),
        (f"怎么{_END}|(?<=^(?:(?!{_ASKING})[^,不])+)好吗$", "如何"),  # 理财怎么样 is not 怎么理财
        ("^哪一?[个些种]是(.+)", r"\1有哪些"),  # which ones there are, and not what the word means
        (f"是哪些{_END}", "有哪些"),
        ("哪一?[个些种款项家部]|什么样的?", "什么"),
        (f"(?<=[^,]{{3}})(?:叫什么(?:名字?)?|名字[是叫]什么|是什么名字){_END}", "是什么"),
        ("^什么(?:是|叫做?)([^,]+)", r"\1是什么"),
        (f"(?<!没)(?:有什么({_ASPECT})|({_ASPECT})有什么){_END}", r"\1\2是什么"),
        ("(?<!为)是?什么(意思)$|(?<![不还])是什么([^,的]{1,4})$", r"的\1\2是什么"),
        ("谁是([^,]+)$", r"\1是谁"),
        ("^([^,]+)是谁([^,的]{1,2})的?$", r"谁\2\1"),
        ("^什么([^,]{2})(最[^,]+)$", r"\2\1是什么"),
        ("(?<=哪里(?:买|看|找|下载))到", ""),
        ("([用玩开看打吃])不了", r"不能\1"),
        ("^([^,]{4,})谁有$", r"\1"),
        ("^([^,]{2,}),?能吗$", r"能\1吗"),
        ("^([^,]*)(?<!没)有什么([^,]+的[^,]+|(?<=.{5})[^,的好]{2})$", r"\1的\2有什么"),
        (
            "(?<=的[^,]{2,})(?<!没)有(?:什么)?$",
            "是什么",
        ),  # 水果有哪些 is not 水果是什么, which asks what the word means
        ("(?<!没)有(?=(?:什么|谁)[^,]{3})|(?<=^[^,]{4,})(?<!没)有(?=谁$)", ""),
        # 有好看的电影吗, 什么电影好看 and 好看的电影 all ask to be told of some.
        (f"(?<!没)有({_PRAISE}[^,]+)吗$", r"\1"),
        (f"有?(?<![为给向对比和])什么(?!时候)(?=[^,]*{_PRAISE})|(?<={_PRAISE}[^,]*)[有是]什么$", ""),
        (f"(?<=[^,]{{2}})(?<![不没还但于总要凡])(?:指的?)?是(?:什么)?{_END}", ""),  # as in 首都是（ ）
        (f"(?<![不没还但于总要凡])是(?=[^,]*(?:{_ASKING}|吗|还是))|(?<={_ASKING}[^,不还]*)是", ""),
    ]
]

# Where a text asks about words, each of them counts: 啊的拼音, 谢谢用英语怎么说.
_HOW = "(?:怎么样?|怎样|如何|咋)"
_ABOUT_WORDS = regex.compile(
    rf"""(?<=.)[的用]?(?:
        (?:[英日韩法德俄][语文]|拼音|繁体字?|大写)(?:{_HOW}[说写读讲拼打]|是?什么(?!意思)|(?=[,?。]*$))
        | (?:拼音|读音|笔顺|笔画|部首|偏旁|词性|[近反同]义词|组词|造句|翻译|[上下]一?句)(?:是?什么|有哪些)?
        | {_HOW}(?:[读念拼]|组词|造句|翻译) | (?<=^.{{1,2}}){_HOW}写 | (?<=^.{{1,4}})(?:是?[什啥]么?意思|意思是什么)
    )[啊呀呢]? | ^请问 | ^翻译""",
    regex.VERBOSE,
)
_QUOTED = regex.compile(
    r"(?<=“)[^”]{1,200}(?=”)|(?<=[《「『])[^》」』]{1,200}(?=[》」』])"
    r"""|"[^"]{1,200}"|(?<=‘)[^’]{1,200}(?=’)"""
)
_QUOTED_CHARACTER = regex.compile(rf"(?![{NUMERALS}])\p{{Han}}|(?<=^\W*)[^\w\"](?=\W*$)")
_BETWEEN_NUMBERS = regex.compile(rf"[\d{NUMERALS}]{{2}}")
_HAN = regex.compile(r"\p{Han}")
_SHIELDED = regex.compile("[\U00040000-\U0004ffff]")


def without_courtesies(normalized: str) -> str:
    """Without greetings, thanks and closing particles, unless they are all that there is."""
    return _drop_words(_COURTESY, with_breaks(normalized).replace("您", "你")).strip(BREAK) or normalized


def canonical(normalized: str) -> str:
    """The wording that `normalized` shares with its duplicates, and with no other text."""
    text = with_breaks(_shield_mentions(normalized))
    text = _SYNONYM.sub(lambda word: _STANDARD_WORDS[word.lastindex or 0], text)
    text = _drop_words(_COURTESY, text).strip(BREAK) or text
    text = _drop_words(_PARTICLE, BREAK.join(map(_asking_with_ma, text.split(BREAK))))
    if len(text) <= MAX_QUESTION_CHARACTERS:
        text = _drop_words(_FILLER, text)
        for pattern, replacement in _QUESTION_FORMS:
            text = pattern.sub(replacement, text)
    text = without_breaks(_SHIELDED.sub(_unshielded, with_digits(_DE.sub(_de_between_two_things, text))))
    # Of 好的 and 好吧, or of marks alone, too little is left to go by.
    if len(text) < 2 or not any(map(str.isalnum, text)):
        return with_digits(normalized.strip().rstrip("。.!?")) or normalized
    return text


def _shield_mentions(text: str) -> str:
    """Hides from the rules the words that a text quotes, or asks about."""

    def shield(pattern: regex.Pattern[str], words: str) -> str:
        return pattern.sub(lambda found: chr(ord(found[0]) + _UNASSIGNED_PLANE * (found[0] <= "\uffff")), words)

    text = _QUOTED.sub(lambda quoted: shield(_QUOTED_CHARACTER, quoted[0]), text)
    cues = list(_ABOUT_WORDS.finditer(text)) if len(text) <= MAX_QUESTION_CHARACTERS else []
    if all(cue[0] == "请问" for cue in cues):
        return text
    characters = list(shield(_HAN, text))
    for cue in cues:
        characters[cue.start() : cue.end()] = cue[0]
    return "".join(characters)


def _unshielded(character: regex.Match[str]) -> str:
    return chr(ord(character[0]) - _UNASSIGNED_PLANE)


def _asking_with_ma(clause: str) -> str:
    """能不能退 is 能退吗, unless the clause has another word that 吗 could be asking about."""
    found = _YES_OR_NO.search(clause)
    if not found or regex.search("[是能不]", (before := clause[: found.start()]) + clause[found.end() + 1 :]):
        return clause
    after = clause[found.end() :].removesuffix("吗")
    verb = found[1] or ("有" if found[0] == "有没" else "" if after[:1] in "能有要会支可属包存" else "是")
    return f"{before}{verb}{after}吗"


def _drop_words(pattern: regex.Pattern[str], text: str) -> str:
    if not pattern.search(text):
        return text
    cuts = {0, *accumulate(map(len, rjieba.cut(text, False)))}
    return pattern.sub(lambda found: _gap(found) if cuts.issuperset(found.span()) else found[0], text)


def _gap(found: regex.Match[str]) -> str:
    """What a dropped word leaves: 三的二倍 has two numbers."""
    text, (start, end) = found.string, found.span()
    return BREAK if _BETWEEN_NUMBERS.fullmatch(text[start - 1 : start] + text[end : end + 1]) else ""


def _de_between_two_things(found: regex.Match[str]) -> str:
    """北京的大学 is not 北京大学, nor 爸爸的妈妈 爸爸妈妈."""
    text, (start, end) = found.string, found.span()
    before, after = rjieba.cut(text[max(0, start - 4) : start], False), rjieba.cut(text[end : end + 4], False)
    joined = rjieba.tag(before[-1] + after[0], False) if before and after else []
    is_name = len(joined) == 1 and joined[0][1] == "nt"
    return found[0] if is_name or _KINSHIP.match(text, start) else _gap(found)
