"""What can be estimated, each as an expression over clean_pnadc_microdata."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Indicator:
    name: str
    value: str
    """NULL leaves a person out."""
    is_total: bool = False
    """Otherwise a mean."""


PUBLISHED = [
    Indicator("population", "1", is_total=True),
    Indicator("employed", "coalesce(employed, false)", is_total=True),
    Indicator("unemployment_rate", "not employed"),
    Indicator("participation_rate", "in_labour_force"),
    Indicator("mean_income", "income"),
    Indicator("mean_real_income", "real_income"),
    Indicator("mean_hours", "hours_worked"),
    Indicator("mean_schooling_years", "schooling_years"),
]
_ON_REQUEST = [
    Indicator("unemployed", "coalesce(not employed, false)", is_total=True),
    Indicator("mean_actual_income", "actual_income"),
    Indicator("mean_real_actual_income", "real_actual_income"),
    Indicator("mean_usual_hours", "usual_hours"),
    Indicator("degree_rate", "has_degree"),
]
INDICATORS = {indicator.name: indicator for indicator in [*PUBLISHED, *_ON_REQUEST]}
