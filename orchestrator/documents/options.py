"""What a caller may ask of a check on a document."""

from collections.abc import Sequence

from rebut.core.documents import Document
from rebut.core.errors import UsageError
from rebut.core.git import Git
from rebut.core.settings import Index, Settings
from rebut.options import Options, setting_flags, working_settings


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


def document_settings(document: Document, options: DocumentOptions) -> Settings:
    settings = working_settings(Git(document.root), setting_flags(options))
    if settings.model == "none":
        raise UsageError("checks on documents need a model, and the model is none; name a model")
    return settings
