"""A transcript, whatever its format."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rbafe.core.data.recording import Span
from rbafe.core.data.roles import find_participant, is_participant, role_key


@dataclass(frozen=True)
class Utterance:
    speaker: str  # empty in a text that names nobody
    words: str  # as spoken, with fillers and repetitions; may be empty
    span: Span | None = None


@dataclass(frozen=True)
class Participant:
    """The fields of an @ID header as CHAT writes them (an age reads "72;"), empty where absent."""

    age: str
    sex: str
    group: str
    education: str  # the Pitt corpus keeps the MMSE score here
    role: str


@dataclass(frozen=True)
class Transcript:
    name: str  # for messages, which never quote the words
    format: str
    utterances: tuple[Utterance, ...]
    participants: Mapping[str, Participant] = field(default_factory=dict)
    language: str | None = None  # Whisper's code for it

    @property
    def speakers(self) -> set[str]:
        return {line.speaker for line in self.utterances} - {""}

    def has_speaker(self, name: str) -> bool:
        return role_key(name) in map(role_key, self.speakers)

    def participant(self, named: str | None = None, speaker: str = "") -> str:
        """Their name here, which is empty if the transcript names nobody. Raises InputError if it is in doubt."""
        if not self.speakers:
            return ""
        declared = [code for code, person in self.participants.items() if is_participant(person.role)]
        if not named and len(declared) == 1 and not any(map(is_participant, self.speakers)):
            return declared[0]
        return find_participant(self.speakers, self.name, named=named, speaker=speaker)

    def words_of(self, name: str) -> str:
        return " ".join(
            line.words for line in self.utterances if line.words and role_key(line.speaker) == role_key(name)
        )
