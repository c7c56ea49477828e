"""Sensors, schedules and alerts."""
