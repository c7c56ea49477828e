select coalesce(from_celsius || ' to ' || to_celsius || ' °C', 'No series') as band, ports, arrivals
from arrivals_and_temperature
order by from_celsius
