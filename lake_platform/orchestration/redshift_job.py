"""`lake redshift up` as a job."""

import dagster as dg
from pydantic import Field

from lake_platform.build.journal import describe
from lake_platform.declarations.errors import LakeError
from lake_platform.serving.cluster import Cluster
from lake_platform.settings import Settings


class Consent(dg.Config):
    confirm: bool = Field(default=False, description="Create or resume the cluster. AWS bills it.")


@dg.op
def start_cluster(context: dg.OpExecutionContext, config: Consent) -> None:
    settings = Settings.load()

    def confirm(question: str) -> None:
        if not config.confirm:
            raise LakeError(f"{question} To agree, launch again with `confirm: true`.")

    try:
        state = Cluster(settings).up(confirm)
    except Exception as error:
        message = settings.redact(describe(error))
    else:
        context.add_output_metadata({"endpoint": str(state.url), "size": state.size})
        return
    # Outside the handler, or Dagster would log the original error, whose text may hold a key.
    raise dg.Failure(message)


@dg.job(description="Creates the Redshift cluster if it is missing, and records its endpoint.")
def redshift_up() -> None:
    start_cluster()
