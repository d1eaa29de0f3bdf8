"""The `mutation` probe: small faults go into the changed lines, and those that no test notices are findings."""
