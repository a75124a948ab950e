"""Random text that is hard on Unicode code."""

from common import digest, np

ALPHABETS = (
    *["etaoinshr", "etaoinshrdlucmwfgypb", "etaoinETAOIN"] * 3,
    "0123456789",
    "aeiouéèüñçßøåÉÜÅǅǰıİſẞ",
    "αβγοσςΣΣΑΟΩάΐᾳᾷ'.",
    "абвгдеёйЖЙЯ",
    "ابتسلمُِّﷺ",
    "אבגשָּׁ",
    "कखगड़नऩािो़्",
    "กขคำุ่้ๆ",
    "中文字日本語豈𠀋",
    "あかがカｶﾞー゙",
    "한국어가\u1100\u1161\u11a7\u11a8ㄱㅏ",
    "😀👍🏽👩\u200d💻❤\ufe0f🇫🇷🥲🫠",
    "aeo\u0300\u0301\u0308\u0323\u0327\u0338\u0344\u0345\u034f\u1ac1",
    "ﬁ½²Ⅳ™ＡＢ①㎒ª\u00ad\u200b",
    ".,!?'-#$(«»—…¿。、",
    "\x01\x7f\x85\ufeff\ufffd\uffff\ue000▁",
)
GAPS = (*[" "] * 12, "", "", "  ", ", ", ". ", "\t", "\n", "\u00a0", "\u1680", "\u2003", "\u3000", " ##")
BROKEN = (
    b"\x80",
    b"\xff",
    b"\xc3",
    b"\xc0\x80",
    b"\xe2\x82",
    b"\xed\xa0\x80",
    b"\xf0\x9f\x98",
    b"\xf4\x90\x80\x80",
    b"\0",
)


def random_word(d):
    alphabet = d.pick(*ALPHABETS)
    return "".join(d.pick(*alphabet) for _ in range(d.int(1, 120 if d.chance(0.005) else 7)))


def random_line(d, most_words=8):
    line = b""
    for _ in range(d.int(0, most_words)):
        line += random_word(d).encode()
        if d.chance(0.04):
            line += d.pick(*BROKEN)
        if d.chance(0.04):
            line += chr(d.int(1, 0x1FFFF)).encode(errors="surrogatepass")
        line += d.pick(*GAPS).encode()
    return line.rstrip(b"\0")  # NumPy would drop it.


def random_lines(d, count, most_words=8):
    return np.array([random_line(d, most_words) for _ in range(count)])


def fetch_all(g, **named):
    """Fetch each tensor, or each of a list, with hashes for strings."""
    for name, value in named.items():
        g.out(**{name: [digest(item) for item in value] if isinstance(value, (list, tuple)) else digest(value)})
