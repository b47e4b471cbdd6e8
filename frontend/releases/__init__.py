"""From a design to Azure and back: the export with its rollout, and drift."""
