"""Building RBA-FE from its settings. Importing this lets Keras load a saved one."""

from rbafe.core.config.settings import FRONT_END_SETTINGS
from rbafe.core.data.task import Task
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.model.network import Network
from rbafe.core.pretrained.speech import load_speech_encoder
from rbafe.front_end import AcousticFrontEnd
from rbafe.network import RBAFE
from rbafe.settings import RbafeSettings


def build_front_end(settings: RbafeSettings) -> FrontEnd:
    encoder = load_speech_encoder(settings.speech_encoder) if settings.speech_encoder else None
    return AcousticFrontEnd(
        **settings.model_dump(include={*FRONT_END_SETTINGS, "hop", "noise_floor_db"}), encoder=encoder
    )


def build_network(settings: RbafeSettings, task: Task, front_end: FrontEnd) -> Network:
    return RBAFE(settings, task, speech_width=front_end.encoder.width if front_end.encoder else 0)
