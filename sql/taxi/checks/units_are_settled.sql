select
    false as passed,
    concat(
        'the values in ', batch, ' do not show their units. Set LAKE_WEATHER_UNITS to standard ',
        '(Fahrenheit, inches, mph), metric or tenths'
    ) as message
from units
where unit is null
