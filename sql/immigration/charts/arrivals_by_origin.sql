with counted as (
    select year, month, visa, visa_type, res, count(*) as arrivals
    from immigration
    group by year, month, visa, visa_type, res
)

select name as country, visa, visa_type, printf('%d-%02d', year, counted.month) as month, sum(arrivals) as arrivals
from counted
left join i94country on code = res
group by 1, 2, 3, 4
order by 1, 2, 3, 4
