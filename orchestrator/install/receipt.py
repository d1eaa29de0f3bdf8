"""What rebut wrote in this clone, which tells its old edits from the user's. It holds nothing of theirs."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rebut.core.errors import UsageError
from rebut.core.files import read_at_most, replace_file
from rebut.install.document import Found
from rebut.install.edits import Edit

FORMAT = 1
_MOST_BYTES = 10_000_000


class _Versioned(BaseModel):
    format: int = FORMAT


class Receipt(_Versioned):
    written: dict[str, list[Edit]] = {}
    found: dict[str, Found] = {}
    empty_folders: set[str] = set()

    @classmethod
    def read(cls, file: Path) -> "Receipt":
        """Empty if it is missing or damaged. Without one, rebut only touches less."""
        data = read_at_most(file, _MOST_BYTES) or b"{}"
        with suppress(ValidationError):
            if (version := _Versioned.model_validate_json(data).format) > FORMAT:
                raise UsageError(f"{file} has format {version}, and this rebut reads {FORMAT}; upgrade rebut")
            return cls.model_validate_json(data)
        return cls()

    def write(self, file: Path) -> None:
        with suppress(OSError):  # an agent's sandbox may guard git's folder
            if self.written:
                replace_file(file, self.model_dump_json().encode())
            else:
                file.unlink()
