"""What is slow to get and the same for every fold, seed, arm and trial."""

from dataclasses import dataclass, field

from rbafe.core.backend import dtype_policy
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.model.network import Network
from rbafe.core.model.scorer import load_scorer
from rbafe.core.pretrained.checkpoint import Checkpoints, keeping_weights
from rbafe.core.training.corpus_features import CorpusFeatures, corpus_features
from rbafe.core.training.job import Job


@dataclass(frozen=True)
class Inputs:
    front_end: FrontEnd
    features: CorpusFeatures
    trained: Network | None  # to start from
    checkpoints: Checkpoints = field(default_factory=dict)  # of encoders that every fold fine-tunes afresh

    def build_network(self, job: Job) -> Network:
        with keeping_weights(self.checkpoints):
            return job.family.model().build_network(job.settings, job.audit.task, self.front_end)


def load_inputs(job: Job) -> Inputs:
    """They also serve any job with the same recordings and features that learns from no others."""
    with dtype_policy("float32"):
        front_end = job.family.model().build_front_end(job.settings)
    trained = load_scorer(job.start.saved).networks[0] if job.start else None
    return Inputs(front_end, corpus_features(front_end, job, copies=job.settings.copies), trained)
