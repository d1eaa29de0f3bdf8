"""The `tampering` probe: the base's tests run against the head's code, to see what the change hid."""

from rebut.lenses.probes.tampering.probe import tampering

__all__ = ["tampering"]
