"""Building the dementia detector from its settings. Importing this lets Keras load a saved one.

Fine-tuned encoders are part of the network. Frozen ones are part of the front end, so that their output is cached.
"""

from collections.abc import Sequence
from typing import Any

from dementia.encoders.image import load_image_encoder
from dementia.front_end import SpeechAndWordsFrontEnd
from dementia.network import DementiaNetwork
from dementia.settings import DementiaSettings
from dementia.spectrogram import SUMMARY_SIZE
from rbafe.core.config.settings import FRONT_END_SETTINGS
from rbafe.core.data.task import Task
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.model.linear_probe import FeatureGroup
from rbafe.core.model.network import Network
from rbafe.core.pretrained import speech, words
from rbafe.core.pretrained.bert import load_text_encoder
from rbafe.core.utils.files import last_part


def build_front_end(settings: DementiaSettings) -> FrontEnd:
    from rbafe.core.pretrained.tokenizers import load_tokenizer

    listeners = speech.load_speech_encoders(settings)
    return SpeechAndWordsFrontEnd(
        **settings.model_dump(include=set(FRONT_END_SETTINGS)),
        hears=settings.uses_audio,
        tokenizer=load_tokenizer(settings.text_encoder, settings.tokens) if settings.uses_text else None,
        speech_encoder=next(iter(listeners), None),
        further_encoders=listeners[1:],
        **({} if settings.fine_tune else _load_encoders(settings)),
    )


def build_network(
    settings: DementiaSettings, task: Task, front_end: FrontEnd, speech_tasks: Sequence[str] = ()
) -> Network:
    own = _load_encoders(settings) if settings.fine_tune else {}
    text, image = (own.get(name) or getattr(front_end, name) for name in ("text_encoder", "image_encoder"))
    widths = {name: encoder.width for name, encoder in (("text", text), ("image", image)) if encoder}
    named, sources = settings.without_folders(), []
    if image:
        sources.append(FeatureGroup("spectrogram", "summary", 0, SUMMARY_SIZE))
        sources.append(FeatureGroup(last_part(named.image_encoder), "image_summary", 0, image.bands * image.width))
    if listeners := front_end.speech_encoders():
        widths["image"] = listeners[0].width
        sources += speech.sources(named.speech_encoders, listeners)
    if text:
        sources += words.sources(named.text_encoder, text)
    return DementiaNetwork(settings, task, widths=widths, sources=sources, speech_tasks=speech_tasks, **own)


def _load_encoders(settings: DementiaSettings) -> dict[str, Any]:
    sees = settings.modality != "text" and not settings.speech_encoder
    return {
        "text_encoder": None if settings.modality == "audio" else load_text_encoder(settings.text_encoder),
        "image_encoder": load_image_encoder(settings.image_encoder) if sees else None,
    }
