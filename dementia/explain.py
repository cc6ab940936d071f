"""The dementia detector's explanation is of time and words, as any model's can be."""

from rbafe.core.explain.words import WordExplainer as Explainer

__all__ = ["Explainer"]
