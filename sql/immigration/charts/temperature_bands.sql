select from_celsius || ' to ' || to_celsius || ' °C' as band, ports, arrivals, period
from arrivals_and_temperature, loaded_period
order by from_celsius
