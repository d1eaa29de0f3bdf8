"""A program: a PDF on standard input, its pages' text as JSON out. It stops once past the characters in argv."""

import io
import json
import sys

from pypdf import PdfReader

if __name__ == "__main__":
    pages, left = [], int(sys.argv[1])
    for page in PdfReader(io.BytesIO(sys.stdin.buffer.read())).pages:
        pages.append(page.extract_text())
        if (left := left - len(pages[-1])) < 0:
            break
    json.dump(pages, sys.stdout)
