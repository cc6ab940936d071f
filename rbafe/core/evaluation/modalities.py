"""Voice alone and words alone, beside a model that has both."""

from typing import Any

import pandas as pd

from rbafe.core.evaluation.intervals import difference, measure
from rbafe.core.runs.job import Job


def modality_record(job: Job, rows: pd.DataFrame, alone: dict[str, pd.DataFrame], metric: str) -> dict[str, Any]:
    options: dict[str, Any] = {"per": "session", "vote": job.settings.pooling == "vote"}
    task = job.audit.task
    found = {
        name: {
            "result": measure(table, task, [metric], **options)[metric],
            "both_minus_this": difference(rows, table, task, [metric], **options)[metric],
        }
        for name, table in alone.items()
    }
    return {"modalities": found | {"both": {"result": measure(rows, task, [metric], **options)[metric]}}}
