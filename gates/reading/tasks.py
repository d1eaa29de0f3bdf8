"""What a person's prompt is: a concrete task, a vague one, or a word to carry on."""

# ruff: noqa: RUF001

import re

from rebut.gates.reading import vocabulary
from rebut.gates.reading.words import content, plain, take

_MAX_CHARACTERS = 6000
_MAX_CLAUSES = 40
_SENTENCE_END = r"[.!?]\s+|[。！？\n]"
_CLAUSE_END = r"[;:,]\s|[；：，]| [-—–] | by (?=\w+ing\b)"
_VALUE = r"(?a)(?<![\w.])(?<!version )\d(?!\d*x\b)|(?<![\w-])--?[a-z]|#[0-9a-f]{3}|[a-z](?:Error|Exception)"
_NAME = r"(?a)[a-z][A-Z]|[a-zA-Z]_[a-zA-Z]|\.[a-z]{2}|\w\(|^/\w|\w/\w+/|^(?!API|REST|CSS|CLI|SEO|MVP|CRM|CRUD)[A-Z]{3}"
# "Don't just do it" waives nothing, and "don't ask the user for a password" is about the product.
_NOT_A_WAIVER = r"(?:don t|do not|never|не) (?:just|просто) |不要直接|别直接|ask(?:ing)? (?:the|users?|for) "


def is_vague(task: str) -> bool:
    """Vague unless some sentence, or some clause of one, says what to change and what the result should be."""
    task = task[:_MAX_CHARACTERS]
    sentences = re.split(_SENTENCE_END, task)[:_MAX_CLAUSES]
    clauses = [clause for sentence in sentences for clause in re.split(_CLAUSE_END, sentence)][:_MAX_CLAUSES]
    # The more wishes a task holds, the likelier it is that a detail in it is mere background.
    wishes = min(take(vocabulary.FUZZY, plain(task))[0], 4)
    return not any(
        _weigh(part, wishes) >= 2 + max(wishes - 1, 0) / 4
        for part in dict.fromkeys([*clauses, *sentences, task])
    )


def _weigh(clause: str, wishes: int) -> float:
    """How much a clause pins down."""
    pieces = re.split(r"([\w./(-]+)", clause, flags=re.ASCII)
    names = [piece for piece in dict.fromkeys(pieces[1::2]) if re.search(_NAME, piece[:200])]
    text = plain("".join(" " if piece in names else piece for piece in pieces)).replace(" set up ", " add ")
    fuzzy, text = take(vocabulary.FUZZY, text)
    parts = take(vocabulary.PARTS, text)[0]
    values = len(re.findall(_VALUE, clause)) + take(vocabulary.PROPERTIES, text)[0]
    is_remark = take(vocabulary.PEOPLE, text)[0]
    exact, text = take(vocabulary.EXACT, text)
    opened, text = take(vocabulary.OPEN, text)
    conditions, text = take(vocabulary.CONDITIONS, text)
    generic, text = take(vocabulary.GENERIC, text)
    details = len(set(content(text))) + len(names)
    weight = (min(details, 4) + min(parts, 2) + min(len(names), 2)) / 2 + min(values, 2)
    weight += 0.25 * bool(generic) + 0.75 * bool(conditions) - 1.5 * fuzzy
    if exact and details:
        return weight + (1.75 if len(clause) < 400 or not wishes else 0)
    return weight if opened else weight - (2 if is_remark else 1.25 if wishes else 0.25)


def is_continuation(prompt: str) -> bool:
    """Assent, a choice among options or a short answer, with no new request in it."""
    if len(prompt) > 300:
        return False
    text = take(vocabulary.WAIVERS, plain(prompt))[1]
    says_yes = text.startswith((" yes ", " yeah ", " yep ", " да ", " 是的", " 对 "))
    moves_on = take(vocabulary.MOVING_ON, text)[0]
    assents, text = take(vocabulary.ASSENT, text)
    wishes, text = take(vocabulary.FUZZY, take(vocabulary.ASIDES, text)[1])
    requests, text = take(vocabulary.OPEN, text)
    orders, text = take(vocabulary.EXACT, text)
    details = sum(len(word) > 1 and not word.isdigit() for word in content(text))
    if says_yes and not moves_on:
        return details <= 6
    if wishes or requests or orders:
        # "Fix it" can only mean what was just discussed.
        return requests + orders == 1 and not (wishes or details or moves_on)
    return not details or (not prompt.rstrip().endswith(("?", "？")) and details <= (6 if assents else 2))


def waives_questions(prompt: str) -> bool:
    text = plain(re.sub(r'"[^"\n]*"|“[^“”\n]*”|«[^«»\n]*»', " ", prompt[:_MAX_CHARACTERS]))
    text = re.sub(_NOT_A_WAIVER, " x ", text)
    return bool(take(vocabulary.WAIVERS, text)[0])
