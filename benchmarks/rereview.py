"""What share of its tokens a review sends again after a one-file edit: python benchmarks/rereview.py"""

import tempfile
from pathlib import Path

from schedule import Model, make_change, script

import rebut

with tempfile.TemporaryDirectory() as folder, Model() as model:
    repo = make_change(Path(folder), files=50, lines=200)
    script(model)
    options = {"model": "scripted", "base_url": model.url}
    whole = rebut.review(repo.root, **options).usage.input_tokens
    for number in (0, 17, 49):
        with (repo.root / f"pkg/m{number}.py").open("a") as file:
            file.write("def added(x):\n    return f1_1(x)\n")
        again = rebut.review(repo.root, **options).usage.input_tokens
        print(f"after an edit to file {number}: {again:,} of {whole:,} tokens, {again / whole:.1%}")
