"""The measures that clinical papers report. docs/measures.md defines each."""
