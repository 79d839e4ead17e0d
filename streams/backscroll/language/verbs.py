"""English verb forms that more than one reader of text needs."""

_IRREGULAR_PAST = (
    "ate|became|began|bought|broke|brought|built|came|caught|chose|"
    "drew|drove|fell|flew|found|gave|got|grew|had"
    "|held|hurt|led|left|lost|made|met|paid|quit|ran|rewrote|rode|sang|saw|sent|sold|spent|spoke|swam|taught"
    "|threw|took|went|won(?!')|wrote"
)
PAST_TENSE = rf"(?:{_IRREGULAR_PAST}|(?!hundred|embed\b)[a-z]{{2,20}}(?<!e)ed|agreed)"
