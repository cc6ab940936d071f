"""Building RBA-FE from its settings. Importing this lets Keras load a saved one."""

from collections.abc import Sequence

from rbafe.core.config.settings import FRONT_END_SETTINGS
from rbafe.core.data.task import Task
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.model.linear_probe import FeatureGroup
from rbafe.core.model.network import Network
from rbafe.core.pretrained import speech, words
from rbafe.core.pretrained.bert import load_text_encoder
from rbafe.core.pretrained.tokenizers import load_tokenizer
from rbafe.features import summary
from rbafe.front_end import AcousticFrontEnd
from rbafe.network import RBAFE
from rbafe.settings import RbafeSettings

SIX_FEATURES = [
    FeatureGroup(title, "summary", columns.start, columns.stop)
    for title, columns in {"voice": summary.VOICE, "timing": summary.PACE, "timbre": summary.TIMBRE}.items()
]


def build_front_end(settings: RbafeSettings) -> FrontEnd:
    listeners = speech.load_speech_encoders(settings)
    return AcousticFrontEnd(
        **settings.model_dump(include={*FRONT_END_SETTINGS, "hop", "noise_floor_db"}),
        hears=settings.uses_audio,
        encoder=next(iter(listeners), None),
        further_encoders=listeners[1:],
        tokenizer=load_tokenizer(settings.text_encoder, settings.tokens) if settings.uses_text else None,
        text_encoder=load_text_encoder(settings.text_encoder) if settings.uses_text else None,
    )


def build_network(
    settings: RbafeSettings, task: Task, front_end: FrontEnd, speech_tasks: Sequence[str] = ()
) -> Network:
    named, listeners = settings.without_folders(), front_end.speech_encoders()
    sources = SIX_FEATURES * settings.uses_audio
    sources += speech.sources(named.speech_encoders, listeners) if listeners else []
    sources += words.sources(named.text_encoder, front_end.text_encoder) if settings.uses_text else []
    return RBAFE(
        settings, task, speech_width=listeners[0].width if listeners else 0, sources=sources, speech_tasks=speech_tasks
    )
