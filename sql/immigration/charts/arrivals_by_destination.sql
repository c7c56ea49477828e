with counted as (
    select year, month, visa, visa_type, addr, count(*) as arrivals
    from immigration
    group by year, month, visa, visa_type, addr
)

select name as state, visa, visa_type, printf('%d-%02d', year, counted.month) as month, sum(arrivals) as arrivals
from counted
left join i94state on code = addr and code <> '99'
group by 1, 2, 3, 4
order by 1, 2, 3, 4
