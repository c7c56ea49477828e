select
    covered * 4 >= arrivals * 3 as passed,
    concat(
        cast(round(covered * 100 / arrivals, 1) as decimal(4, 1)), '% of arrivals are at a port with a temperature',
        if(covered = 0, '. Is temperature_city in the inbox?', '')
    ) as message
from (
    select sum(arrivals) as arrivals, sum(if(average_temperature is null, 0, arrivals)) as covered
    from port_arrivals
) as totals
