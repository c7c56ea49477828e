with counted as (
    select year, month, visa, addr, count(*) as arrivals from immigration group by year, month, visa, addr
)

select coalesce(name, 'Other or not given') as state, visa, printf('%d-%02d', year, counted.month) as month, sum(arrivals) as arrivals
from counted
left join i94state on code = addr and code <> '99'
group by 1, 2, 3
order by 1, 2, 3
