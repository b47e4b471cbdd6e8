"""The checks of workloads. `studio.checks` imports every module here."""
