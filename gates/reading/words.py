"""Word lists that cost nothing to load, unlike regular expressions of their size."""

# ruff: noqa: RUF001

import re

FILLER = """
a an the this that these those it its is are was were be been being am do does did doing have has had i me
my we us our you your they them their he she to of in on at for with from by as and or but so not no if then
than there here can could would should will must may might please just really very also too up out about
into over some any all more most much bit little now what which who how why when where while because though
still only s t m ve ll d re don doesn isn aren won didn couldn wasn cannot let want need like get got go
и в во на с со к по из за от до для о об у а но или не ни нет же бы ли что чтобы как это этот эта эти этой
этом этого то так там тут здесь я мы ты вы он она оно они мне нам наш* мой его её ее их все всё весь уже еще
ещё очень пожалуйста надо нужно можно был был* быть есть при без
的 了 吧 吗 呢 啊 一下 一个 一些 一点 这个 那个 这些 这 那 请 帮我 帮忙 给我 我们 我 你 把 给 在 是 和 与 也
都 就 很 太 得 个 些 点
"""


def plain(text: str) -> str:
    """Lower-case words with one space on each side."""
    return " " + " ".join(re.findall(r"\w+", text.lower().replace("ё", "е"))) + " "


def is_chinese(word: str) -> bool:
    return "\u4e00" <= word[0] <= "\u9fff"


def take(words: str, text: str) -> tuple[int, str]:
    """How many of `words` stand in a plain text, and the text without them.

    `_` joins a phrase and `*` ends a stem. Chinese, which has no spaces, matches anywhere.
    """
    count = 0
    for word in words.split():
        needle = word.replace("_", " ")
        if not is_chinese(word):
            needle = f" {needle[:-1]}" if word.endswith("*") else f" {needle} "
        start = text.find(needle)
        count += start >= 0
        while start >= 0:
            end = start + len(needle) if is_chinese(word) else text.find(" ", start + len(needle) - 1)
            text = f"{text[:start]} {text[end:]}"
            start = text.find(needle, start)
    return count, text


def content(text: str) -> list[str]:
    """The words of a plain text that carry meaning. Chinese comes in pairs of characters."""
    rest = take(FILLER, text)[1]
    runs = re.findall(r"[a-zа-я0-9_]+|[^\sa-zа-я0-9_]+", rest)
    return [
        word
        for run in runs
        for word in ([run[i : i + 2] for i in range(0, len(run), 2)] if is_chinese(run) else [run])
    ]
