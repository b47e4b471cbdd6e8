from django.core.cache.backends.locmem import LocMemCache
from rest_framework.request import Request
from rest_framework.throttling import SimpleRateThrottle


class Throttle(SimpleRateThrottle):
    """One allowance for a person and all their tokens, or for an address that has not signed in."""

    scope = "api"
    # In the web process: the shared cache is a table, and would turn every read into a write.
    cache = LocMemCache("api-throttle", {"OPTIONS": {"MAX_ENTRIES": 10_000}})

    def get_cache_key(self, request: Request, view: object) -> str:
        if request.user.is_authenticated:
            return f"user-{request.user.pk}"
        return f"address-{str(self.get_ident(request)).encode().hex()[:100]}"
