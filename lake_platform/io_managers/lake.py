"""The role `lake`: records deliveries, publishes audited loads, and reads tables back."""

from collections.abc import Mapping

import dagster as dg

from lake_platform.deployment import Deployment
from lake_platform.errors import LakeError
from lake_platform.io_managers.reporting import store_each
from lake_platform.lake.bronze import Delivery
from lake_platform.lake.load import StagedLoad
from lake_platform.lake.publishing import publish, reading

Products = Mapping[str, Delivery | StagedLoad]
"""What an asset made, by partition."""


class LakeIOManager(dg.IOManager):
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment

    def handle_output(self, context: dg.OutputContext, obj: Products) -> None:
        self.store(context.asset_key.to_user_string(), obj)

    def store(self, asset: str, products: Products) -> None:
        lake, catalog = self._deployment.lake, self._deployment.catalog

        def store_one(partition: str) -> None:
            lake.create()
            product = products[partition]
            if isinstance(product, Delivery):
                lake.bronze(catalog.sources[asset]).record(product)
            else:
                stored = lake.table(catalog.tables[asset])
                stored.record(product.load)
                publish(stored, product.load, product.replaces)

        store_each(self._deployment.journal, asset, list(products), store_one)

    def load_input(self, context: dg.InputContext) -> object:
        """A pandas DataFrame, unless the input is annotated as a `pyarrow.Table`."""
        name = context.asset_key.to_user_string()
        table = self._deployment.catalog.tables.get(name)
        if not table:
            raise LakeError(f"{name} holds files, not rows. Take a table made from it as input.")
        stored = self._deployment.lake.table(table)
        loads = stored.published()
        if context.has_partition_key and context.has_asset_partitions:
            loads = {key: loads[key] for key in context.asset_partition_keys if key in loads}
        if not loads:
            raise LakeError(f"{name} is not loaded yet. Run: lake run {name}")
        with reading(stored, loads.values()) as rows:
            arrow = rows.to_arrow_table()
        if context.dagster_type.typing_type is type(arrow):
            return arrow
        import pandas as pd

        # Arrow-backed, so that integers with gaps stay integers and money stays exact.
        return arrow.to_pandas(types_mapper=pd.ArrowDtype)
