"""Writes the table of day periods that the WhatsApp reader uses, from the Unicode CLDR as Babel ships it.

pip install babel && python infra/day_periods.py > streams/backscroll/sources/day_periods.tsv
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from babel import Locale, localedata  # type: ignore[import-not-found]
from babel.core import get_cldr_version  # type: ignore[import-not-found]

_HOUR_SECONDS = 3600
_FIXED = {"am": range(12), "pm": range(12, 24), "midnight": [0], "noon": [12]}


def _hours(locale: Locale, period: str) -> Iterator[int]:
    yield from _FIXED.get(period, ())
    for rule in locale.day_period_rules.get(None, {}).get(period, ()):
        if "from" in rule:
            first, end = rule["from"] // _HOUR_SECONDS, rule["before"] // _HOUR_SECONDS
            yield from (hour % 24 for hour in range(first, end if end > first else end + 24))


def main() -> None:
    hours: defaultdict[str, set[int]] = defaultdict(set)
    for locale in map(Locale.parse, localedata.locale_identifiers()):
        for width in ("abbreviated", "wide"):
            for period, name in locale.day_periods["format"][width].items():
                # As `whatsapp_headers` spells what it looks up.
                key = re.sub(r"[\s.,،]", "", unicodedata.normalize("NFKC", name).casefold())
                hours[key].update(_hours(locale, period))
    names: defaultdict[str, list[str]] = defaultdict(list)
    for key in sorted(filter(hours.get, hours)):
        names[" ".join(map(str, sorted(hours[key])))].append(key)
    print(f"# Hours, then their names. Written by infra/day_periods.py from CLDR {get_cldr_version()}.")
    print("# Copyright © Unicode, Inc., under the Unicode License v3: https://www.unicode.org/license.txt")
    for covered in sorted(names):
        print(covered, *names[covered], sep="\t")


if __name__ == "__main__":
    main()
