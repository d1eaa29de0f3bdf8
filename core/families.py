"""Tells a model's family from its name, so that a second opinion really is one."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

# A derived model's name holds its base's too, as in deepseek-r1-distill-qwen. So the leftmost match counts.
_MARKS = {
    "openai": r"(chat)?gpt(?!-?(neo|j\b|q\b|4all))|codex|o[1-9](?![a-z\d])",
    "anthropic": r"claude|opus|sonnet|haiku",
    "google": r"gemini|(code)?gemma",
    "deepseek": r"deepseek|dsh\b",
    "qwen": r"(code)?qwen|qwq|qvq",
    "meta": r"(code)?llama(?!\.?cpp|file|-?server)",
    "mistral": r"(mis|mix|minis|magis|codes|devs|pix)tral",
    "xai": r"grok",
    "moonshot": r"kimi|moonshot",
    "zhipu": r"(chat)?glm",
    "minimax": r"minimax",
    "cohere": r"command-?[ar]\b",
    "microsoft": r"phi-?\d",
    "amazon": r"nova-|titan",
    "ibm": r"granite",
    "bytedance": r"doubao",
    "baidu": r"ernie",
    "tencent": r"hunyuan",
}
_FAMILY = re.compile("|".join(f"(?<![a-z])(?P<{family}>{mark})" for family, mark in _MARKS.items()))
_CODING_AGENT = re.compile(r"^(claude|codex|gemini|dsh):(.*)")


def family_of(name: str, declared: Mapping[str, str]) -> str | None:
    """None when it is unknown. `declared` maps names or globs to families, and goes first."""
    name = name.strip().lower()
    for pattern, family in declared.items():
        if fnmatchcase(name, pattern.lower()):
            return family_of(family, {}) or family.strip().lower()
    if name in _MARKS:
        return name
    if agent := _CODING_AGENT.match(name):  # it can be pointed at any model
        return family_of(agent[2] or agent[1], declared)
    # What comes before the last slash may be a router or a host, which says nothing of the model.
    match = _FAMILY.search(name.rpartition("/")[2])
    return match.lastgroup if match else None
