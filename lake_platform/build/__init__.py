"""The one executor: what is stale, and the steps that fetch, stage, audit, publish and serve it.

`lake run` and Dagster's assets both call it. It knows nothing of either.
"""
