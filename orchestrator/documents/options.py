"""What a caller may ask of a check on a document."""

from collections.abc import Sequence

from rebut.core.documents import Document
from rebut.core.errors import UsageError
from rebut.core.git import Git
from rebut.core.settings import Index, Settings, load_settings
from rebut.options import MAX_BRIEF_CHARS, Options, chat_model
from rebut.project import Project


class DocumentOptions(Options, total=False):
    allow_hosts: Sequence[str] | None
    """Each HOST or HOST:PORT that may be fetched though its address is private."""
    fetch_seconds: float | None
    max_rounds: int | None
    indexes: Sequence[Index] | None
    arxiv_url: str | None
    crossref_url: str | None
    doi_url: str | None
    openalex_url: str | None
    openalex_api_key: str | None


def brief_of(options: DocumentOptions) -> str:
    if len(brief := options.get("brief") or "") > MAX_BRIEF_CHARS:
        raise UsageError(f"the brief is longer than the limit of {MAX_BRIEF_CHARS:,} characters; shorten it")
    return brief.encode(errors="replace").decode()


def document_settings(document: Document, options: DocumentOptions) -> Settings:
    flags = {name: value for name, value in options.items() if name not in ("brief", "limiter", "on_event")}
    if chat := chat_model(options):
        flags["model"] = (
            getattr(chat, "model_name", None) or getattr(chat, "model", None) or type(chat).__name__
        )
    settings = load_settings(document.root, flags, Project(Git(document.root)).read)
    if settings.model == "none":
        raise UsageError("checks on documents need a model, and the model is none; name a model")
    return settings
