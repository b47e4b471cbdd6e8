"""A plain model of Azure that follows one packet at a time, and random designs to try it on.

It is the engine's second opinion, so the model imports nothing from `studio.engine`.
"""
