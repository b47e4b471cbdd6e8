import logging

from django.conf import settings
from django.core.mail import send_mail

logger = logging.getLogger(__name__)


def try_to_send(*, to: str, subject: str, body: str) -> str:
    """Why it could not be sent, or nothing."""
    if not settings.SENDS_EMAIL:
        return "E-mail is not set up."
    try:
        send_mail(f"[VNet Studio] {' '.join(subject.split())[:200]}", body, None, [to])
    except OSError as error:  # SMTP's own errors among them.
        logger.warning("An e-mail could not be sent: %s", type(error).__name__)
        return f"The mail server did not take it ({type(error).__name__})."
    return ""
