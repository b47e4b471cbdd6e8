"""Checks of what the network does with packets. They ask the engine."""
