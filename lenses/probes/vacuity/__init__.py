"""The `vacuity` probe: new tests that cannot fail, and changes in behaviour that no new test tells from the base."""
