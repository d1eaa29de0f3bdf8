import re

import pytest

from rebut.cli import main


def test_help_starts_with_review_and_lists_every_command_in_a_group(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    groups = capsys.readouterr().out.partition("\noptions:")[0]
    listed = ", ".join(re.findall(r"^  (\w[\w-]*(?:, \w+)?)", groups, re.MULTILINE)).split(", ")
    main(["no-such-command"])
    known = re.findall(r"\w[\w-]*", re.search(r"choose from (.*)\)", capsys.readouterr().err)[1])
    assert (listed[0], listed) == ("review", known)
