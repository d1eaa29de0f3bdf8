"""What a document cites, found by code. Nothing else is ever fetched."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt

from rebut.core.documents import Document

_ARXIV_ID = r"(\d{4}\.\d{4,5}(?:v\d+)?|[a-z-]+(?:\.[A-Z]{2})?/\d{7}(?:v\d+)?)"
_ARXIV = re.compile(
    rf"(?:arxiv[: ]\s?|(?:https?://)?(?:www\.|export\.)?arxiv\.org/(?:abs|pdf|html)/|10\.48550/arxiv\.){_ARXIV_ID}",
    re.IGNORECASE,
)
_DOI = re.compile(r"(?:doi:\s?|(?:https?://)?(?:dx\.|www\.)?doi\.org/)?(10\.\d{4,9}/\S+)", re.IGNORECASE)
_TAIL = r"[^\s<>\"`|{}\u2014\u201c\u201d\u3001\u3002\uff08\uff09\uff0c\uff1b]{1,2000}"
_MENTION = re.compile(
    rf"(?:(?:https?|ftp|file)://|www\.){_TAIL}|(?:doi\.org/|\b)10\.\d{{4,9}}/{_TAIL}|{_ARXIV.pattern}|[\w~./@+-]+",
    re.IGNORECASE | re.ASCII,
)
_UNDERSCORED = re.compile(r"(?<!\w)(__?)((?>[^_]{0,500}://)\S{1,2000}?)\1(?![.,]?[\w/-])")
_ANY_PATH = re.compile(r"[\w~./@+-]+")
_FILE_NAME = re.compile(r"\w\.[A-Za-z]\w{0,9}$|\w/\w")
_LONGEST_BLOCK = 50
_POSITION = re.compile(r"(#.*|::.*|:\d[\d:,-]*)$")


class Source(NamedTuple):
    kind: Literal["web", "arxiv", "doi", "file"]
    name: str
    """The same for every spelling of one source."""


class Mention(NamedTuple):
    source: Source
    written: str
    line: int


class Cited:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._named: dict[str, Source | None] = {}
        self._mentions: dict[Source, Mention] = {}
        self._words: dict[str, int] = {}
        """The line of each bare word. One may name a file, as LICENSE does."""
        self.plain: dict[Source, Mention] = {}
        """What a reader would take for a citation: not a picture, an example in a code block, or a mere word."""
        lines = document.text.split("\n")
        for written, first, role in dict.fromkeys(_candidates(document.text)):
            if role != "link" and not re.search("[./]", written):
                self._words.setdefault(written, first + 1)
            elif source := self._source(written):
                block = enumerate(lines[first : first + _LONGEST_BLOCK], first + 1)
                mention = Mention(
                    source, written, next((n for n, text in block if written in text), first + 1)
                )
                self._mentions.setdefault(source, mention)
                if source not in self.plain and self._is_plain(mention, role):
                    self.plain[source] = mention

    def match(self, said: str) -> Mention | None:
        """The citation that a model means by `said`, if the document has it."""
        said = said.strip()[:2000]
        parts = [part for part, _, role in _candidates(said) if role == "link" or _FILE_NAME.search(part)]
        for source in map(self._source, [said, *parts, _target({"href": said}), f"arxiv:{said}"]):
            if source in self._mentions:
                return self._mentions[source]
        word = _POSITION.sub("", said)
        if word in self._words and (source := self._file(word)) and self._document.holds(Path(source.name)):
            return Mention(source, word, self._words[word])
        return None

    def _source(self, written: str) -> Source | None:
        if written not in self._named:
            self._named[written] = remote_source(written) or self._file(written)
        return self._named[written]

    def _file(self, written: str) -> Source | None:
        path = _POSITION.sub("", written)
        if not path.strip("./") or re.search(r"[\0\n]|^(mailto|tel|data):", path) or len(path) > 1000:
            return None
        return Source("file", str(self._document.find(path)))

    def _is_plain(self, mention: Mention, role: str) -> bool:
        file = Path(mention.source.name)
        if role == "example" or file == self._document.file:
            return False
        if mention.source.kind != "file":
            return True
        if role == "link":
            return not (file.is_relative_to(self._document.root) and file.is_dir())
        return bool(_FILE_NAME.search(mention.written)) and self._document.holds(file)


def remote_source(written: str) -> Source | None:
    if re.search(r"\s", written.replace(": ", ":", 1)) and not _ARXIV.fullmatch(written):
        return None
    written = f"https://{written}" if written.startswith("www.") else written
    is_url = "://" in written
    address = written.partition("#")[0] if is_url else written
    doi = _DOI.fullmatch(unquote(address.partition("?")[0]) if is_url else address)
    if arxiv := _ARXIV.match(doi[1] if doi else address):
        return Source("arxiv", arxiv[1])
    if doi:
        return Source("doi", doi[1].lower())
    return Source("web", address) if is_url else None


class _Markdown(MarkdownIt):
    """Keeps every link as it was written."""

    def normalizeLink(self, url: str) -> str:
        return url

    def validateLink(self, url: str) -> bool:
        return True


def _candidates(text: str) -> Iterator[tuple[str, int, str]]:
    """Whatever may name a source, the line of its block from 0, and whether it is a link, prose or an example."""
    # Footnotes stay prose, indented text is as often a quotation as code, and an address may hold _ or *.
    parser = _Markdown().disable(["code", "emphasis"])
    definitions: dict[str, Any] = {}
    for block in parser.parse(text.replace("[^", "(^").replace("\r", " "), definitions):
        line = block.map[0] if block.map else 0
        for token in block.children or [block]:
            if token.type in ("link_open", "image"):
                yield _target(token.attrs), line, "link" if token.type == "link_open" else "example"
            elif token.content:
                role = "example" if token.type == "fence" else "prose"
                if token.type == "code_inline":
                    yield token.content, line, role
                content = re.sub(r"<img\b[^<>]*>", "", token.content)
                if token.type.startswith("html"):
                    content = content.replace("&amp;", "&")
                yield from ((word, line, role) for word in _words(content))
    for definition in definitions.get("references", {}).values():
        yield _target(definition), definition["map"][0], "prose"


def _target(link: Mapping[str, object]) -> str:
    target = str(link.get("href") or link.get("src") or "")
    return target if "://" in target else unquote(target)


def _words(text: str) -> Iterator[str]:
    for found in _MENTION.finditer(_UNDERSCORED.sub(r"\2", text)):
        yield _trimmed(found[0].partition("](")[0])
    yield from (word.rstrip(".") for word in _ANY_PATH.findall(text) if not word.isascii())


def _trimmed(word: str) -> str:
    """Without the sentence's punctuation, and without closing brackets that were opened before it."""
    unopened = {")": word.count(")") - word.count("("), "]": word.count("]") - word.count("[")}
    while (word := word.rstrip(".,;:!?'*")) and unopened.get(word[-1], 0) > 0:
        unopened[word[-1]] -= 1
        word = word[:-1]
    return word
