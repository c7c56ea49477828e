"""From a declaration to a staged, audited load, and to the Dagster assets that make one."""
