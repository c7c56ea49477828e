-- A file can be an extract, and its month would then pass for a slump.
with months as (
    select service, month, count(distinct pickup_date) as days, day(last_day(min(pickup_date))) as length
    from dated_cube
    where month is not null
    group by service, month
)

select
    payment_type,
    borough,
    service,
    month,
    sum(trips) as trips,
    sum(distance) as distance,
    sum(fares) as fares,
    sum(tips) as tips,
    sum(revenue) as revenue,
    any_value(case when days < 0.75 * length then
        'In ' || strftime(pickup_date, '%B %Y') || ', ' || service
        || ' taxis have data for only ' || days || ' of ' || length || ' days.'
    end) as caveat
from dated_cube
left join months using (service, month)
group by 1, 2, 3, 4
order by month, service, payment_type, borough
