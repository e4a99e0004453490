"""Keeps Python's cycle collector out of the way of a burst."""

import gc

_USUAL = gc.get_threshold()
_RARELY = 1000  # middle collections to a full one: more than the default `max_prepared` causes


def put_off_full_collections(wanted: bool) -> None:
    """A full one walks every built message, frees none, and can stop beat for a second."""
    young, middle, old = _USUAL
    gc.set_threshold(young, middle, max(old, _RARELY) if wanted else old)
