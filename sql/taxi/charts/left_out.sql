-- A reject keeps its values as the file spelled them. The kept revenue stands beside them, to
-- give their worth as a share.
with records as (
    select
        reason,
        regexp_extract(lower(source_file), 'yellow|green') as service,
        try(json_extract_string(record, ['pickup_at', 'pickup_location_id', 'total_amount'])) as written
    from rejected.clean_taxi_trips
),

faulty as (
    select
        reason,
        nullif(service, '') as service,
        date_trunc('month', try_cast(written[1] as timestamp)) as start,
        try_cast(written[2] as double) as location_id,
        count(*) as records,
        sum(try_cast(written[3] as decimal(18, 2))) as worth
    from records
    group by 1, 2, 3, 4
)

select
    'left out' as fate, reason, faulty.service, month, borough,
    sum(records) as records, sum(worth) as worth, 0 as revenue
from faulty
left join loaded_months on loaded_months.service = faulty.service and month = strftime(start, '%Y-%m')
left join zone on zone.location_id = faulty.location_id
group by 2, 3, 4, 5
union all
select 'kept', null, service, month, borough, sum(trips), 0, sum(revenue)
from dated_cube
group by 3, 4, 5
order by 1, 2, 3, 4, 5
