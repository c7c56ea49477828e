select iport, month, arrivals, average_temperature, foreign_born_share
from port_arrivals
where ($year is null or year = $year) and ($month is null or month = $month)
