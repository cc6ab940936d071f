"""Signs that a manifest's speakers are not one id for each person, which would leak people across splits."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rbafe.core.config.settings import DataSettings
from rbafe.core.data.missing import MISSING_WORDS
from rbafe.core.data.recording import Recording
from rbafe.core.data.speakers import normalised_id
from rbafe.core.utils import cells

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_MANGLED = re.compile(rf"\d(?:[.,]\d+[Ee]\+?|[Ee]\+)\d+|\d\d?-{_MONTH}(?:-\d+)?|{_MONTH}-\d\d|[\d-]+ 00:00:00|#+")
_VISIT = re.compile(
    r"(?<![a-z])(?:(?:visit[ae]?|vis|v|sess(?:ion)?|ses|t|tp|time(?:point)?|wave|week|wk|month|day|year|run|take|rec"
    r"|trial|part|task|clip|fu|follow_?up)_?\d+|pre|post|baseline|bl|follow_?up|fu|retest)(?![a-z\d])"
)
_SUFFIX = re.compile(r"(.*\d)(?:_(\w+)|([a-z]+))")
_ID_COLUMN = re.compile(
    r"(?:(?:record|study|redcap|case|user|client|pat|pt|subj?|sample|unique|anon|first|last|full|patient|participant"
    r"|subject|person|speaker)_?)?(?:id|ids|no|nr|num|number|code|name|key)?"
    r"|[prsu]id|ptid|u?subjid|uuid|guid|mrn|nhs_number|initials|surname|pseudonym|email|dob|date_of_birth|actor"
)
_NOT_A_PERSON = re.compile(
    r"site|cent(?:er|re)|clinic|hospital|task|group|arm|cohort|batch|pair|match|rater|interviewer|device|mic|room|event"
    r"|question|prompt|item|text|sentence|stimul|diagnos|icd|label|score|date|time"
)
LEAST_STEMS = 3
CURE = "or, if they are all different people, pass --set trust_ids=true."


def suspect_ids(recordings: Sequence[Recording], settings: DataSettings) -> list[str]:
    people: dict[str, Recording] = {}
    for each in recordings:
        people.setdefault(each.speaker, each)
    people.pop("", None)
    problems = [*_mangled(people), *_lookalikes(people)]
    return problems if problems or settings.trust_ids else list(_visits_as_people(people))


def repeated_people(recordings: Sequence[Recording], settings: DataSettings) -> list[str]:
    """With one recording declared for each person, no column that may identify people can repeat."""
    problems = []
    for column in sorted({column for each in recordings for column in each.values}):
        rows: dict[str, list[Recording]] = defaultdict(list)
        for each in filter(lambda each: column in each.values, recordings):
            rows[cells.folded(each.values[column])].append(each)
        repeated = next((same for same in rows.values() if len(same) > 1), None)
        if repeated and not settings.trust_ids and _may_identify_people(column, list(rows), len(recordings)):
            problems.append(
                f'{repeated[1].origin}: {column} "{repeated[1].values[column]}" is also in {repeated[0].origin}, so '
                f'there may be several recordings of one person; rename that column "speaker" {CURE}'
            )
    return problems


def _may_identify_people(column: str, values: list[str], rows: int) -> bool:
    if len(values) < 3 or _NOT_A_PERSON.search(column):
        return False
    are_codes = all(re.fullmatch(r"[a-z_ -]+\d[\w-]*", value) for value in values) and len(values) >= max(4, rows / 20)
    return are_codes or column.endswith("_id") or _ID_COLUMN.fullmatch(column) is not None


def _mangled(people: dict[str, Recording]) -> Iterator[str]:
    for speaker, each in people.items():
        if _MANGLED.fullmatch(speaker):
            yield (
                f'{each.origin}: speaker "{speaker}" is what a spreadsheet makes of an id, and may stand for several '
                "people; take the ids from their source again, and keep the column as text."
            )
        elif MISSING_WORDS.fullmatch(cells.class_key(speaker)) and len(speaker) > 2:
            yield f'{each.origin}: speaker "{speaker}" is nobody\'s id; fill it in, or delete the row.'


def _lookalikes(people: dict[str, Recording]) -> Iterator[str]:
    """Within one corpus, ids that are alike could as well be two people, so the user must say."""
    first: dict[tuple[str, ...], Recording] = {}
    for speaker, each in people.items():
        if (other := first.setdefault(normalised_id(speaker), each)) is not each:
            yield (
                f'{each.origin}: speaker "{speaker}" differs from "{other.speaker}" ({other.origin}) only in '
                "leading zeros or punctuation; use one spelling for one person, or clearly different ids for two."
            )


def _visits_as_people(people: dict[str, Recording]) -> Iterator[str]:
    for first, second, *_ in (_same_but_for_a_visit(people) or _same_but_for_a_suffix(people))[:1]:
        yield (
            f'{second.origin}: speakers "{first.speaker}" and "{second.speaker}" look like one person, twice; put the '
            f'person in "speaker" and the visit in "session" {CURE}'
        )


def _same_but_for_a_visit(people: dict[str, Recording]) -> list[list[Recording]]:
    stems: dict[str, list[Recording]] = defaultdict(list)
    for speaker, each in people.items():
        stems[cells.column_name(_VISIT.sub("", cells.column_name(speaker)))].append(each)
    alike = [same for stem, same in stems.items() if stem and len(same) > 1]
    # In "site1_t01" to "site1_t40", the last part is the person.
    return alike if alike and max(map(len, alike)) <= max(len(stems), 2) else []


def _same_but_for_a_suffix(people: dict[str, Recording]) -> list[list[Recording]]:
    """Many stems with a few endings, as in 001-0 and 001-1. Sites with numbered people have few stems and many."""
    stems: dict[str, list[Recording]] = defaultdict(list)
    endings: dict[str, list[Recording]] = defaultdict(list)
    for speaker, each in people.items():
        if match := _SUFFIX.fullmatch(cells.column_name(speaker)):
            stems[match[1]].append(each)
            endings[match[2] or match[3]].append(each)
    alike = [same for same in stems.values() if len(same) > 1]
    if len(alike) < LEAST_STEMS or len(stems) <= len(endings):
        return []
    for column in ("label", "sex"):  # 01_patient and 01_control are two people.
        values = [{each.values.get(column) for each in same} for same in endings.values()]
        if not any(map(str.isdigit, endings)) and len(set().union(*values)) == sum(map(len, values)) == len(values):
            return []
    return alike
