"""Score date resolution on a folder of `<language>.jsonl` files.

Each line has `text`, `saidAt`, `phrase`, `start` and `end` (exclusive).
Usage: python benchmarks/dates.py FOLDER [--show]
"""

import argparse
import json
from collections import Counter
from datetime import date, datetime, timedelta
from pathlib import Path

from backscroll.language.dates import DatePhrase, find_dates

VERDICTS = ("agreed", "coarser", "unresolved", "wrong")
CREDIT = "The figures in docs/language.md use phrases from Microsoft's Recognizers-Text specs (MIT)."


def phrases_over(case: dict[str, str]) -> list[DatePhrase]:
    """Return what was found on the labelled words, or anywhere if the label does not quote the text."""
    found = find_dates(case["text"], datetime.fromisoformat(case["saidAt"]))
    start = case["text"].lower().find(case["phrase"].lower())
    end = start + len(case["phrase"])
    return [phrase for phrase in found if start < 0 or (phrase.start < end and start < phrase.end)]


def verdict(case: dict[str, str], found: list[DatePhrase]) -> str:
    if not found:
        return "unresolved"
    first, end = date.fromisoformat(case["start"]), date.fromisoformat(case["end"])
    last = end - timedelta(1)
    if any((phrase.first, phrase.last) == (first, last) for phrase in found):
        return "agreed"
    return "coarser" if any(phrase.first <= first and last <= phrase.last for phrase in found) else "wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="print every phrase that was not agreed")
    arguments = parser.parse_args()
    files = sorted(arguments.folder.glob("*.jsonl"))
    if not files:
        parser.error(f"{arguments.folder} holds no .jsonl file")
    print(f"{'language':<10}", *(f"{name:>10}" for name in ("phrases", *VERDICTS)))
    for file in files:
        counts: Counter[str] = Counter()
        for line in filter(str.strip, file.read_text(encoding="utf-8-sig").splitlines()):
            case = json.loads(line)
            found = phrases_over(case)
            counts[result := verdict(case, found)] += 1
            if arguments.show and result != "agreed":
                labels = [phrase.label for phrase in found]
                print(f"  {result}: {case['phrase']!r} is [{case['start']}, {case['end']}), found {labels}")
        print(f"{file.stem:<10}", *(f"{n:>10}" for n in (counts.total(), *(counts[v] for v in VERDICTS))))
    print(CREDIT)


if __name__ == "__main__":
    main()
