"""Dagster's partitions are those that have input, so that "all" of them can be built."""

from collections.abc import Collection
from contextlib import suppress

import dagster as dg

from lake_platform.declarations.errors import LakeError
from lake_platform.declarations.partitions import Partitioning, group_of
from lake_platform.lake.catalog import Catalog
from lake_platform.reading.status import Status


def partitions_def(catalog: Catalog, asset: str) -> dg.DynamicPartitionsDefinition | None:
    name = partitions_name(catalog, asset)
    return dg.DynamicPartitionsDefinition(name=name) if name else None


def partitions_name(catalog: Catalog, asset: str) -> str:
    """That of the first source or table that is split this way. Empty if it is not split."""
    partitioning = catalog.assets[asset].partitioning
    return catalog.assets[_sharing(catalog, partitioning)[0]].name if partitioning else ""


def expire(instance: dg.DagsterInstance, name: str, keys: Collection[str]) -> None:
    """From now on these keys go when they have no input. One that a user adds stays until then."""
    instance.add_dynamic_partitions(f"{name}_expiring", list(keys))


def sync_partitions(instance: dg.DagsterInstance, status: Status, busy: Collection[str]) -> None:
    catalog = status.deployment.catalog
    for partitioning in filter(None, {item.partitioning for item in catalog.assets.values()}):
        assets = _sharing(catalog, partitioning)
        name = partitions_name(catalog, assets[0])
        wanted = _with_input(status, assets) & set(partitioning.keys())
        present = list(instance.get_dynamic_partitions(name))
        expiring = set(instance.get_dynamic_partitions(f"{name}_expiring"))
        expire(instance, name, wanted - expiring)
        # A run's range is two keys and all between them, so under a run keys are only added.
        if all(asset not in busy for asset in assets):
            for key in expiring - wanted:
                instance.delete_dynamic_partition(f"{name}_expiring", key)
            wanted |= set(present) - expiring
            ordered = sorted(wanted, key=_by_group)
            in_place = next(n for n in range(len(present), -1, -1) if present[:n] == ordered[:n])
            for key in present[in_place:]:
                instance.delete_dynamic_partition(name, key)
            del present[in_place:]
        instance.add_dynamic_partitions(name, sorted(wanted - set(present), key=_by_group))


def _by_group(key: str) -> tuple[str, str]:
    """A group's periods stand together, so that many of them are one range, and one run."""
    return group_of(key), key


def _sharing(catalog: Catalog, partitioning: Partitioning) -> list[str]:
    return [asset for asset, item in catalog.assets.items() if item.partitioning is partitioning]


def _with_input(status: Status, assets: Collection[str]) -> set[str]:
    keys = {key for asset in assets for key in status.states[asset]}
    for source in (s for a, s in status.deployment.catalog.sources.items() if a in assets):
        # The inbox sensor reports an inbox that cannot be read.
        with suppress(LakeError, OSError):
            intake = status.deployment.intake(source)
            for key, offers in intake.listing.offers.items():
                # A forgotten file may still lie there.
                if key not in keys and intake.may_differ(
                    offers, intake.bronze.current(key).get(key)
                ):
                    keys.add(key)
    return keys
