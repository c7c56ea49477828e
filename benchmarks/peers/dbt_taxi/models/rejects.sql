with reversals as (
    select distinct source_month, pickup_at, dropoff_at, pickup_location_id, dropoff_location_id, true as found
    from {{ ref("source_trips") }}
    where total_amount < 0
),

judged as (
    select
        *,
        case
            when pickup_at is null or dropoff_at is null or total_amount is null
                or pickup_location_id is null or dropoff_location_id is null then 'unreadable'
            when total_amount < 0 then 'reversal'
            when found then 'reversed'
            when vendor_id is null then 'missing_vendor'
            when coalesce(trip_distance, 0) <= 0 then 'zero_distance'
            when pickup_location_id not in (select location_id from {{ ref("zones") }})
                or dropoff_location_id not in (select location_id from {{ ref("zones") }}) then 'unknown_zone'
            when abs(date_diff('month', (source_month || '-01')::date, pickup_at)) > 1 then 'stray_date'
        end as fault
    from {{ ref("source_trips") }}
    left join reversals using (source_month, pickup_at, dropoff_at, pickup_location_id, dropoff_location_id)
),

reasons as (
    select row_id, coalesce(fault, 'duplicate') as reason
    from judged
    qualify fault is not null or row_number() over (
        partition by
            row_id // 4294967296, fault is null, pickup_at, dropoff_at, pickup_location_id,
            dropoff_location_id, passenger_count, trip_distance, total_amount
        order by row_id
    ) > 1
)

select row_id, reason, to_json(source) as record
from {{ ref("source_trips") }} as source
join reasons using (row_id)
