"""Does the work that services queue.

`celery` has the tasks, `execution` takes a run from queued to finished, and `supervisor` hands its job to a `child`
process. `jobs` are pure functions, one to a kind of run; `effects` stores what follows from their outcomes.
"""
