"""Who the participant is, among the names in a file of turns or a transcript. Nobody is, merely by being left over."""

import difflib
import re
import unicodedata
from collections.abc import Collection

from rbafe.core.utils.errors import InputError

_PARTICIPANT = re.compile(
    r"(participante?|par|patient(e|in)?|paciente|paziente|subj(ect)?|interviewee|respondent|client|informant|proband)"
    r"(_?\d+)?"
)
_INTERVIEWER = re.compile(
    r"(interviewer(in)?|int|inv|investigator|researcher|ellie|clinician|doctor|dr|therapist|examiner|exa|experimenter"
    r"|assessor|rater|tester|nurse|psychologist|psychiatrist|physician|moderator|facilitator|counsell?or)([_\d].*)?"
)
_COMPANION = re.compile(
    r"(spouse|wife|husband|partner|carer|caregiver|daughter|son|mother|father|relative|friend|interpreter|oth(er)?)"
    r"(_?\d+)?"
)
_DIARIZER_LABEL = re.compile(r"((speaker|spkr?|sp|s|voice|talker|cluster)_?)?\d+|((speaker|spkr?)_?)?[a-d]")
NOT_SPEECH = re.compile(
    r"(sil(ent|ence)?|sp|pause|noise|background|music|non_?speech|beep|door|inaudible|unintelligible|indistinct"
    r"|(cough|laugh|sigh|sniff|breath|yawn)(s|ing|ter)?|sneez(es?|ing)|chuckles?|cries|crying|clears_throat)"
)
MOST_NAMED = 6


def role_key(name: str) -> str:
    """A name for comparing: "Interviewer 1:" becomes interviewer_1."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def is_participant(name: str) -> bool:
    return _PARTICIPANT.fullmatch(role_key(name)) is not None


def is_interviewer(name: str) -> bool:
    return _INTERVIEWER.fullmatch(role_key(name)) is not None


def is_role(name: str) -> bool:
    return is_participant(name) or is_interviewer(name) or _COMPANION.fullmatch(role_key(name)) is not None


def is_diarizer_label(name: str) -> bool:
    """A number or a letter, such as SPEAKER_00, which stands for someone else in the next file."""
    return _DIARIZER_LABEL.fullmatch(role_key(name)) is not None


def find_participant(names: Collection[str], where: str, *, named: str | None = None, speaker: str = "") -> str:
    """The one of `names` that the user has `named`, else the row's `speaker` id, else the one with a usual name."""
    keys = {role_key(name): name for name in names}
    if named:
        found = [role_key(named)]
    elif role_key(speaker) in keys and not (is_diarizer_label(speaker) and sum(map(is_diarizer_label, keys)) > 1):
        found = [role_key(speaker)]
    else:
        found = list(filter(is_participant, keys))
    if len(found) != 1 or found[0] not in keys:
        raise unknown_participant(names, where)
    unknown = [key for key in keys if key != found[0] and not is_role(key)]
    if is_participant(found[0]) and (typos := difflib.get_close_matches(found[0], unknown, cutoff=0.8)):
        raise InputError(f'{where}: is "{typos[0]}" also "{found[0]}"? Use one spelling, or clearly different names.')
    return keys[found[0]]


def unknown_participant(names: Collection[str], where: str) -> InputError:
    listed = ", ".join(f'"{name[:30]}"' for name in sorted(names)[:MOST_NAMED])
    for_all = "" if any(map(is_diarizer_label, names)) else ", or for every file with --set participant=NAME"
    return InputError(
        f"{where}: cannot tell which of {listed}, if any, is the participant; "
        f"name them in the manifest's segments_speaker column{for_all}."
    )
