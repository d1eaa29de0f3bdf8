"""The `tampering` probe: the base's tests run against the head's code, to see what the change hid."""
