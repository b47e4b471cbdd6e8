"""Why a service refused. With `studio.design.InputError` (400), these are all that pages and the API translate."""


class RefusalError(Exception):
    """Its text is a sentence for the person who asked."""


class NotFoundError(RefusalError):
    """404. It does not exist, or the actor may not know that it does."""


class ForbiddenError(RefusalError):
    """403. The actor can see it, and may not do this."""


class ConflictError(RefusalError):
    """409. Its present state does not allow this, whoever asks."""


class StaleError(RefusalError):
    """412. It has changed since the actor read it. Nothing was saved."""
