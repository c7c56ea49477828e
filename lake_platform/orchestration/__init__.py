"""The Dagster door: assets, IO managers, resources, sensors, schedules and the mirror.

It holds no rule about data. Assets and jobs call `build`, and the mirror reports `reading`.
"""
