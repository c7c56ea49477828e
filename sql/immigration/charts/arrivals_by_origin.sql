with counted as (
    select year, month, visa, res, count(*) as arrivals from immigration group by year, month, visa, res
)

select coalesce(name, 'Not labelled') as country, visa, printf('%d-%02d', year, counted.month) as month, sum(arrivals) as arrivals
from counted
left join i94country on code = res
group by 1, 2, 3
order by 1, 2, 3
